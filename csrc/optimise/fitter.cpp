#include "optimise/fitter.hpp"

#include <numeric>
#include <utility>

#include "propose/extraction.hpp"

namespace strokewise {
namespace {

Shape placed(const Placement& placement, Shape shape, const Params& params) {
  visit_basis(shape, [&]<class Basis>(Basis) { shape.params = placement.apply<Basis>(params); });
  if (shape.family) {
    shape.params[4] = static_cast<float>(shape.family->variant(params));
    if (!shape.family->rotates) shape.params[3] = 0;
  }
  return shape;
}

Params read_params(const Shape& basis, const float* rows, size_t row) {
  Params params{};
  visit_basis(basis, [&]<class Basis>(Basis) {
    std::copy_n(rows + row * kParamCount<Basis>, kParamCount<Basis>, params.values);
  });
  return params;
}

}  // namespace

Fitter::Fitter(Pixels target, const Grid& grid, const FitSettings& settings, double pixels,
               const Surroundings& surroundings)
    : target_(target.data, target.at(static_cast<size_t>(grid.width) * grid.height)),
      bytes_(target.bytes),
      grid_(grid),
      settings_(settings),
      core_(surroundings.core),
      allowed_(surroundings.allowed),
      random_(settings.seed) {
  if (!settings.palette.empty())
    palette_ = std::make_unique<Palette>(make_palette(settings.palette));
  if (settings.colors_to_pick > 0) {
    palette_ = std::make_unique<Palette>(
        first_palette(target, target_.size() / bytes_, settings.colors_to_pick));
  }
  resize(pixels);
  Painting& painting = *painting_;
  if (painting.ground.fitted) {
    painting.solve_background(painting.whole_moments(painting.top_scene()));
    painting.repaint();
  }
  painting.restore(surroundings.entries);
}

void Fitter::resize(double pixels) {
  const Grid grid = shrunk(grid_, pixels);
  if (painting_ && painting_->grid.width == grid.width && painting_->grid.height == grid.height) {
    return;
  }
  Pixels target{target_.data(), bytes_};
  std::vector<uint8_t> smaller;
  if (grid.width != grid_.width || grid.height != grid_.height) {
    smaller.resize(static_cast<size_t>(grid.width) * grid.height * bytes_);
    shrink(target, grid_.width, grid_.height, smaller.data(), grid.width, grid.height);
    target.data = smaller.data();
  }
  Rules rules = painting_ ? painting_->rules : settings_.rules;
  rules.palette = palette_.get();
  const Ground ground = painting_ ? painting_->ground : settings_.ground;
  const auto before =
      std::exchange(painting_, std::make_unique<Painting>(target, grid, rules, ground));
  if (before) painting_->restore(before->entries());
  picker_.reset();
  windows_.clear();
  ++revision_;
}

void Fitter::round_to(float lattice, float color_step) {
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

void Fitter::pick_windows(int count) {
  if (count == 0) return windows_.clear();
  if (!picker_) picker_.emplace(painting_->grid);
  picker_->pick(painting_->view(), core_, count, random_, windows_);
}

template <class Next>
void Fitter::score_proposals(const Shape& basis, int per_window, int keep, Next next) {
  const auto better = [](const Candidate& a, const Candidate& b) { return b < a; };
  std::vector<Candidate> kept;  // A heap with the worst on top.
  for (const Window& window : windows_) {
    const Placement placement(window, painting_->grid, settings_.spacing);
    kept.clear();
    float to_beat = 0;
    for (int i = 0; i < per_window; ++i) {
      const Shape shape = placed(placement, basis, next());
      const float gain = painting_->score(shape, to_beat).gain;
      if (!(gain > to_beat)) continue;
      const Box box = bounds(shape);
      if (!allowed_.holds(box) || !core_.holds_centre_of(box)) continue;
      kept.push_back({gain, revision_, shape});
      if (keep >= per_window) continue;
      std::push_heap(kept.begin(), kept.end(), better);
      if (static_cast<int>(kept.size()) <= keep) continue;
      std::pop_heap(kept.begin(), kept.end(), better);
      kept.pop_back();
      to_beat = kept.front().priority;
    }
    for (const Candidate& candidate : kept) {
      candidates_.push_back(candidate);
      std::push_heap(candidates_.begin(), candidates_.end());
    }
  }
}

void Fitter::propose(const Shape& basis, const float* proposals, int per_window) {
  size_t row = 0;
  score_proposals(basis, per_window, per_window,
                  [&] { return read_params(basis, proposals, row++); });
}

void Fitter::propose_random(const Shape& basis, const Sampler& sampler, int per_window, int keep) {
  score_proposals(basis, per_window, keep, [&] { return sample(basis, sampler, random_); });
}

// The more commands there are to build a shadow with, and the more of the image it is, the less
// each of them may overshoot.
float Fitter::tolerated_overshoot() const {
  // For all commands together. Tuned on clip art with drop shadows, and on those shadows alone.
  constexpr float kMostlyHard = 2, kAllSoft = 0.1f;
  const float area = grid_.width / grid_.scale_x * grid_.height / grid_.scale_y;
  const float commands = area / (settings_.spacing * settings_.spacing);
  return std::lerp(kMostlyHard, kAllSoft, painting_->target.soft_share) / commands;
}

void Fitter::place(size_t count, const Polish& polish) {
  const float tolerated = tolerated_overshoot();
  while (painting_->count() < count && !candidates_.empty()) {
    std::pop_heap(candidates_.begin(), candidates_.end());
    Candidate& top = candidates_.back();
    if (top.scored_at != revision_) {
      // Gains mostly fall as the canvas fills, so only the top one needs scoring again.
      top.priority = painting_->score(top.shape).gain;
      top.scored_at = revision_;
    } else {
      if (polish.trials > 0 && top.shape.family) {
        polish_figure(painting_->scorer(*top.shape.family), top.shape, polish, allowed_, random_);
      } else if (polish.trials > 0 && painting_->is_plain()) {
        polish_shape(painting_->view(), top.shape, polish, allowed_, random_);
      } else if (polish.trials > 0) {
        polish_shape(painting_->weighted_table(), top.shape, polish, allowed_, random_);
      }
      if (lattice_ > 0) snap_to_lattice(top.shape, lattice_);
      if (painting_->add(top.shape, tolerated)) note_new_layer();
      top.priority = 0;
    }
    if (top.priority > 0) {
      std::push_heap(candidates_.begin(), candidates_.end());
    } else {
      candidates_.pop_back();
    }
  }
}

void Fitter::accept(const Shape& basis, const float* proposals, const float* alphas, int per_window,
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
      const Placement placement(windows_[w], painting.grid, settings_.spacing);
      layer.command.shape = placed(placement, basis, read_params(basis, proposals, i));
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

void Fitter::note_new_layer() {
  ++revision_;
  if (!picker_) return;
  const Layer& layer = painting_->layers.back();
  F8 area = 0.f;
  for (const F8& values : layer.coverage.values) area += values;
  picker_->touch(painting_->grid.pixels(bounds(layer.command.shape)), sum(area));
}

void Fitter::interleave(double from, double to) {
  if (!strokewise::interleave(painting_->layers, from, to, random_.unit())) return;
  painting_->repaint();
  ++revision_;
}

void Fitter::sweep(Polish polish) {
  polish.lattice = lattice_;
  sweeper_.sweep(*painting_, polish, allowed_, random_,
                 settings_.colors_to_pick > 0 ? palette_.get() : nullptr);
  ++revision_;
}

void Fitter::prune(size_t count) {
  if (painting_->count() > count) {
    remove_weakest(painting_->layers, painting_->count() - count);
    painting_->repaint();
  }
  ++revision_;
  picker_.reset();
  candidates_.clear();
}

}  // namespace strokewise
