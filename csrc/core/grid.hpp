// Rasters, and how drawings map onto them.
#pragma once

#include <algorithm>

#include "core/geometry.hpp"
#include "core/scene.hpp"

namespace strokewise {

struct Rect {
  int x0, y0, x1, y1;
  SW_HD int width() const { return x1 - x0; }
  SW_HD int height() const { return y1 - y0; }
  SW_HD bool empty() const { return x0 >= x1 || y0 >= y1; }
};

// A raster, and how a drawing's coordinates map onto it.
struct Grid {
  int width, height;
  float scale_x, scale_y;  // Pixels of the raster for each unit of the drawing.

  SW_HD Point on_raster(Point p) const { return {p.x * scale_x, p.y * scale_y}; }
  SW_HD Rect whole() const { return {0, 0, width, height}; }

  // Calls action(from, to) for `per_row` slices of each row of `area` between top and bottom.
  template <class Action>
  SW_HD void for_each_slice(const Rect& area, int per_row, float top, float bottom,
                            Action action) const {
    const float scale = scale_y * per_row;
    const int first = static_cast<int>(clamp(top * scale, area.y0 * per_row, area.y1 * per_row));
    const int end = static_cast<int>(clamp(bottom * scale + 1, first, area.y1 * per_row));
    for (int i = first; i < end; ++i) action(max(i / scale, top), min((i + 1) / scale, bottom));
  }

  // The pixels that `box` touches, with a margin in pixels.
  SW_HD Rect pixels(const Box& box, float margin_x = 0, float margin_y = 0) const {
    const auto within = [](float v, int end) { return static_cast<int>(clamp(v, 0, end)); };
    return {within(box.x0 * scale_x - margin_x, width), within(box.y0 * scale_y - margin_y, height),
            within(box.x1 * scale_x + margin_x + 1, width),
            within(box.y1 * scale_y + margin_y + 1, height)};
  }
};

SW_HD inline float to_level(float value) { return (value + kHalf) * 255; }

// Fits of small images work on a smaller grid at first. The sides keep their ratio, and the shorter
// keeps at least one pixel.
inline Grid shrunk(const Grid& grid, double pixels) {
  const double scale = std::max(std::sqrt(pixels / grid.width / grid.height),
                                1.0 / std::min(grid.width, grid.height));
  // Shrinking by a little saves little, and blurs as much as shrinking by more.
  if (!(scale < 0.85)) return grid;
  const int width = std::lround(grid.width * scale), height = std::lround(grid.height * scale);
  return {width, height, grid.scale_x * width / grid.width, grid.scale_y * height / grid.height};
}

// Calls add(source, share) for each source pixel that pixel `index` of a resized row overlaps.
template <class Add>
SW_HD void for_each_overlap(int index, int size, int out_size, Add add) {
  const int64_t begin = int64_t{index} * size, end = begin + size;
  for (int64_t source = begin / out_size; source * out_size < end; ++source) {
    const int64_t overlap =
        std::min(end, (source + 1) * out_size) - std::max(begin, source * out_size);
    add(static_cast<size_t>(source), static_cast<float>(overlap) / static_cast<float>(size));
  }
}

// A target's rows of interleaved bytes, as TargetPixel reads them.
struct Pixels {
  const uint8_t* data;
  int bytes;  // For each pixel.

  SW_HD const uint8_t* at(size_t pixel) const { return data + pixel * bytes; }
};

// Images of one size, one after another.
struct Stack {
  Pixels first;
  size_t count;
  int width, height;

  SW_HD size_t area() const { return static_cast<size_t>(width) * height; }
  SW_HD size_t nbytes() const { return count * area() * first.bytes; }
  SW_HD Pixels operator[](size_t image) const { return {first.at(image * area()), first.bytes}; }
};

}  // namespace strokewise
