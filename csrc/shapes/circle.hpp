#pragma once

#include "shapes/frames.hpp"

namespace strokewise {

struct Circle {
  static constexpr char kName[] = "circle";
  static constexpr char kVerbs[] = "O";
  static constexpr char kForm[] = "disc";
  static constexpr char kKinds[] = "xyr";
  static constexpr int kMoves = 4;

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    ellipse_outline({p[0], p[1]}, p[2], p[2], 0, sink);
  }

  template <class T>
  SW_HD static auto polygon(const T* p) {
    return ellipse_polygon<T>({p[0], p[1]}, {p[2], 0.f}, {0.f, p[2]});
  }

  SW_HD static Box bounds(const float* p) {
    return {p[0] - p[2], p[1] - p[2], p[0] + p[2], p[1] + p[2]};
  }
  static float extent(const float* p) { return 2 * p[2]; }

  static std::array<float, 3> sample(const Frame& f, Random&) {
    return {f.centre.x, f.centre.y, f.longer};
  }

  // It grows towards one side while the opposite side stays.
  SW_HD static void move(float* p, int side, float amount) {
    p[side % 2] += (side < 2 ? amount : -amount) * p[2];
    p[2] *= 1 + amount;
  }
};

}  // namespace strokewise
