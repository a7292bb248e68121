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
    polygon_outline(corners<float>(p, {turn.cos, turn.sin}), 1, sink);
  }

  template <class T>
  SW_HD static Polygon<T, 4> polygon(const T* p) {
    return corners(p, direction(p[4]));
  }

  SW_HD static Box bounds(const float* p) {
    const Turn turn(p[4]);
    const float x = std::abs(p[2] * turn.cos) + std::abs(p[3] * turn.sin);
    const float y = std::abs(p[2] * turn.sin) + std::abs(p[3] * turn.cos);
    return {p[0] - x, p[1] - y, p[0] + x, p[1] + y};
  }
  static float extent(const float* p) { return 2 * length({p[2], p[3]}); }

 private:
  template <class T>
  SW_HD static Polygon<T, 4> corners(const T* p, const PointOf<T>& along) {
    const PointOf<T> u{p[2] * along.x, p[2] * along.y}, v{0.f - p[3] * along.y, p[3] * along.x};
    return {{{p[0] - u.x - v.x, p[1] - u.y - v.y},
             {p[0] + u.x - v.x, p[1] + u.y - v.y},
             {p[0] + u.x + v.x, p[1] + u.y + v.y},
             {p[0] - u.x + v.x, p[1] - u.y + v.y}}};
  }
};

}  // namespace strokewise
