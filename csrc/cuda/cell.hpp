// A pixel of a canvas, rectangles of them, and a command among them.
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
    if (!(coverage > 0)) return;
    if (blend == Blend::kAdd) return paint_add(color, coverage, paint);
    paint_over(color, coverage, paint);
    transmittance = let_through(transmittance, coverage, paint);
  }
};

SW_HD inline Rect overlap(const Rect& a, const Rect& b) {
  return {std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
}
SW_HD inline bool holds(const Rect& rect, int x, int y) {
  return x >= rect.x0 && x < rect.x1 && y >= rect.y0 && y < rect.y1;
}
SW_HD inline size_t area_of(const Rect& rect) {
  return rect.empty() ? 0 : static_cast<size_t>(rect.width()) * rect.height();
}
// Planes are held a column at a time, since neighbouring threads take neighbouring rows.
SW_HD inline size_t place_in(const Rect& rect, int x, int y) {
  return static_cast<size_t>(x - rect.x0) * rect.height() + (y - rect.y0);
}

// Work on pixels is shared among blocks in square tiles.
constexpr int kTileSide = 32;

SW_HD inline int tiles_across(const Grid& grid) { return (grid.width + kTileSide - 1) / kTileSide; }
SW_HD inline size_t tile_count(const Grid& grid) {
  return static_cast<size_t>(tiles_across(grid)) * ((grid.height + kTileSide - 1) / kTileSide);
}
// Empty past the last.
SW_HD inline Rect tile_of(const Grid& grid, size_t number) {
  const int x = static_cast<int>(number % tiles_across(grid)) * kTileSide,
            y = static_cast<int>(number / tiles_across(grid)) * kTileSide;
  return overlap({x, y, x + kTileSide, y + kTileSide}, grid.whole());
}

struct Layer : Entry {
  Rect area{};           // The pixels that it touches.
  Rect region{};         // During a sweep: those whose state is kept for it,
  size_t stored = 0;     // and where.
  int better_place = 0;  // In the order of painting, as the sweep found it.
  float covered = 0;     // In pixels, when it was placed.
};

}  // namespace strokewise::gpu
