// A drawing's commands, listed for each tile of a raster that they touch.
#pragma once

#include <climits>

#include "cuda/coverage.cuh"

namespace strokewise::gpu {

struct Binned {
  const Layer* layers;
  const int* starts;  // Where each tile's list starts, and then where the last ends.
  const int* lists;   // With none, every tile looks at all `count` layers.
  int count;

  // A whole warp calls action(layer's number, coverage) for those near its runs, in order.
  template <class Action>
  __device__ void for_each_cover(const ThreadBlock& block, const Grid& grid, size_t tile,
                                 const TileRun& run, Action action) const {
    const auto number = [&](int i) { return lists ? lists[starts[tile] + i] : i; };
    block.for_each_passing(
        lists ? starts[tile + 1] - starts[tile] : count,
        [&](int i) { return run.meets(layers[number(i)].area); },
        [&](int i) { action(number(i), run.cover(layers[number(i)], grid)); });
  }
};

inline void append_layers(const DisplayList& drawing, std::vector<Layer>& layers) {
  for (const Command& command : drawing.commands)
    layers.push_back({{command}, pixels_of(command.shape, drawing.grid)});
}

class Bins {
 public:
  Bins(const SharedStream& stream, const DisplayList& drawing) {
    std::vector<Layer> layers;
    append_layers(drawing, layers);
    const size_t tiles = tile_count(drawing.grid);
    const auto for_each_tile = [&](const Rect& area, auto action) {
      for (int y = area.y0 / kTileSide; !area.empty() && y * kTileSide < area.y1; ++y) {
        for (int x = area.x0 / kTileSide; x * kTileSide < area.x1; ++x)
          action(static_cast<size_t>(y) * tiles_across(drawing.grid) + x);
      }
    };
    std::vector<int> starts(tiles + 1);
    size_t total = 0;
    for (const Layer& layer : layers) {
      for_each_tile(layer.area, [&](size_t tile) { ++starts[tile + 1], ++total; });
      if (total > INT_MAX / 8)
        throw OutOfMemory("the drawing overlaps itself too much for the GPU");
    }
    for (size_t tile = 0; tile < tiles; ++tile) starts[tile + 1] += starts[tile];
    std::vector<int> lists(total), next = starts;
    for (size_t k = 0; k < layers.size(); ++k) {
      first_entries.push_back(entries.size());
      for_each_tile(layers[k].area, [&](size_t tile) {
        entries.push_back(next[tile]);
        lists[next[tile]++] = k;
      });
    }
    first_entries.push_back(entries.size());
    view.count = layers.size();
    view.layers = (layers_ = {stream, layers}).data();
    view.starts = (starts_ = {stream, starts}).data();
    view.lists = (lists_ = {stream, lists}).data();
  }

  Binned view{};
  // The places in the lists, a command at a time, and where each command's start.
  std::vector<int> entries, first_entries;

 private:
  Buffer<Layer> layers_;
  Buffer<int> starts_, lists_;
};

}  // namespace strokewise::gpu
