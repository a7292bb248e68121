// Antialiasing. Each edge adds to the pixels that it passes through the exact area that lies to its
// right, as a difference from the pixel before. A running sum along a row then gives coverage.
//
// That is done for the eight rows of a strip at once. Eight columns of a strip are a square.
#pragma once

#include "raster/edge_rules.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

class Edges {
 public:
  static constexpr int kSquareBlocks = kLanes / kBlockColumns;

  struct Strip {
    int first, end;  // The blocks between which it has edges.
    uint64_t marks;  // A bit for each square that has any, in an area of up to 64 squares across.
  };

  // `area` starts at the start of a block and of a strip, which are counted from its corner. Every
  // block that has an edge must be taken before the next call.
  void trace(const Shape& shape, const Grid& grid, const Rect& area);
  // Chords in pixels, whose coverage is their winding number: positive where they run clockwise.
  void trace(std::span<const Chord> chords, const Rect& area);

  const Buffer<Strip>& strips() const { return strips_; }

  // Calls action(number from 0, coverage) for some blocks. `running` is the sum so far in the
  // strip.
  template <bool kIsWinding = false, class Action>
  void take(int strip, int first, int count, Wide& running, Action action) {
    Wide* const differences = &differences_[strip * stride_ + first];
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
      const Wide sum = accumulate(running, std::exchange(differences[i], 0.f));
      action(i, kIsWinding ? sum : clamp(sum, 0.f, 1.f));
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
  // Edges are cut up first and added afterwards. A loop whose length is known at its start costs
  // far less than one that waits for a square root.
  struct Segments {
    F8 left, run, slope;
    int strip, first, end;
  };

  void begin(const Grid& grid, const Rect& area);
  void trace_path(const Path& path);
  void trace_variant(const Variant& variant, const float* params);
  template <class View>
  void sample(const View& view, const Box& bounds);
  void mark(int strip, int first, int end);
  void add_noted();
  void note_segments(int strip, const F8& xa, const F8& xb, const F8& weights, float left,
                     float right);

  Grid grid_{};
  Rect area_{};
  size_t stride_ = 0;  // The blocks of a strip, in whole squares.
  Segments segments_[64];
  size_t noted_ = 0;
  Buffer<Strip> strips_;
  Buffer<Wide> differences_;  // Zero where there is no edge.
};

}  // namespace strokewise
