// The built-in bases. A basis's number is its place in this list, and is never stored in a file.
#pragma once

#include "shapes/circle.hpp"
#include "shapes/ellipse.hpp"
#include "shapes/pose.hpp"
#include "shapes/quad.hpp"
#include "shapes/rectangle.hpp"
#include "shapes/rotated_ellipse.hpp"
#include "shapes/rotated_rectangle.hpp"
#include "shapes/stroke.hpp"
#include "shapes/triangle.hpp"

namespace strokewise {

template <class... Basis>
struct BasisList {
  static constexpr int kCount = sizeof...(Basis);

  // Calls `action` with an instance of the basis that has this number.
  template <class Action>
  SW_HD static void visit(int number, Action&& action) {
    int i = 0;
    (void)((i++ == number && (action(Basis{}), true)) || ...);
  }
};

using Bases = BasisList<Triangle, Quad, Rectangle, Ellipse, Circle, RotatedRectangle,
                        RotatedEllipse, Stroke, Crayon>;

template <class Basis>
constexpr int kParamCount = sizeof(Basis::kKinds) - 1;

class Family;

// A user's basis has a number past those of the list, and a family.
struct Shape {
  int basis;
  Params params;
  const Family* family = nullptr;
};

// Of a shape that has no family.
SW_HD inline Box outline_bounds(const Shape& shape) {
  Box box{};
  Bases::visit(shape.basis, [&](auto basis) { box = basis.bounds(shape.params); });
  return box;
}

template <class Action>
SW_HD void visit_basis(const Shape& shape, Action&& action) {
  if (shape.family) return action(Stamp{});
  Bases::visit(shape.basis, action);
}

}  // namespace strokewise
