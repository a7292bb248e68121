// What a fit starts from and ends with, and its rules for layers, whichever processor runs it.
#pragma once

#include "core/palette.hpp"
#include "shapes/command.hpp"

namespace strokewise {

struct FitSetup {
  Grid grid;
  Rules rules;  // Without the palette.
  Background background;
  Box core{};     // Where the centres of new shapes go.
  Box allowed{};  // Where the whole of every shape stays.
  Extent extent{};
  float spacing = 1;  // The side of one command's share of the drawing.

  // How many commands the whole grid has at that spacing.
  float spaced_count() const {
    return grid.width / grid.scale_x * grid.height / grid.scale_y / (spacing * spacing);
  }
};

struct FitStart : FitSetup {
  // The drawing's commands are there from the start.
  explicit FitStart(const DisplayList& drawing)
      : FitSetup{drawing.grid, {drawing.blend}, {drawing.background}}, paths(drawing.paths) {
    for (const Command& command : drawing.commands) entries.push_back({command});
    // Shapes may reach past the image, but not drift without end where no pixel holds them back.
    const float width = grid.width / grid.scale_x, height = grid.height / grid.scale_y;
    const float beyond = 2 * max(width, height);
    core = allowed = {-beyond, -beyond, width + beyond, height + beyond};
  }

  std::vector<Entry> entries;
  std::shared_ptr<const UserBasis> paths;  // Which some of them may point to.
  uint64_t seed = 0;
  double pixels = INFINITY;  // It starts on a copy of the target that has at most so many.
  std::vector<Color> palette;
  int colors_to_pick = 0;
};

struct FitResult {
  std::vector<Entry> entries;
  Paint background;
  Blend blend;
  std::vector<Color> palette{};
};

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
