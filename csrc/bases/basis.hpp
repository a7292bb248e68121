// What every basis is made of. A basis is a struct with:
//
//   kName      its name in drawings
//   kKinds     a letter for each parameter: x, y, r (a length) or a (an angle in degrees)
//   outline    the ends of its spans, as calls of sink.edge(top, bottom, coverage, x_at). On each
//              row between top and bottom, coverage is added to everything right of x_at(t), where
//              t runs from 0 at the top to 1 at the bottom. x_at takes a float or a vector.
//   bounds     a box around it
//   kMoves     how many ways polishing can change it
//   move       one such change, by a signed fraction of its size
#pragma once

#include "../scalar.hpp"

namespace strokewise {

constexpr int kMaxParams = 8;

struct Params {
  float values[kMaxParams];
  SW_HD float& operator[](int i) { return values[i]; }
  SW_HD float operator[](int i) const { return values[i]; }
};

struct Point {
  float x, y;
};

struct Box {
  float x0, y0, x1, y1;
};

// A rotation by an angle in degrees, clockwise on a screen.
struct Turn {
  float cos, sin;
  SW_HD explicit Turn(float degrees)
      : cos(std::cos(degrees * (kPi / 180))), sin(std::sin(degrees * (kPi / 180))) {}
};

}  // namespace strokewise
