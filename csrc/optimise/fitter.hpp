// One image's fit, as the steps that the runtime's passes are made of.
#pragma once

#include <numeric>
#include <queue>
#include <utility>

#include "optimise/sweep.hpp"
#include "propose/extraction.hpp"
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
    painting_->repaint();
    ++revision_;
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
    picker_.reset();
    windows_.clear();
    ++revision_;
  }

  Painting& painting() { return *painting_; }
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
    if (!picker_) picker_.emplace(painting_->grid);
    picker_->pick(painting_->view(), start_.core, count, random_, windows_);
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
    const float tolerated = tolerated_overshoot();
    while (painting_->count() < count && !candidates_.empty()) {
      Candidate top = candidates_.top();
      candidates_.pop();
      if (top.scored_at != revision_) {
        // Gains mostly fall as the canvas fills, so only the top one needs scoring again.
        const float gain = painting_->score(top.shape).gain;
        if (gain > 0) candidates_.push({gain, revision_, top.shape});
        continue;
      }
      if (polish.trials > 0 && top.shape.own) {
        polish_variant(painting_->scorer(top.shape), top.shape, polish, start_.allowed, random_);
      } else if (polish.trials > 0 && painting_->is_plain()) {
        polish_shape(painting_->view(), top.shape, polish, start_.allowed, random_);
      } else if (polish.trials > 0) {
        polish_shape(painting_->weighted_table(), top.shape, polish, start_.allowed, random_);
      }
      if (lattice_ > 0) snap_to_lattice(top.shape, lattice_);
      if (painting_->add(top.shape, tolerated)) note_new_layer();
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
        const Placement placement(windows_[w], painting.grid, start_.spacing);
        layer.command.shape =
            placed(placement, read_proposal(basis, proposals + i * proposal_width(basis)));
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
    if (!strokewise::interleave(painting_->layers, from, to, random_.unit())) return;
    painting_->repaint();
    ++revision_;
  }

  void sweep(Polish polish) {
    polish.lattice = lattice_;
    sweeper_.sweep(*painting_, polish, start_.allowed, random_,
                   start_.colors_to_pick > 0 ? palette_.get() : nullptr);
    ++revision_;
  }

  void prune(size_t count) {
    if (painting_->count() > count) {
      remove_weakest(painting_->layers, painting_->count() - count);
      painting_->repaint();
    }
    ++revision_;
    picker_.reset();
    candidates_ = {};
  }

 private:
  struct Candidate {
    float priority;
    int scored_at;  // The revision of the canvas that it was scored on.
    Shape shape;
    bool operator<(const Candidate& other) const { return priority < other.priority; }
  };

  static Shape placed(const Placement& placement, Shape shape) {
    visit_basis(shape,
                [&]<class Basis>(Basis) { shape.params = placement.apply<Basis>(shape.params); });
    if (shape.own && !shape.own->rotates) shape.params[3] = 0;
    return shape;
  }

  // The more commands there are to build a shadow with, and the more of the image it is, the less
  // each of them may overshoot.
  float tolerated_overshoot() const {
    // For all commands together. Tuned on clip art with drop shadows, and on those shadows alone.
    constexpr float kMostlyHard = 2, kAllSoft = 0.1f;
    const float area =
        start_.grid.width / start_.grid.scale_x * start_.grid.height / start_.grid.scale_y;
    const float commands = area / (start_.spacing * start_.spacing);
    return std::lerp(kMostlyHard, kAllSoft, painting_->target.soft_share) / commands;
  }

  void note_new_layer() {
    ++revision_;
    if (!picker_) return;
    const Layer& layer = painting_->layers.back();
    F8 area = 0.f;
    for (const F8& values : layer.coverage.values) area += values;
    picker_->touch(painting_->grid.pixels(bounds(layer.command.shape)), sum(area));
  }

  template <class Next>
  void score_proposals(int per_window, int keep, Next next) {
    const auto better = [](const Candidate& a, const Candidate& b) { return b < a; };
    std::vector<Candidate> kept;  // A heap with the worst on top.
    for (const Window& window : windows_) {
      const Placement placement(window, painting_->grid, start_.spacing);
      kept.clear();
      float to_beat = 0;
      for (int i = 0; i < per_window; ++i) {
        const Shape shape = placed(placement, next());
        const float gain = painting_->score(shape, to_beat).gain;
        if (!(gain > to_beat)) continue;
        const Box box = bounds(shape);
        if (!start_.allowed.holds(box) || !start_.core.holds_centre_of(box)) continue;
        kept.push_back({gain, revision_, shape});
        if (keep >= per_window) continue;
        std::push_heap(kept.begin(), kept.end(), better);
        if (static_cast<int>(kept.size()) <= keep) continue;
        std::pop_heap(kept.begin(), kept.end(), better);
        kept.pop_back();
        to_beat = kept.front().priority;
      }
      for (const Candidate& candidate : kept) candidates_.push(candidate);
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
  Sweeper sweeper_;
  std::vector<Window> windows_;
  std::priority_queue<Candidate> candidates_;  // They stay from pass to pass.
  int revision_ = 0;
};

}  // namespace strokewise
