// Antialiasing. Each edge adds to the pixels that it passes through the exact area that lies to its
// right, as a difference from the pixel before. A running sum along a row then gives coverage.
//
// A vector here is a column of eight rows, called a strip, so eight rows are done at once and the
// running sum is one addition. Eight columns of a strip are a square.
#pragma once

#include <vector>

#include "raster/edge_rules.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

class Edges {
 public:
  struct Strip {
    F8 left, right;  // For each row, the columns between which it has edges.
    int first, end;  // The squares between which any row has.
  };

  // `area` starts at the start of a block. Strips and squares are counted from its corner. Every
  // square that this marks must be taken before the next call.
  void trace(const Shape& shape, const Grid& grid, const Rect& area);

  const std::vector<Strip>& strips() const { return strips_; }
  bool marked(int strip, int square) const { return marks_[strip * squares_ + square]; }

  // Calls action(column, coverage) for a marked square. `running` is the sum so far in its strip.
  template <class Action>
  void take(int strip, int square, F8& running, Action action) {
    const size_t at = static_cast<size_t>(strip) * squares_ + square;
    marks_[at] = false;
    F8* const differences = &differences_[at * kLanes];
#pragma GCC unroll 8
    for (int column = 0; column < kLanes; ++column) {
      running += differences[column];
      differences[column] = 0.f;
      action(column, clamp(running, 0.f, 1.f));
    }
  }

  // The sink for an outline.
  static constexpr bool kClamps = true;
  template <class XAt>
  void edge(float top, float bottom, float coverage, XAt x_at);
  float tolerance() const { return kPaintingTolerance / max(grid_.scale_x, grid_.scale_y); }
  template <class Action>
  void for_each_slice(float top, float bottom, Action action) const {
    grid_.for_each_slice(area_, kPaintingSlices, top, bottom, action);
  }

 private:
  void trace_variant(const Variant& variant, const float* params);
  void add_segments(int strip, const F8& xa, const F8& xb, const F8& weights);

  Grid grid_{};
  Rect area_{};
  size_t squares_ = 0;  // In a strip.
  std::vector<Strip> strips_;
  std::vector<F8> differences_;  // Zero where not marked.
  std::vector<int16_t> marks_;   // Not bytes, a store to which could alias anything.
};

}  // namespace strokewise
