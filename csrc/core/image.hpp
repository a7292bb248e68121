// Images as strips of eight rows. A column of a strip is an F8, so a sum along eight rows at once
// is one addition. A block is as many columns as a Wide holds, with a vector for each channel.
#pragma once

#include "core/buffer.hpp"
#include "core/grid.hpp"
#include "core/simd_memory.hpp"

namespace strokewise {

using Block = Channels<Wide>;
using Scene = SceneOf<Wide>;

constexpr int kStripRows = kLanes, kBlockColumns = kWideHalves;

inline int blocks_for(int columns) { return (columns + kBlockColumns - 1) / kBlockColumns; }
inline int strips_for(int rows) { return (rows + kStripRows - 1) / kStripRows; }
inline int blocks_across(const Grid& grid) { return blocks_for(grid.width); }
inline size_t block_count(const Grid& grid) {
  return static_cast<size_t>(blocks_across(grid)) * strips_for(grid.height);
}

// The column and the row of each pixel of a block.
inline Wide columns_of(int block) { return half_numbers() + block * kBlockColumns; }
inline Wide rows_of(int strip) { return repeated(F8::iota()) + strip * kStripRows; }

// Calls action(its place, 1 for the lanes that lie in the image) for each block of a strip.
template <class Action>
void for_each_block(const Grid& grid, int strip, Action action) {
  const Wide rows = below(rows_of(strip), grid.height);
  const int last = blocks_across(grid) - 1;
  size_t at = static_cast<size_t>(strip) * (last + 1);
  for (int block = 0; block < last; ++block) action(at++, rows);
  action(at, rows * below(columns_of(last), grid.width));
}
template <class Action>
void for_each_block(const Grid& grid, Action action) {
  for (int strip = 0; strip < strips_for(grid.height); ++strip) for_each_block(grid, strip, action);
}

// Lanes past the image's edges are zero.
struct TargetBlocks {
  TargetBlocks(Pixels pixels, const Grid& grid, bool transparent);

  // Of the pixels that show, those whose alpha is partial and smooth. Zero where they are few.
  float soft_share = 0;
  Buffer<Block> colors;
  Buffer<Wide> transmittance;  // Empty unless it is fitted as transparent.
  Buffer<Wide> importance;     // Empty for plain RGB.
};

// Shrinks by exact area averaging.
void shrink(Pixels pixels, int width, int height, uint8_t* out, int out_width, int out_height);

// The sum of pixel_error() over `count` pixels. If `weighted`, each counts by its weight, in
// 255ths.
uint64_t squared_error(const uint8_t* rgba, Pixels target, size_t count, bool weighted);

}  // namespace strokewise
