#pragma once

#include "shapes/polygon.hpp"

namespace strokewise {

struct Quad : Corners<4> {
  static constexpr char kName[] = "quad";
  static constexpr char kVerbs[] = "MLLL";
  static constexpr char kKinds[] = "xyxyxyxy";

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    // Where two edges cross, the halves wind opposite ways and are drawn as two triangles.
    for (int i = 0; i < 2; ++i) {
      const Point a = corner(p, i), b = corner(p, i + 1);
      const Point c = corner(p, i + 2), d = corner(p, (i + 3) % 4);
      const float side_a = orientation(c, d, a), side_b = orientation(c, d, b);
      if (side_a * side_b < 0 && orientation(a, b, c) * orientation(a, b, d) < 0) {
        const float t = side_a / (side_a - side_b);
        const Point crossing{a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
        const Point halves[2][3] = {{crossing, b, c}, {crossing, d, a}};
        for (const auto& half : halves) {
          polygon_outline(half, orientation(half[0], half[1], half[2]), sink);
        }
        return;
      }
    }
    const Point c[] = {corner(p, 0), corner(p, 1), corner(p, 2), corner(p, 3)};
    polygon_outline(c, orientation(c[0], c[1], c[2]) + orientation(c[0], c[2], c[3]), sink);
  }

  // One that crosses itself turns each way at two of its corners.
  template <class T>
  SW_HD static T is_simple(const T* p) {
    const Polygon<T, 4> c = polygon(p);
    T left_turns = -2.f;
    for (int i = 0; i < 4; ++i)
      left_turns += below(orientation(c[i], c[(i + 1) % 4], c[(i + 2) % 4]), 0.f);
    return min(left_turns * left_turns, 1.f);
  }
};

}  // namespace strokewise
