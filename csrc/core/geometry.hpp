// Points, boxes and rotations, in the units of a drawing.
#pragma once

#include "core/scalar.hpp"

namespace strokewise {

// T is a float, or a vector for several points.
template <class T>
struct PointOf {
  T x, y;
};
using Point = PointOf<float>;

SW_HD inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
SW_HD inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
SW_HD inline Point operator*(float scale, Point a) { return {scale * a.x, scale * a.y}; }
SW_HD inline bool operator==(Point a, Point b) { return a.x == b.x && a.y == b.y; }
SW_HD inline float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
SW_HD inline float cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
SW_HD inline float length(Point a) { return sqrt(dot(a, a)); }
SW_HD inline Point unit(Point a) { return (1 / max(length(a), 1e-12f)) * a; }
// A quarter turn, anticlockwise on a screen: out of a contour that runs clockwise.
SW_HD inline Point outward(Point heading) { return {heading.y, -heading.x}; }

struct Box {
  float x0, y0, x1, y1;

  SW_HD void include(Point p) { *this = {min(x0, p.x), min(y0, p.y), max(x1, p.x), max(y1, p.y)}; }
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

// The cosines and sines of an angle, or a vector of them, to four decimals.
template <class T>
SW_HD PointOf<T> direction(const T& degrees) {
  const T turns = degrees * (1.f / 360), a = (turns - truncate(turns)) * (kPi / 2), s = a * a;
  // The series converge quickly for a quarter of the angle, which is then doubled twice.
  PointOf<T> d{1.f, 1.f};
  for (int n = 10; n > 0; n -= 2)
    d = {1.f - d.x * s * (1.f / (n * (n - 1))), 1.f - d.y * s * (1.f / (n * (n + 1)))};
  d.y = d.y * a;
  for (int twice = 0; twice < 2; ++twice) d = {d.x * d.x - d.y * d.y, 2.f * d.x * d.y};
  return d;
}

}  // namespace strokewise
