#pragma once

#include "shapes/frames.hpp"

namespace strokewise {

struct Ellipse : Upright {
  static constexpr char kName[] = "ellipse";
  static constexpr char kVerbs[] = "E";

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    ellipse_outline({(p[0] + p[2]) / 2, (p[1] + p[3]) / 2}, std::abs(p[2] - p[0]) / 2,
                    std::abs(p[3] - p[1]) / 2, 0, sink);
  }

  template <class T>
  SW_HD static auto polygon(const T* p) {
    const T x = 0.5f * (p[2] - p[0]), y = 0.5f * (p[3] - p[1]);
    return ellipse_polygon<T>({p[0] + x, p[1] + y}, {x, 0.f}, {0.f, y});
  }

  static float extent(const float* p) { return max(std::abs(p[2] - p[0]), std::abs(p[3] - p[1])); }

  static std::array<double, 4> path(const double* p) {
    return {(p[0] + p[2]) / 2, (p[1] + p[3]) / 2, std::abs(p[2] - p[0]) / 2,
            std::abs(p[3] - p[1]) / 2};
  }
};

}  // namespace strokewise
