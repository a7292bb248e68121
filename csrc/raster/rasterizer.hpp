// Turns a shape into antialiased coverage, in the blocks that fitting works on.
#pragma once

#include "raster/edges.hpp"

namespace strokewise {

// The blocks that a shape touches, in reading order.
struct Coverage {
  struct Run {  // Adjacent blocks of one strip.
    int strip, first, end;
  };
  Buffer<Run> runs;
  Buffer<Wide> values;
  int across = 0;  // The image's blocks.
  // Of a path's gradient, where it has one: the share of `change` in each block's colour.
  Buffer<Wide> ramp;
  Channels<float> change;

  // `top` is the row from which the runs are counted.
  void set_shade(const Shade* shade, const Grid& grid, int top);
  // Calls action(place in `values`, place in the image, channel, what the gradient adds to it).
  template <class Action>
  void for_each_shade(Action action) const {
    if (ramp.empty()) return;
    for_each_block([&](size_t i, size_t at) {
      for (int c = 0; c < kChannels; ++c) action(i, at, c, ramp[i] * change[c]);
    });
  }

  // Calls action(place in `values`, place in the image).
  template <class Action>
  void for_each_block(Action action) const {
    size_t i = 0;
    for (const Run& run : runs) {
      const size_t origin = static_cast<size_t>(run.strip) * across, end = origin + run.end;
      for (size_t at = origin + run.first; at < end; ++at) action(i++, at);
    }
  }

  // Calls action(place in `values`, the other's value) for the blocks that both have.
  template <class Action>
  void for_each_shared_block(const Coverage& other, Action action) const {
    size_t i = 0;
    const Wide* theirs = other.values.data();
    auto run = other.runs.begin();
    for (const Run& own : runs) {
      for (; run != other.runs.end() && run->strip < own.strip; ++run)
        theirs += run->end - run->first;
      if (run == other.runs.end()) return;
      const int end = run->strip == own.strip ? std::min(own.end, run->end) : 0;
      for (int block = std::max(own.first, run->first); block < end; ++block)
        action(i + (block - own.first), theirs[block - run->first]);
      i += own.end - own.first;
    }
  }

  // Calls action(x, coverage) for the columns of a run, whose values start at `values`.
  template <class Action>
  static const Wide* for_each_column(const Run& run, const Wide* values, Action action) {
    for (int block = run.first; block < run.end; ++block, ++values) {
      for (int k = 0; k < kBlockColumns; ++k) action(block * kBlockColumns + k, half(*values, k));
    }
    return values;
  }
};

class Rasterizer {
 public:
  // Covers rows `top` to `bottom` only, and counts them from `top`, which is the start of a strip.
  void cover(const Shape& shape, const Grid& grid, int top, int bottom, Coverage& out);
  void cover(const Shape& shape, const Grid& grid, Coverage& out) {
    cover(shape, grid, 0, grid.height, out);
  }

  // The winding numbers of chords that are in pixels and within `box`.
  void wind(std::span<const Chord> chords, const Box& box, const Grid& grid, int top, int bottom,
            Coverage& out);

 private:
  template <bool kIsWinding, class Trace>
  void gather(Rect area, const Grid& grid, int top, int bottom, Coverage& out, Trace trace);

  Edges edges_;
};

// Writes a plane of floats for each shape.
void draw_masks(std::span<const Shape> shapes, const Grid& grid, float* out);

// After the flat colour has been painted.
inline void paint_shade(Block* canvas, const Coverage& coverage, float alpha) {
  coverage.for_each_shade([&](size_t i, size_t at, int c, const Wide& added) {
    canvas[at][c] += coverage.values[i] * alpha * added;
  });
}

inline void paint_coverage(Block* canvas, const Coverage& coverage, const Paint paint,
                           Blend blend) {
  const Wide* values = coverage.values.data();
  if (blend == Blend::kAdd) {
    coverage.for_each_block([&](size_t i, size_t at) { paint_add(canvas[at], values[i], paint); });
  } else {
    coverage.for_each_block([&](size_t i, size_t at) { paint_over(canvas[at], values[i], paint); });
  }
  paint_shade(canvas, coverage, paint.alpha);
}

inline void paint_ink(Block* canvas, const Coverage& coverage, const Paint paint) {
  coverage.for_each_block([&](size_t i, size_t at) {
    for (int c = 0; c < kChannels; ++c)
      canvas[at][c] -=
          coverage.values[i] * (paint.alpha * (kHalf - paint.color[c])) * (canvas[at][c] + kHalf);
  });
}

inline void paint_transmittance(Wide* transmittance, const Coverage& coverage, const Paint paint) {
  coverage.for_each_block([&](size_t i, size_t at) {
    transmittance[at] = let_through(transmittance[at], coverage.values[i], paint);
  });
}

}  // namespace strokewise
