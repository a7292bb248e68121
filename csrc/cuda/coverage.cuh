// A shape's antialiased coverage. A thread takes a run of pixels in one row, and so traces the
// outline once for them all.
#pragma once

#include "cuda/thread_block.cuh"
#include "raster/edge_rules.hpp"

namespace strokewise::gpu {

SW_HD inline Rect pixels_of(const Shape& shape, const Grid& grid) {
  return grid.pixels(outline_bounds(shape));
}

constexpr int kRunPixels = 8;

struct Run {
  float coverage[kRunPixels] = {};
};

// The sink for an outline.
struct RunSink {
  static constexpr bool kClamps = true;
  Grid grid;
  int x, y;
  Run run{};

  template <class XAt>
  SW_HD void edge(float top, float bottom, float coverage, XAt x_at) {
    top = top * grid.scale_y - y;
    bottom = bottom * grid.scale_y - y;
    float ya = max(top, 0), height = min(bottom, 1) - ya;
    if (!(height > 0 && bottom - top > 1e-6f)) return;
    const auto x_of = [&](float at) {
      return x_at(min((at - top) / (bottom - top), 1.f)) * grid.scale_x - x;
    };
    float xa = x_of(ya);
    if constexpr (!kIsCurved<XAt>) {
      add_piece(xa, x_of(ya + height), height * coverage);
    } else {
      const float bulge = chord_shift(xa, x_of(ya + height / 2), x_of(ya + height));
      const int pieces = pieces_for(std::abs(bulge) * height);
      height /= pieces;
      SW_NO_UNROLL
      for (int piece = 0; piece < pieces; ++piece, ya += height) {
        const float xb = x_of(ya + height), shift = chord_shift(xa, x_of(ya + height / 2), xb);
        add_piece(xa + shift, xb + shift, height * coverage);
        xa = xb;
      }
    }
  }

  SW_HD float tolerance() const { return kPaintingTolerance / max(grid.scale_x, grid.scale_y); }
  template <class Action>
  SW_HD void for_each_slice(float top, float bottom, Action action) const {
    grid.for_each_slice({x, y, x + kRunPixels, y + 1}, kPaintingSlices, top, bottom, action);
  }

  SW_HD void add_piece(float xa, float xb, float weight) {
    const float low = min(xa, xb), length = max(std::abs(xb - xa), kLeastRun);
    if (low + length <= 0) {
      for (float& total : run.coverage) total += weight;
    } else if (low < kRunPixels) {
      float before = area_within(-low, length, weight / length);
      for (int i = 0; i < kRunPixels; ++i) {
        const float after = area_within(i + 1 - low, length, weight / length);
        run.coverage[i] += after - before;
        before = after;
      }
    }
  }
};

SW_APART Run trace_run(const Shape& shape, const Grid grid, int x, int y) {
  RunSink sink{grid, x, y};
  Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, sink); });
  return sink.run;
}

// Of the run that starts at (x, y). It is zero outside `area`.
__device__ inline Run cover(const Shape& shape, const Rect& area, const Grid& grid, int x, int y) {
  constexpr float kRounding = 1e-5f;  // What two edges leave of each other.
  if (overlap(area, {x, y, x + kRunPixels, y + 1}).empty()) return {};
  Run run = trace_run(shape, grid, x, y);
  for (int i = 0; i < kRunPixels; ++i) {
    const bool is_inside = x + i >= area.x0 && x + i < area.x1 && run.coverage[i] > kRounding;
    run.coverage[i] = is_inside ? min(run.coverage[i], 1) : 0;
  }
  return run;
}

// Shares out the runs of `area`, and calls action(x, y) with the start of each.
template <class Action>
__device__ void for_each_run(const ThreadBlock& block, const Rect& area, Action action) {
  const int runs = (area.width() + kRunPixels - 1) / kRunPixels;
  block.for_each({0, area.y0, runs, area.y1},
                 [&](int run, int y, int) { action(area.x0 + run * kRunPixels, y); });
}

// The same for its pixels, with action(x, y, coverage).
template <class Action>
__device__ void for_each_covered(const ThreadBlock& block, const Shape& shape, const Rect& area,
                                 const Grid& grid, Action action) {
  for_each_run(block, area, [&](int x, int y) {
    const Run run = cover(shape, area, grid, x, y);
    SW_UNROLL
    for (int i = 0; i < kRunPixels; ++i) {
      if (x + i < area.x1) action(x + i, y, run.coverage[i]);
    }
  });
}

// A thread's run in a tile. Its warp has a square patch, which few commands touch.
struct TileRun {
  Rect tile, patch;
  int x, y;

  __device__ TileRun(const ThreadBlock& block, const Rect& tile) : tile(tile) {
    constexpr int kSide = kTileSide / 2;
    static_assert(kWarps == 4 && kSide * kSide == kWarpSize * kRunPixels);
    const int left = tile.x0 + block.warp() % 2 * kSide, top = tile.y0 + block.warp() / 2 * kSide;
    patch = overlap({left, top, left + kSide, top + kSide}, tile);
    x = left + block.lane() / kSide * kRunPixels;
    y = top + block.lane() % kSide;
  }

  __device__ bool meets(const Rect& rect) const { return !overlap(rect, patch).empty(); }
  __device__ Run cover(const Layer& layer, const Grid& grid) const {
    return gpu::cover(layer.command.shape, layer.area, grid, x, y);
  }
  // Calls action(its place in the run, x) for each of its pixels within `rect`.
  template <class Action>
  __device__ void for_each(const Rect& rect, Action action) const {
    SW_UNROLL
    for (int i = 0; i < kRunPixels; ++i) {
      if (holds(rect, x + i, y)) action(i, x + i);
    }
  }
};

}  // namespace strokewise::gpu
