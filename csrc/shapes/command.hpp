// A command, alone and in a fit.
#pragma once

#include <optional>
#include <vector>

#include "core/grid.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

struct Command {
  Shape shape;
  Paint paint;
};

// A tile of a large image also holds its neighbours' commands, frozen.
struct Entry {
  Command command;
  bool frozen = false;
  double order = NAN;  // Its place among the commands of all tiles, once it has one.
};

// A fit of one tile, or one that continues a drawing, starts from the commands that touch it.
struct Surroundings {
  std::vector<Entry> entries;
  Box core;     // Where the centres of new shapes go.
  Box allowed;  // Where the whole of every shape stays.

  // Shapes may reach past the image, but not drift without end where no pixel holds them back.
  static Surroundings none(const Grid& grid) {
    const float width = grid.width / grid.scale_x, height = grid.height / grid.scale_y;
    const float beyond = 2 * max(width, height);
    const Box all{-beyond, -beyond, width + beyond, height + beyond};
    return {{}, all, all};
  }
};

struct Ground {
  Paint paint{};  // With an alpha of zero there is none, and the fit is transparent.
  bool fitted = false;

  SW_HD bool transparent() const { return paint.alpha == 0; }

  Rules adapt(Rules rules) const {
    if (transparent()) rules.least_alpha = kLeastBareAlpha;
    return rules;
  }

  // The moments are those of a layer under all others, on a canvas of zero.
  SW_HD void solve(const Moments& moments, float color_step) {
    for (int c = 0; c < kChannels && moments.area > kLeastArea; ++c) {
      paint.color[c] =
          rounded_color(clamp(moments.residual[c] / moments.area, -kHalf, kHalf), color_step);
    }
  }
};

// Less than this is rounding: it is the error of one pixel that is half a level out.
constexpr float kLeastGain = kChannels * (0.5f / 255) * (0.5f / 255);
// The room in which a sweep polishes a shape: how much it is enlarged, and a margin in pixels. More
// costs time, and a shape seldom moves further.
constexpr float kRoomGrowth = 1.3f, kRoomMargin = 2;
// In temperatures. A move that loses more owes it to an error of the table.
constexpr float kWorstLoss = 6;

// Spreads the entries that have no order evenly from `from` to `to`, and sorts them among the
// others. `phase` is from 0 to 1. False if there were none.
template <class Layer>
bool interleave(std::vector<Layer>& layers, double from, double to, float phase) {
  const auto fresh = std::find_if(layers.begin(), layers.end(),
                                  [](const Layer& l) { return std::isnan(l.order); });
  if (fresh == layers.end()) return false;
  const double step = (to - from) / (layers.end() - fresh);
  double order = from - step * phase;
  for (auto layer = fresh; layer != layers.end(); ++layer) layer->order = order += step;
  std::stable_sort(layers.begin(), layers.end(),
                   [](const Layer& a, const Layer& b) { return a.order < b.order; });
  return true;
}

// Removes the `count` layers with the least gain. Frozen ones have no end of it.
template <class Layer>
void remove_weakest(std::vector<Layer>& layers, size_t count) {
  std::vector<std::pair<float, size_t>> ranks;
  for (size_t i = 0; i < layers.size(); ++i) ranks.emplace_back(layers[i].gain, i);
  std::nth_element(ranks.begin(), ranks.begin() + count, ranks.end());
  for (size_t i = 0; i < count; ++i) layers[ranks[i].second].gain = -1;
  std::erase_if(layers, [](const Layer& layer) { return layer.gain < 0; });
}

}  // namespace strokewise
