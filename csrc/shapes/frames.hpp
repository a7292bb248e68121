// The two ways in which rectangles and ellipses are placed, and the outline of any ellipse.
#pragma once

#include "shapes/basis.hpp"

namespace strokewise {

// Parameters x0, y0, x1, y1: opposite corners of the bounding box.
struct Upright {
  static constexpr char kKinds[] = "xyxy";
  static constexpr char kForm[] = "corners";
  static constexpr int kMoves = 4;

  SW_HD static Box bounds(const float* p) {
    return {min(p[0], p[2]), min(p[1], p[3]), max(p[0], p[2]), max(p[1], p[3])};
  }
  SW_HD static void move(float* p, int side, float amount) {
    p[side] += amount * (p[side] - p[side ^ 2]);
  }
  static std::array<float, 4> sample(const Frame& f, Random&) {
    const Point r = f.heading < 0.5f ? Point{f.longer, f.shorter} : Point{f.shorter, f.longer};
    return {f.centre.x - r.x, f.centre.y - r.y, f.centre.x + r.x, f.centre.y + r.y};
  }
  SW_HD static void normalise(double* p) {
    if (p[2] < p[0]) std::swap(p[0], p[2]);
    if (p[3] < p[1]) std::swap(p[1], p[3]);
  }
};

// Parameters cx, cy, rx, ry, degrees.
struct Rotated {
  static constexpr char kKinds[] = "xyrra";
  static constexpr char kForm[] = "turned";
  static constexpr int kMoves = 6;

  static std::array<float, 5> sample(const Frame& f, Random&) {
    return {f.centre.x, f.centre.y, f.longer, f.shorter, 180 * f.heading};
  }
  SW_HD static void normalise(double* p) { p[4] = wrapped(p[4], 180); }

  // Moves 0 to 3 shift one side. Moves 4 and 5 swing the shape about one end of its long axis.
  SW_HD static void move(float* p, int move, float amount) {
    const Turn turn(p[4]);
    const Point axes[] = {{turn.cos, turn.sin}, {-turn.sin, turn.cos}};
    const float end = move % 2 ? 1.f : -1.f;
    int axis = move / 2;
    float shift;
    if (move < 4) {
      shift = end * amount * p[2 + axis];
      p[2 + axis] *= 1 + amount;
    } else {
      axis = p[2] > p[3];
      shift = end * amount * p[2 + axis];
      p[4] += amount * (180 / kPi) * p[2 + axis] / max(p[3 - axis], 1e-6f);
    }
    p[0] += shift * axes[axis].x;
    p[1] += shift * axes[axis].y;
  }
};

// An ellipse as a sheared upright one: `lean` is how far right of the centre its lowest point is.
template <class Sink>
SW_HD void ellipse_outline(Point centre, float half_width, float half_height, float lean,
                           Sink& sink) {
  for (float side = -1; side <= 1; side += 2) {
    const float reach = 2 * side * half_width;
    sink.edge(centre.y - half_height, centre.y + half_height, -side, Curved{[=](auto t) {
                return (centre.x - lean) + t * (2 * lean) + reach * sqrt(max(t - t * t, 0.f));
              }});
  }
}

// For the ellipse that has the half axes u and v.
template <class T>
SW_HD Polygon<T, 12> ellipse_polygon(const PointOf<T>& centre, const PointOf<T>& u,
                                     const PointOf<T>& v) {
  // The cosines of 15, 45 and 75 degrees, scaled so that the polygon has the ellipse's area.
  constexpr float kCos[] = {0.98846f, 0.72360f, 0.26486f, -0.26486f, -0.72360f, -0.98846f};
  Polygon<T, 12> corners;
  for (int i = 0; i < 6; ++i) {
    const float cos = kCos[i], sin = kCos[i < 3 ? 2 - i : i - 3];
    const T x = cos * u.x + sin * v.x, y = cos * u.y + sin * v.y;
    corners[i] = {centre.x + x, centre.y + y};
    corners[i + 6] = {centre.x - x, centre.y - y};
  }
  return corners;
}

}  // namespace strokewise
