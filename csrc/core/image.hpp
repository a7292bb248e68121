// Images as rows of blocks: a block is eight pixels side by side, with a vector for each channel.
#pragma once

#include <vector>

#include "core/grid.hpp"
#include "core/simd.hpp"

namespace strokewise {

using Block = Channels<F8>;
using Scene = SceneOf<F8>;

// Lanes past the right edge are zero.
struct TargetBlocks {
  TargetBlocks(Pixels pixels, const Grid& grid, bool transparent);

  // Of the pixels that show, those whose alpha is partial and smooth. Zero where they are few.
  float soft_share = 0;
  std::vector<Block> colors;
  std::vector<F8> transmittance;  // Empty unless it is fitted as transparent.
  std::vector<F8> importance;     // Empty for plain RGB.
};

// 1 for the lanes of a block that lie in the image, given its place in a row.
inline F8 inside(const Grid& grid, int block) {
  return clamp((grid.width - block * kLanes) - F8::iota(), 0.f, 1.f);
}

// Shrinks by exact area averaging.
void shrink(Pixels pixels, int width, int height, uint8_t* out, int out_width, int out_height);

// The sum of pixel_error() over `count` pixels. If `weighted`, each counts by its weight, in
// 255ths.
uint64_t squared_error(const uint8_t* rgba, Pixels target, size_t count, bool weighted);

}  // namespace strokewise
