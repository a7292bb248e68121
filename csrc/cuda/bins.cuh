// A drawing's commands, listed for each tile of a raster that they touch.
#pragma once

#include <climits>

#include "cuda/coverage.cuh"

namespace strokewise::gpu {

constexpr int kBinSide = 32;  // Eight pixels for each thread of a block.

struct Binned {
  Grid grid;
  const Command* commands;
  const Rect* areas;
  const int* starts;  // Where each tile's list starts, and then where the last ends.
  const int* lists;

  SW_HD int across() const { return (grid.width + kBinSide - 1) / kBinSide; }
  SW_HD size_t count() const {
    return static_cast<size_t>(across()) * ((grid.height + kBinSide - 1) / kBinSide);
  }
  SW_HD Rect tile(size_t number) const {
    const int x = static_cast<int>(number % across()) * kBinSide,
              y = static_cast<int>(number / across()) * kBinSide;
    return overlap({x, y, x + kBinSide, y + kBinSide}, grid.whole());
  }

  // Calls action(command's number, coverage) for those that may cover a pixel of a tile, in order.
  template <class Action>
  __device__ void for_each_cover(size_t tile, int x, int y, Action action) const {
    for (int entry = starts[tile]; entry < starts[tile + 1]; ++entry) {
      const int k = lists[entry];
      if (!overlap(areas[k], {x, y, x + 1, y + 1}).empty())
        action(k, coverage_at(commands[k].shape, grid, x, y));
    }
  }
};

class Bins {
 public:
  Bins(const SharedStream& stream, std::span<const Command> commands, const Grid& grid)
      : view{grid, nullptr, nullptr, nullptr, nullptr} {
    std::vector<Rect> areas;
    for (const Command& command : commands)
      areas.push_back(grid.pixels(outline_bounds(command.shape)));
    const auto for_each_tile = [&](const Rect& area, auto action) {
      for (int y = area.y0 / kBinSide; !area.empty() && y * kBinSide < area.y1; ++y) {
        for (int x = area.x0 / kBinSide; x * kBinSide < area.x1; ++x)
          action(static_cast<size_t>(y) * view.across() + x);
      }
    };
    std::vector<int> starts(view.count() + 1);
    size_t total = 0;
    for (const Rect& area : areas) {
      for_each_tile(area, [&](size_t tile) { ++starts[tile + 1], ++total; });
      if (total > INT_MAX / 8)
        throw OutOfMemory("the drawing overlaps itself too much for the GPU");
    }
    for (size_t tile = 0; tile < view.count(); ++tile) starts[tile + 1] += starts[tile];
    std::vector<int> lists(total), next = starts;
    for (size_t k = 0; k < areas.size(); ++k) {
      first_entries.push_back(entries.size());
      for_each_tile(areas[k], [&](size_t tile) {
        entries.push_back(next[tile]);
        lists[next[tile]++] = k;
      });
    }
    first_entries.push_back(entries.size());
    view.commands = (commands_ = {stream, commands}).data();
    view.areas = (areas_ = {stream, areas}).data();
    view.starts = (starts_ = {stream, starts}).data();
    view.lists = (lists_ = {stream, lists}).data();
  }

  Binned view;
  // The places in the lists, a command at a time, and where each command's start.
  std::vector<int> entries, first_entries;

 private:
  Buffer<Command> commands_;
  Buffer<Rect> areas_;
  Buffer<int> starts_, lists_;
};

}  // namespace strokewise::gpu
