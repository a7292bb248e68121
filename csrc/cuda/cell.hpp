// A pixel of a canvas, and rectangles of them.
#pragma once

#include "shapes/command.hpp"

namespace strokewise::gpu {

struct alignas(16) Cell {
  Channels<float> color;
  float transmittance;

  SW_HD static Cell of(const Paint& background) {
    return {{{background.color[0], background.color[1], background.color[2]}},
            1 - background.alpha};
  }
  SW_HD void paint(float coverage, const Paint& paint, Blend blend) {
    if (blend == Blend::kAdd) return paint_add(color, coverage, paint);
    paint_over(color, coverage, paint);
    transmittance = let_through(transmittance, coverage, paint);
  }
};

SW_HD inline Rect overlap(const Rect& a, const Rect& b) {
  return {std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
}

}  // namespace strokewise::gpu
