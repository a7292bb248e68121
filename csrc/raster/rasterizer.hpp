// Turns a shape into antialiased coverage, in the blocks that fitting works on.
#pragma once

#include <vector>

#include "raster/edges.hpp"

namespace strokewise {

// The blocks that a shape touches, in reading order.
struct Coverage {
  struct Run {             // Adjacent blocks of one row.
    int row, left, right;  // The pixels that the shape touches.
    int first() const { return left / kLanes; }
    int end() const { return (right + kLanes - 1) / kLanes; }
  };
  std::vector<Run> runs;
  std::vector<F8> values;

  // Calls action(place in `values`, place in an image that is `blocks_across` wide).
  template <class Action>
  void for_each_block(int blocks_across, Action action) const {
    size_t i = 0;
    for (const Run& run : runs) {
      const size_t row = static_cast<size_t>(run.row) * blocks_across;
      for (int block = run.first(), end = run.end(); block < end; ++block) action(i++, row + block);
    }
  }
};

class Rasterizer {
 public:
  // Covers rows `top` to `bottom` only, and counts them from `top`.
  void cover(const Shape& shape, const Grid& grid, int top, int bottom, Coverage& out);
  void cover(const Shape& shape, const Grid& grid, Coverage& out) {
    cover(shape, grid, 0, grid.height, out);
  }

 private:
  struct Square {
    F8 blocks[kLanes];
  };
  Edges edges_;
  std::vector<Square> squares_;
};

// Writes a plane of floats for each shape.
void draw_masks(std::span<const Shape> shapes, const Grid& grid, float* out);

inline void paint_coverage(Block* canvas, int blocks_across, const Coverage& coverage,
                           const Paint paint, Blend blend) {
  const F8* values = coverage.values.data();
  if (blend == Blend::kAdd) {
    coverage.for_each_block(blocks_across,
                            [&](size_t i, size_t at) { paint_add(canvas[at], values[i], paint); });
  } else {
    coverage.for_each_block(blocks_across,
                            [&](size_t i, size_t at) { paint_over(canvas[at], values[i], paint); });
  }
}

inline void paint_transmittance(F8* transmittance, int blocks_across, const Coverage& coverage,
                                const Paint paint) {
  coverage.for_each_block(blocks_across, [&](size_t i, size_t at) {
    transmittance[at] = let_through(transmittance[at], coverage.values[i], paint);
  });
}

}  // namespace strokewise
