// A shape's antialiased coverage, for one pixel at a time.
#pragma once

#include "cuda/cell.hpp"
#include "cuda/stream.hpp"
#include "raster/edge_rules.hpp"

// For a function that holds every basis and has many callers.
#define SW_APART inline __device__ __attribute__((noinline))

namespace strokewise::gpu {

// The sink for an outline.
struct PixelSink {
  static constexpr bool kClamps = true;
  Grid grid;
  int x, y;
  float total = 0;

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
    grid.for_each_slice({x, y, x + 1, y + 1}, kPaintingSlices, top, bottom, action);
  }

  SW_HD void add_piece(float xa, float xb, float weight) {
    const float low = min(xa, xb), run = max(std::abs(xb - xa), kLeastRun);
    if (low + run <= 0) {
      total += weight;
    } else if (low < 1) {
      total += area_within(1 - low, run, weight / run) - area_within(-low, run, weight / run);
    }
  }
};

SW_APART float coverage_at(const Shape& shape, const Grid& grid, int x, int y) {
  PixelSink sink{grid, x, y};
  Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, sink); });
  return clamp(sink.total, 0, 1);
}

}  // namespace strokewise::gpu
