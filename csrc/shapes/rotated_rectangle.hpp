#pragma once

#include "shapes/frames.hpp"
#include "shapes/polygon.hpp"

namespace strokewise {

struct RotatedRectangle : Rotated {
  static constexpr char kName[] = "rotated-rectangle";
  static constexpr char kVerbs[] = "BR";

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    const Turn turn(p[4]);
    const Point u{p[2] * turn.cos, p[2] * turn.sin}, v{-p[3] * turn.sin, p[3] * turn.cos};
    const Point corners[] = {{p[0] - u.x - v.x, p[1] - u.y - v.y},
                             {p[0] + u.x - v.x, p[1] + u.y - v.y},
                             {p[0] + u.x + v.x, p[1] + u.y + v.y},
                             {p[0] - u.x + v.x, p[1] - u.y + v.y}};
    polygon_outline(corners, 1, sink);
  }

  SW_HD static Box bounds(const float* p) {
    const Turn turn(p[4]);
    const float x = std::abs(p[2] * turn.cos) + std::abs(p[3] * turn.sin);
    const float y = std::abs(p[2] * turn.sin) + std::abs(p[3] * turn.cos);
    return {p[0] - x, p[1] - y, p[0] + x, p[1] + y};
  }
};

}  // namespace strokewise
