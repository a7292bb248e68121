// One image's fit, as the steps that the runtime's passes are made of.
#pragma once

#include <numeric>
#include <queue>
#include <utility>

#include "optimise/sweep.hpp"
#include "propose/proposals.hpp"
#include "propose/windows.hpp"

namespace strokewise {

class Fitter {
 public:
  Fitter(Pixels target, FitStart start)
      : target_(target.data, target.at(static_cast<size_t>(start.grid.width) * start.grid.height)),
        bytes_(target.bytes),
        start_(std::move(start)),
        random_(start_.seed) {
    if (!start_.palette.empty()) palette_ = std::make_unique<Palette>(make_palette(start_.palette));
    if (start_.colors_to_pick > 0) {
      palette_ = std::make_unique<Palette>(
          first_palette(target, target_.size() / bytes_, start_.colors_to_pick));
    }
    resize(start_.pixels);
    Painting& painting = *painting_;
    if (painting.background.fitted && start_.entries.empty()) {
      painting.solve_background(painting.whole_moments(painting.top_scene()));
      painting.repaint();
    }
    painting.restore(std::exchange(start_.entries, {}));
  }

  // From now on, geometry stays on a lattice, and the colours that are solved take whole steps.
  void round_to(float lattice, float color_step) {
    lattice_ = lattice;
    painting_->rules.color_step = color_step;
    for (Layer& layer : painting_->layers) {
      if (layer.frozen) continue;
      snap_to_lattice(layer.command.shape, lattice);
      painting_->rasterizer.cover(layer.command.shape, painting_->grid, layer.coverage);
    }
    std::erase_if(painting_->layers, [&](const Layer& layer) {
      return !layer.frozen && !limits().has_extent_of(layer.command.shape);
    });
    note_changed_layers();
  }

  // Goes on at the size that has at most so many pixels.
  void resize(double pixels) {
    const Grid grid = shrunk(start_.grid, pixels);
    if (painting_ && painting_->grid.width == grid.width && painting_->grid.height == grid.height) {
      return;
    }
    Pixels target{target_.data(), bytes_};
    std::vector<uint8_t> smaller;
    if (grid.width != start_.grid.width || grid.height != start_.grid.height) {
      smaller.resize(static_cast<size_t>(grid.width) * grid.height * bytes_);
      shrink(target, start_.grid.width, start_.grid.height, smaller.data(), grid.width,
             grid.height);
      target.data = smaller.data();
    }
    Rules rules = painting_ ? painting_->rules : start_.rules;
    rules.palette = palette_.get();
    const Background background = painting_ ? painting_->background : start_.background;
    const auto before =
        std::exchange(painting_, std::make_unique<Painting>(target, grid, rules, background));
    if (before) painting_->restore(before->entries());
    needs_repaint_ = false;
    picker_.reset();
    windows_.clear();
    ++revision_;
  }

  size_t count() const { return painting_->count(); }
  // With its canvas up to date. Many changes are followed by others, or by nothing that needs it.
  Painting& painting() {
    if (std::exchange(needs_repaint_, false)) painting_->repaint();
    return *painting_;
  }
  FitResult result() const {
    FitResult result{painting_->entries(), painting_->background.paint, start_.rules.blend};
    for (int k = 0; palette_ && k < palette_->size; ++k)
      result.palette.push_back(color_of(*palette_, k));
    return result;
  }

  const std::vector<Window>& windows() const { return windows_; }

  // Chooses the windows for the next proposals.
  void pick_windows(int count) {
    if (count == 0) return windows_.clear();
    if (!picker_) picker_.emplace(painting_->grid, start_.extent);
    const Random before = random_;
    picker_->pick(painting().view(), start_.core, count, random_, windows_);
    if (!windows_.empty()) return;
    // Others of its batch may make it try again, which must then change nothing.
    random_ = before;
    picker_.reset();
  }

  // In these three, `basis` is any shape of the basis.
  // Scores `per_window` proposals for each window. They are in window units, from -1 to 1.
  void propose(const Shape& basis, const float* proposals, int per_window) {
    const int width = proposal_width(basis);
    score_proposals(per_window, per_window, [&] {
      return read_proposal(basis, std::exchange(proposals, proposals + width));
    });
  }

  // Scores `per_window` random proposals for each window, and keeps the `keep` best.
  void propose_random(const Shape& basis, const Sampler& sampler, int per_window, int keep) {
    score_proposals(per_window, keep, [&] { return sample(basis, sampler, random_); });
  }

  // Paints the best proposals, until there are `count` commands or none of them helps.
  void place(size_t count, const Polish& polish) {
    if (windows_.empty()) return;  // Alone in its batch, it would not be asked.
    const float tolerated = tolerated_overshoot();
    while (painting_->count() < count && !ranking_.empty()) {
      Painting& painting = this->painting();
      const Ranked top = ranking_.top();
      ranking_.pop();
      Candidate& candidate = candidates_[top.candidate];
      if (candidate.scored_at != revision_) {
        // Gains mostly fall as the canvas fills, so only the top one needs scoring again.
        candidate = {candidate.shape, painting.score(candidate.shape), revision_};
        if (candidate.solution.gain > 0) ranking_.push({candidate.solution.gain, top.candidate});
        continue;
      }
      Shape& shape = candidate.shape;
      if (polish.trials > 0)
        polisher_.polish_new(shape, candidate.solution, painting, polish, limits(), random_);
      if (lattice_ > 0) snap_to_lattice(shape, lattice_);
      if (limits().has_extent_of(shape) && painting.add(shape, tolerated)) note_new_layer();
    }
  }

  // Paints proposals as they come, with the controller's alphas, until there are `count` commands.
  // It takes every `stride`th window from `first`, and a window's largest alphas first.
  void accept(const Shape& basis, const float* proposals, const float* alphas, int per_window,
              size_t first, size_t stride, size_t count) {
    Painting& painting = *painting_;
    std::vector<size_t> order(per_window);
    for (size_t w = first; w < windows_.size(); w += stride) {
      std::iota(order.begin(), order.end(), w * per_window);
      std::ranges::stable_sort(order, {}, [&](size_t i) { return -max(alphas[i], 0); });
      // As in training, all of a window's colours come from the residual before any is painted.
      std::vector<Layer> layers;
      for (const size_t i : order) {
        if (!(alphas[i] > 0) || painting.count() + layers.size() >= count) break;
        Layer layer{};
        layer.command.shape = placed(placement(windows_[w]),
                                     read_proposal(basis, proposals + i * proposal_width(basis)));
        limits().resize(layer.command.shape);
        const Solution alone = painting.score(layer.command.shape);
        if (!(alone.gain > 0)) continue;
        layer.command.paint = alone.paint;
        layer.command.paint.alpha *= min(alphas[i], 2);
        painting.rasterizer.cover(layer.command.shape, painting.grid, layer.coverage);
        layers.push_back(std::move(layer));
      }
      for (Layer& layer : layers) {
        painting.add(std::move(layer));
        note_new_layer();
      }
    }
  }

  // Spreads the new commands evenly over the orders `from` to `to`, among those of other tiles.
  void interleave(double from, double to) {
    if (strokewise::interleave(painting_->layers, from, to, random_.unit())) note_changed_layers();
  }

  void sweep(Polish polish) {
    polish.lattice = lattice_;
    sweeper_.sweep(painting(), polish, limits(), random_,
                   start_.colors_to_pick > 0 ? palette_.get() : nullptr);
    note_changed_layers();
  }

  // For other kinds of sweep: change(painting, limits, random) may do anything to the layers.
  template <class Change>
  void revise(Change change) {
    change(painting(), limits(), random_);
    note_changed_layers();
  }

  void prune(size_t count) {
    if (painting_->count() > count) {
      remove_weakest(painting_->layers, painting_->count() - count);
      note_changed_layers();
    }
    picker_.reset();
    candidates_.clear();
    ranking_ = {};
  }

 private:
  struct Candidate {
    Shape shape;
    Solution solution;
    int scored_at;  // The revision of the canvas that it was scored on.
  };
  struct Ranked {
    float gain;
    uint32_t candidate;
    bool operator<(const Ranked& other) const { return gain < other.gain; }
  };

  Limits limits() const { return {start_.allowed, start_.extent}; }

  Placement placement(const Window& window) const {
    return {window, painting_->grid, start_.spacing};
  }

  // The more commands there are to build a shadow with, and the more of the image it is, the less
  // each of them may overshoot.
  float tolerated_overshoot() const {
    // For all commands together. Tuned on clip art with drop shadows, and on those shadows alone.
    constexpr float kMostlyHard = 2, kAllSoft = 0.1f;
    return std::lerp(kMostlyHard, kAllSoft, painting_->target.soft_share) / start_.spaced_count();
  }

  void note_changed_layers() {
    needs_repaint_ = true;
    ++revision_;
  }

  void note_new_layer() {
    ++revision_;
    if (!picker_) return;
    const Layer& layer = painting_->layers.back();
    Wide area = 0.f;
    for (const Wide& values : layer.coverage.values) area += values;
    picker_->touch(painting_->grid.pixels(bounds(layer.command.shape)), sum(area));
  }

  template <class Next>
  void score_proposals(int per_window, int keep, Next next) {
    const auto better = [](const Candidate& a, const Candidate& b) {
      return a.solution.gain > b.solution.gain;
    };
    for (const Window& window : windows_) {
      const Placement where = placement(window);
      const size_t first = candidates_.size();
      float to_beat = 0;
      for (int i = 0; i < per_window; ++i) {
        Shape shape = placed(where, next());
        limits().resize(shape);
        const Solution solution = painting_->score(shape, to_beat);
        if (!(solution.gain > to_beat)) continue;
        const Box box = bounds(shape);
        if (!start_.allowed.holds(box) || !start_.core.holds_centre_of(box)) continue;
        if (!limits().has_extent_of(shape)) continue;
        candidates_.push_back({shape, solution, revision_});
        if (keep >= per_window) continue;
        // The window's own are a heap, with the worst on top.
        std::push_heap(candidates_.begin() + first, candidates_.end(), better);
        if (static_cast<int>(candidates_.size() - first) <= keep) continue;
        std::pop_heap(candidates_.begin() + first, candidates_.end(), better);
        candidates_.pop_back();
        to_beat = candidates_[first].solution.gain;
      }
      for (uint32_t k = first; k < candidates_.size(); ++k)
        ranking_.push({candidates_[k].solution.gain, k});
    }
  }

  const std::vector<uint8_t> target_;
  const int bytes_;
  FitStart start_;
  float lattice_ = 0;
  std::unique_ptr<Palette> palette_;
  std::unique_ptr<Painting> painting_;
  Random random_;
  std::optional<WindowPicker> picker_;
  Polisher polisher_;
  Sweeper sweeper_;
  std::vector<Window> windows_;
  Buffer<Candidate> candidates_;  // They stay from pass to pass.
  std::priority_queue<Ranked, Buffer<Ranked>> ranking_;
  int revision_ = 0;
  bool needs_repaint_ = false;
};

}  // namespace strokewise
