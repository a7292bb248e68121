// Circles and ellipses, where a whole contour is one.
#pragma once

#include "trace/spline.hpp"

namespace strokewise::tracing {

struct Oval {
  Point centre;
  float rx, ry, degrees;

  // About how far outside it a point is.
  float distance(Point p) const;
  Point at(float turn_degrees) const;
  std::vector<Segment> contour(bool is_clockwise) const;
};

// The simplest that follows the spline's visible samples about as well as the spline does.
std::optional<Oval> find_oval(const Spline& spline, const Prices& prices);

}  // namespace strokewise::tracing
