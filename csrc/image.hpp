// Images as rows of blocks: a block is eight pixels side by side, with a vector for each channel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "bases/basis.hpp"
#include "simd.hpp"
#include "solve.hpp"

namespace strokewise {

struct Block {
  F8 channel[kChannels];
  F8& operator[](int c) { return channel[c]; }
  const F8& operator[](int c) const { return channel[c]; }
};

inline F8 dot(const Block& a, const Block& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

struct Rect {
  int x0, y0, x1, y1;
  int width() const { return x1 - x0; }
  int height() const { return y1 - y0; }
  bool empty() const { return x0 >= x1 || y0 >= y1; }
};

// A raster, and how a drawing's coordinates map onto it.
struct Grid {
  int width, height;
  float scale_x, scale_y;  // Pixels of the raster for each unit of the drawing.

  int blocks_across() const { return (width + kLanes - 1) / kLanes; }
  size_t block_count() const { return static_cast<size_t>(blocks_across()) * height; }
  Rect whole() const { return {0, 0, width, height}; }

  // Calls action(from, to) for `per_row` slices of each row of `area` between top and bottom.
  template <class Action>
  void for_each_slice(const Rect& area, int per_row, float top, float bottom, Action action) const {
    const float scale = scale_y * per_row;
    const int first = static_cast<int>(clamp(top * scale, area.y0 * per_row, area.y1 * per_row));
    const int end = static_cast<int>(clamp(bottom * scale + 1, first, area.y1 * per_row));
    for (int i = first; i < end; ++i) action(max(i / scale, top), min((i + 1) / scale, bottom));
  }

  // The pixels that `box` touches, with a margin in pixels, from the start of a block.
  Rect pixels(const Box& box, float margin_x = 0, float margin_y = 0) const {
    const auto within = [](float v, int end) { return static_cast<int>(clamp(v, 0, end)); };
    return {within(box.x0 * scale_x - margin_x, width) / kLanes * kLanes,
            within(box.y0 * scale_y - margin_y, height),
            within(box.x1 * scale_x + margin_x + 1, width),
            within(box.y1 * scale_y + margin_y + 1, height)};
  }
};

inline float from_byte(float level) { return level * (1.f / 255) - kHalf; }
inline float to_level(float value) { return (value + kHalf) * 255; }

// Blocks of interleaved RGB bytes. Lanes past the right edge are zero.
std::vector<Block> to_blocks(const uint8_t* rgb, const Grid& grid);

// Shrinks interleaved RGB bytes by exact area averaging.
void shrink(const uint8_t* rgb, int width, int height, uint8_t* out, int out_width, int out_height);

// The sum of the squared differences of the colours of `count` pixels.
uint64_t squared_error(const uint8_t* rgba, const uint8_t* rgb, size_t count);

}  // namespace strokewise
