// Points, boxes and rotations, in the units of a drawing.
#pragma once

#include "core/scalar.hpp"

namespace strokewise {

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
