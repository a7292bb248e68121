// The built-in bases. A basis's number is its place in this list, and is never stored in a file.
#pragma once

#include <algorithm>

#include "shapes/circle.hpp"
#include "shapes/ellipse.hpp"
#include "shapes/line.hpp"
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
                        RotatedEllipse, Stroke, Crayon, Line>;

template <class Basis>
constexpr int kParamCount = sizeof(Basis::kKinds) - 1;

template <class... Basis>
SW_HD constexpr int most_params(BasisList<Basis...>) {
  return std::max({kParamCount<Basis>...});
}

// Held in place, for speed, with room for the longest basis.
struct Params {
  float values[most_params(Bases{})];
  SW_HD operator float*() { return values; }
  SW_HD operator const float*() const { return values; }
};

class UserBasis;

// A command's geometry. An outline of any length is held by a UserBasis, and placed by a Pose.
struct Shape {
  int basis;  // Its place in the list, unless it is a user's.
  Params params{};
  int variant = 0;
  const UserBasis* own = nullptr;
};

// Of a shape of a built-in basis.
SW_HD inline Box outline_bounds(const Shape& shape) {
  Box box{};
  Bases::visit(shape.basis, [&](auto basis) { box = basis.bounds(shape.params); });
  return box;
}

template <class Action>
SW_HD void visit_basis(const Shape& shape, Action&& action) {
  if (shape.own) return action(Pose{});
  Bases::visit(shape.basis, action);
}

SW_HD inline int param_count(const Shape& shape) {
  int count = 0;
  visit_basis(shape, [&]<class Basis>(Basis) { count = kParamCount<Basis>; });
  return count;
}

}  // namespace strokewise
