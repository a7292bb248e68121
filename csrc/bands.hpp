// Walks down a raster a band of rows at a time, so that no step needs the whole of it in memory.
#pragma once

#include "render.hpp"

namespace strokewise {

// A band of a 2,000-pixel image stays in the second-level cache.
constexpr int kBandRows = 16;

// Calls action(top, bottom, the places of the commands that may touch those rows, in order).
template <class Action>
void for_each_band(std::span<const Command> commands, const Grid& grid, Action action) {
  std::vector<std::vector<uint32_t>> starting((grid.height + kBandRows - 1) / kBandRows);
  std::vector<int> end_rows(commands.size());
  for (uint32_t k = 0; k < commands.size(); ++k) {
    const Rect area = grid.pixels(bounds(commands[k].shape));
    if (!area.empty()) starting[area.y0 / kBandRows].push_back(k);
    end_rows[k] = area.y1;
  }
  std::vector<uint32_t> present;
  for (int top = 0; top < grid.height; top += kBandRows) {
    const std::vector<uint32_t>& fresh = starting[top / kBandRows];
    std::erase_if(present, [&](uint32_t k) { return end_rows[k] <= top; });
    const auto added = present.insert(present.end(), fresh.begin(), fresh.end());
    std::inplace_merge(present.begin(), added, present.end());
    action(top, std::min(top + kBandRows, grid.height), std::span<const uint32_t>(present));
  }
}

}  // namespace strokewise
