// What every basis is made of. A basis is a struct with:
//
//   kName      its name in drawings
//   kKinds     a letter for each parameter: x, y, r (a length), w (a length that is a fixed share
//              of the window) or a (an angle in degrees)
//   outline    the ends of its spans, as calls of sink.edge(top, bottom, coverage, x_at). On each
//              row between top and bottom, coverage is added to everything right of x_at(t), where
//              t runs from 0 at the top to 1 at the bottom. x_at takes a float or a vector.
//              A curve may stray by sink.tolerance(). sink.for_each_slice(top, bottom, action)
//              offers thin slices to a basis that has to find its spans one row at a time.
//              If a sink has kClamps, it holds coverage to 1, so an outline may overlap itself.
//   bounds     a box around it
//   kMoves     how many ways polishing can change it
//   move       one such change, by a signed fraction of its size
//   settle     optional: turns a proposal into a nearby shape that is quicker to score
#pragma once

#include "core/scalar.hpp"

namespace strokewise {

constexpr int kMaxParams = 8;

// A `w` parameter, as a share of half a window: one and a quarter cells.
constexpr float kFixedWidth = 1.25f / 8;

struct Params {
  float values[kMaxParams];
  SW_HD float& operator[](int i) { return values[i]; }
  SW_HD float operator[](int i) const { return values[i]; }
};

// Wraps the x_at of an edge that is not straight.
template <class XAt>
struct Curved : XAt {};
template <class XAt>
Curved(XAt) -> Curved<XAt>;
template <class XAt>
constexpr bool kIsCurved = false;
template <class XAt>
constexpr bool kIsCurved<Curved<XAt>> = true;

struct Point {
  float x, y;
};

struct Box {
  float x0, y0, x1, y1;

  SW_HD bool holds(const Box& b) const {
    return b.x0 >= x0 && b.y0 >= y0 && b.x1 <= x1 && b.y1 <= y1;
  }
  SW_HD bool holds(Point p) const { return holds(Box{p.x, p.y, p.x, p.y}); }
  SW_HD bool holds_centre_of(const Box& b) const {
    const float x = (b.x0 + b.x1) / 2, y = (b.y0 + b.y1) / 2;
    return x >= x0 && y >= y0 && x < x1 && y < y1;
  }
};

// A rotation by an angle in degrees, clockwise on a screen.
struct Turn {
  float cos, sin;
  SW_HD explicit Turn(float degrees)
      : cos(std::cos(degrees * (kPi / 180))), sin(std::sin(degrees * (kPi / 180))) {}
};

}  // namespace strokewise
