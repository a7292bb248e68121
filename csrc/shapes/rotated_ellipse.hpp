#pragma once

#include "shapes/frames.hpp"

namespace strokewise {

struct RotatedEllipse : Rotated {
  static constexpr char kName[] = "rotated-ellipse";
  static constexpr char kVerbs[] = "ER";

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    const Turn turn(p[4]);
    const float half_height = length(p[2] * turn.sin, p[3] * turn.cos);
    if (!(half_height > 0)) return;
    const float lean = (p[2] * p[2] - p[3] * p[3]) * turn.sin * turn.cos / half_height;
    ellipse_outline({p[0], p[1]}, p[2] * p[3] / half_height, half_height, lean, sink);
  }

  template <class T>
  SW_HD static auto polygon(const T* p) {
    const auto [cos, sin] = direction(p[4]);
    return ellipse_polygon<T>({p[0], p[1]}, {p[2] * cos, p[2] * sin},
                              {0.f - p[3] * sin, p[3] * cos});
  }

  SW_HD static Box bounds(const float* p) {
    const Turn turn(p[4]);
    const float x = length(p[2] * turn.cos, p[3] * turn.sin);
    const float y = length(p[2] * turn.sin, p[3] * turn.cos);
    return {p[0] - x, p[1] - y, p[0] + x, p[1] + y};
  }
  static float extent(const float* p) { return 2 * max(p[2], p[3]); }

 private:
  SW_HD static float length(float a, float b) { return sqrt(a * a + b * b); }
};

}  // namespace strokewise
