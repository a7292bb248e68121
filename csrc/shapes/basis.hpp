// What every built-in basis is made of. Its functions take its parameters, `p`. It is a struct
// with:
//
//   kName      its name in drawings
//   kKinds     each parameter's unit: x, y, r (a length), w (a length that is a fixed share of the
//              window) or a (an angle in degrees)
//   kVersion   optional: the first version of the drawing format that has it, if that is not 1
//   outline    the ends of its spans, as calls of sink.edge(top, bottom, coverage, x_at). On each
//              row between top and bottom, coverage is added to everything right of x_at(t), where
//              t runs from 0 at the top to 1 at the bottom. x_at takes a float or a vector.
//              A curve may stray by sink.tolerance(). sink.for_each_slice(top, bottom, action)
//              offers thin slices to a basis that has to find its spans one row at a time.
//              If a sink has kClamps, it holds coverage to 1, so an outline may overlap itself.
//   polygon    the corners of a polygon that is close to it, with its area. Polishing scores that,
//              for a vector of shapes at once, so `p` holds vectors.
//   is_simple  optional: 0 for those of them whose polygon crosses itself, and otherwise 1
//   bounds     a box around it
//   extent     its greatest length
//   sample     a random shape that about fills a Frame
//   kMoves     how many ways polishing can change it
//   move       one such change, by a signed fraction of its size
//   settle     optional: turns a proposal into a nearby shape that is quicker to score
//   normalise  optional: of the parameters that draw one shape, picks those that are saved
//   kVerbs     its path, for every writer: bases/descriptor.py lists the verbs
//   path       optional: the numbers that the verbs take, where those are not its parameters
//   kForm      how a controller proposes it: as "corners", a "disc", a "turned" box, or a "spine"
//              of two or three points and a width
#pragma once

#include <array>

#include "core/geometry.hpp"
#include "core/random.hpp"

namespace strokewise {

// A `w` parameter, as a share of half a window: one and a quarter cells.
constexpr float kFixedWidth = 1.25f / 8;

template <class T, int kCorners>
using Polygon = std::array<PointOf<T>, kCorners>;

// Where a random shape goes.
struct Frame {
  Point centre;
  float longer, shorter;  // Radii.
  float heading;          // From 0 to 1, over the directions that the basis can tell apart.
};

// From 0 up to `period`.
SW_HD inline double wrapped(double degrees, double period) {
  const double rest = std::fmod(degrees, period);
  return rest < 0 ? rest + period : rest;
}

// Wraps the x_at of an edge that is not straight.
template <class XAt>
struct Curved : XAt {};
template <class XAt>
Curved(XAt) -> Curved<XAt>;
template <class XAt>
constexpr bool kIsCurved = false;
template <class XAt>
constexpr bool kIsCurved<Curved<XAt>> = true;

}  // namespace strokewise
