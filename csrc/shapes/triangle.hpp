#pragma once

#include "shapes/polygon.hpp"

namespace strokewise {

struct Triangle : Corners<3> {
  static constexpr char kName[] = "triangle";
  static constexpr char kVerbs[] = "MLL";
  static constexpr char kKinds[] = "xyxyxy";

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    const Point corners[] = {corner(p, 0), corner(p, 1), corner(p, 2)};
    polygon_outline(corners, orientation(corners[0], corners[1], corners[2]), sink);
  }
};

}  // namespace strokewise
