// Where a map of gains lies, and how polygons are compared on it, whichever processor holds it.
#pragma once

#include "core/grid.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

struct MapFrame {
  Point scale, origin, size;  // In the map's cells.
  Box limits;
  float partial_gain;

  // For the pixels of `held`, in cells of that side, and a shape that now gains so much.
  SW_HD static MapFrame of(const Rect& held, const Grid& grid, float gain, float cell = 1) {
    const Point size{(min(held.x1, grid.width) - held.x0) / cell,
                     (min(held.y1, grid.height) - held.y0) / cell};
    // Past the image there is nothing to gain or lose, so shapes may go there.
    const Box limits{held.x0 > 0 ? 0 : -INFINITY, held.y0 > 0 ? 0 : -INFINITY,
                     held.x1 < grid.width ? size.x : INFINITY,
                     held.y1 < grid.height ? size.y : INFINITY};
    // A coarser grid stands in for the finer one, where fewer pixels are partly covered.
    return {{grid.scale_x / cell, grid.scale_y / cell},
            {held.x0 / cell, held.y0 / cell},
            size,
            limits,
            grid.scale_x < 0.99f * cell ? 0 : gain};
  }

  // How much more each of some shapes gains than the first. It is far below zero for those that
  // leave the map, or are the first turned inside out, and for all others if the first is such.
  //
  // T has a float for each shape. `map` gives first(T), the shapes' numbers(), and around(corners):
  // the sum of the gains within a polygon that runs anticlockwise on a screen.
  template <class Basis, class T, class Map>
  SW_HD T compare(const T* params, const Map& map) const {
    // In pixels. A larger shape would only stretch past the image, for the sake of its outline.
    constexpr float kPartialBand = 0.25f, kSmallArea = 60;
    constexpr float kFarthest = 1e6f, kFault = 1e20f;
    auto corners = Basis::polygon(params);
    constexpr int kCorners = std::tuple_size_v<decltype(corners)>;
    PointOf<T> least{INFINITY, INFINITY}, most{-INFINITY, -INFINITY};
    for (int i = 0; i < kCorners; ++i) {
      auto& [x, y] = corners[i];
      // Neither NaN nor a huge number may become an index.
      x = clamp(x * scale.x - origin.x, -kFarthest, kFarthest);
      y = clamp(y * scale.y - origin.y, -kFarthest, kFarthest);
      least = {min(x, least.x), min(y, least.y)};
      most = {max(x, most.x), max(y, most.y)};
    }
    T area = 0.f, perimeter = 0.f;
    for (int i = 0, j = kCorners - 1; i < kCorners; j = i++) {
      const T across = corners[i].x - corners[j].x, down = corners[i].y - corners[j].y;
      area += across * (corners[i].y + corners[j].y);
      perimeter += sqrt(across * across + down * down);
    }
    const float sign = std::copysign(1.f, map.first(area));
    T faults = below(least.x, limits.x0) + below(least.y, limits.y0) + below(limits.x1, most.x) +
               below(limits.y1, most.y) + below(sign * area, 2 * kLeastArea);
    if constexpr (requires { Basis::is_simple(params); }) faults += 1.f - Basis::is_simple(params);
    // A partly covered pixel gains more than its share. That counts where shapes are a few pixels
    // wide. It is taken as a band along the outline, with the first shape's mean gain.
    const T band = kPartialBand * perimeter, whole = max(0.5f * sign * area, 1 * kLeastArea);
    const float first_area = map.first(whole);
    const T gains =
        sign * map.around(corners) +
        band * whole / (band + whole) * (first_area < kSmallArea ? partial_gain / first_area : 0);
    return map.first(faults) > 0 ? 0.f - map.numbers() * kFault
                                 : gains - map.first(gains) - faults * kFault;
  }
};

}  // namespace strokewise
