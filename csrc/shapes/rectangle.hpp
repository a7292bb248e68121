#pragma once

#include "shapes/frames.hpp"

namespace strokewise {

struct Rectangle : Upright {
  static constexpr char kName[] = "rectangle";
  static constexpr char kVerbs[] = "MHVH";

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    const Box box = bounds(p);
    sink.edge(box.y0, box.y1, 1.f, [=](auto) { return box.x0; });
    sink.edge(box.y0, box.y1, -1.f, [=](auto) { return box.x1; });
  }

  template <class T>
  SW_HD static Polygon<T, 4> polygon(const T* p) {
    return {{{p[0], p[1]}, {p[2], p[1]}, {p[2], p[3]}, {p[0], p[3]}}};
  }

  static float extent(const float* p) { return length({p[2] - p[0], p[3] - p[1]}); }

  static std::array<double, 5> path(const double* p) { return {p[0], p[1], p[2], p[3], p[0]}; }
};

}  // namespace strokewise
