// Walks down a raster a band of rows at a time, so that no step needs the whole of it in memory.
#pragma once

#include "raster/render.hpp"

namespace strokewise {

struct Reach {
  uint32_t command;  // Its place in the list.
  Rect area;
  bool operator<(const Reach& other) const { return command < other.command; }
};

// Calls action(top, bottom, the commands that may touch those rows, in order).
template <class Action>
void for_each_band(const DisplayList& drawing, int rows, Action action) {
  const std::vector<Command>& commands = drawing.commands;
  const Grid& grid = drawing.grid;
  std::vector<std::vector<Reach>> starting((grid.height + rows - 1) / rows);
  for (uint32_t k = 0; k < commands.size(); ++k) {
    const Rect area = grid.pixels(bounds(commands[k].shape));
    if (!area.empty()) starting[area.y0 / rows].push_back({k, area});
  }
  std::vector<Reach> present;
  for (int top = 0; top < grid.height; top += rows) {
    const std::vector<Reach>& fresh = starting[top / rows];
    std::erase_if(present, [&](const Reach& reach) { return reach.area.y1 <= top; });
    const auto added = present.insert(present.end(), fresh.begin(), fresh.end());
    std::inplace_merge(present.begin(), added, present.end());
    action(top, std::min(top + rows, grid.height), std::span<const Reach>(present));
  }
}

}  // namespace strokewise
