// How an edge is measured within a row of pixels. T is a float for one row, or a vector for
// several.
#pragma once

#include "core/grid.hpp"

namespace strokewise {

// How far a curve may stray, in pixels, and how many slices a row has where a basis asks for them.
constexpr float kScoringTolerance = 0.3f, kPaintingTolerance = 0.04f;
constexpr float kPathTolerance = 0.015f;  // Less, since nothing makes up for a chord's lost area.
constexpr int kScoringSlices = 2, kPaintingSlices = 16;

// For a score, an edge is taken as upright within each row, from `begin` to `end`.
template <class T>
struct Crossing {
  T weight;  // Of the table's sums left of it.
  T time;    // At which to ask the edge for its x.

  SW_HD Crossing(const T& row, float begin, float end, float top, float per_half_row,
                 float coverage) {
    const T ya = clamp(row, begin, end), yb = min(row + 1.f, end);
    weight = (ya - yb) * coverage;
    time = (ya + yb - 2 * top) * per_half_row;
  }
};

// For painting, it is cut into straight pieces. A piece runs at least this far sideways.
constexpr float kLeastRun = 1e-4f;

// The area that is right of a piece and within `u` of its left end. Coverage is its difference.
template <class T>
SW_HD inline T area_within(const T& u, const T& run, const T& weight_per_run) {
  const T m = clamp(u, 0.f, run);
  return (weight_per_run * m) * (u - 0.5f * m);
}

// Moving a chord by two thirds of the bulge gives the row the curve's area.
template <class T>
SW_HD inline T chord_shift(const T& first, const T& middle, const T& last) {
  return (middle - 0.5f * (first + last)) * (2.f / 3);
}

// For a row of a curve that strays from its chord by this many square pixels.
SW_HD inline int pieces_for(float stray) {
  constexpr float kFlatness = 0.09f;  // It strays a quarter as far with twice the pieces.
  return stray < kFlatness ? 1 : stray < 4 * kFlatness ? 2 : 4;
}

}  // namespace strokewise
