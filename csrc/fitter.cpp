#include "fitter.hpp"

#include <numeric>
#include <utility>

namespace strokewise {
namespace {

// In window units, or degrees.
constexpr float kFarthest = 360;

// A fixed width grows with the pyramid level up to this share of the spacing of the commands. Wider
// marks would merge like paint, and thinner ones could not colour the picture in.
constexpr float kWidest = 0.3f;

// Where a window lies in the drawing.
struct Placement {
  Point centre, radius;
  float length, fixed_width;

  Placement(const Window& window, const Grid& grid, float spacing) {
    const float half = 0.5f * kWindowCells * window.cell;
    centre = {(window.x + half) / grid.scale_x, (window.y + half) / grid.scale_y};
    radius = {half / grid.scale_x, half / grid.scale_y};
    length = max(radius.x, radius.y);
    fixed_width = min(kFixedWidth * length, kWidest * spacing);
  }

  Shape apply(Shape shape, const Params& params) const {
    visit_basis(shape, [&]<class Basis>(Basis) { shape.params = apply<Basis>(params); });
    if (shape.family) {
      shape.params[4] = static_cast<float>(shape.family->variant(params));
      if (!shape.family->rotates) shape.params[3] = 0;
    }
    return shape;
  }

  template <class Basis>
  Params apply(Params params) const {
    for (int i = 0; i < kParamCount<Basis>; ++i) {
      // A user's bundle may output anything, NaN included.
      params[i] = clamp(params[i], -kFarthest, kFarthest);
      if (Basis::kKinds[i] == 'x') params[i] = centre.x + radius.x * params[i];
      if (Basis::kKinds[i] == 'y') params[i] = centre.y + radius.y * params[i];
      if (Basis::kKinds[i] == 'r') params[i] = length * std::abs(params[i]);
      if (Basis::kKinds[i] == 'w') params[i] = fixed_width;
    }
    if constexpr (requires { Basis::settle(params); }) Basis::settle(params);
    return params;
  }
};

Params read_params(const Shape& basis, const float* rows, size_t row) {
  Params params{};
  visit_basis(basis, [&]<class Basis>(Basis) {
    std::copy_n(rows + row * kParamCount<Basis>, kParamCount<Basis>, params.values);
  });
  return params;
}

// The sides keep their ratio, and the shorter keeps at least one pixel.
Grid shrunk(const Grid& grid, double pixels) {
  const double scale = std::max(std::sqrt(pixels / grid.width / grid.height),
                                1.0 / std::min(grid.width, grid.height));
  // Shrinking by a little saves little, and blurs as much as shrinking by more.
  if (!(scale < 0.85)) return grid;
  const int width = std::lround(grid.width * scale), height = std::lround(grid.height * scale);
  return {width, height, grid.scale_x * width / grid.width, grid.scale_y * height / grid.height};
}

}  // namespace

Fitter::Fitter(const uint8_t* rgb, const Grid& grid, const FitSettings& settings, double pixels,
               const std::optional<Surroundings>& surroundings)
    : target_(rgb, rgb + static_cast<size_t>(grid.width) * grid.height * kChannels),
      grid_(grid),
      settings_(settings),
      random_(settings.seed) {
  // Shapes may reach past the image, but not drift away without end where no pixel holds them back.
  const float width = grid.width / grid.scale_x, height = grid.height / grid.scale_y;
  const float beyond = 2 * max(width, height);
  core_ = allowed_ = {-beyond, -beyond, width + beyond, height + beyond};
  resize(pixels);
  if (!surroundings) return;
  core_ = surroundings->core;
  allowed_ = surroundings->allowed;
  painting_->restore(surroundings->entries, painting_->background);
}

void Fitter::resize(double pixels) {
  const Grid grid = shrunk(grid_, pixels);
  if (painting_ && painting_->grid.width == grid.width && painting_->grid.height == grid.height) {
    return;
  }
  std::vector<uint8_t> smaller;
  if (grid.width != grid_.width || grid.height != grid_.height) {
    smaller.resize(static_cast<size_t>(grid.width) * grid.height * kChannels);
    shrink(target_.data(), grid_.width, grid_.height, smaller.data(), grid.width, grid.height);
  }
  const uint8_t* rgb = smaller.empty() ? target_.data() : smaller.data();
  const auto before = std::exchange(
      painting_, std::make_unique<Painting>(rgb, grid, settings_.blend, settings_.background));
  if (before) painting_->restore(before->entries(), before->background);
  picker_.reset();
  windows_.clear();
  ++revision_;
}

void Fitter::pick_windows(int count) {
  if (count == 0) return windows_.clear();
  if (!picker_) picker_.emplace(painting_->grid);
  picker_->pick(painting_->table(), core_, count, random_, windows_);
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
      const Shape shape = placement.apply(basis, next());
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

void Fitter::place(size_t count, const Polish& polish) {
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
      } else if (polish.trials > 0) {
        polish_shape(painting_->table(), top.shape, polish, allowed_, random_);
      }
      if (painting_->add(top.shape)) note_new_layer();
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
      layer.command.shape = placement.apply(basis, read_params(basis, proposals, i));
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
  std::vector<Layer>& layers = painting_->layers;
  const auto fresh =
      std::ranges::find_if(layers, [](const Layer& l) { return std::isnan(l.order); });
  if (fresh == layers.end()) return;
  const double step = (to - from) / (layers.end() - fresh);
  double order = from - step * random_.unit();
  for (auto layer = fresh; layer != layers.end(); ++layer) layer->order = order += step;
  std::ranges::stable_sort(layers, {}, &Layer::order);
  painting_->repaint();
  ++revision_;
}

void Fitter::sweep(const Polish& polish) {
  sweeper_.sweep(*painting_, polish, allowed_, random_);
  ++revision_;
}

void Fitter::prune(size_t count) {
  strokewise::prune(*painting_, count);
  ++revision_;
  picker_.reset();
  candidates_.clear();
}

}  // namespace strokewise
