// The range in which the greatest length of every shape stays.
#pragma once

#include <span>

#include "shapes/basis.hpp"

namespace strokewise {

struct Extent {
  float least = 0, most = INFINITY;

  bool is_free() const { return least == 0 && most == INFINITY; }
  bool holds(float length) const { return length >= least && length <= most; }
  // What a length must be scaled by. It aims a little inside, so that rounding cannot undo that.
  float scale_for(float length) const {
    const float inset = min(1e-3f * length, (most - least) / 2);
    return holds(length) ? 1 : clamp(length, least + inset, most - inset) / max(length, 1e-6f);
  }
};

// The greatest distance between two of the points. Of many, it may be 0.1% short.
inline float diameter(std::span<const Point> points) {
  constexpr int kDirections = 36;
  float most = 0;
  if (points.size() <= 2 * kDirections) {
    for (size_t i = 0; i < points.size(); ++i) {
      for (const Point other : points.first(i))
        most = max(dot(other - points[i], other - points[i]), most);
    }
    return sqrt(most);
  }
  for (int k = 0; k < kDirections; ++k) {
    const Turn turn(180.f * k / kDirections);
    Box range{INFINITY, 0, -INFINITY, 0};
    for (const Point p : points) range.include({dot(p, {turn.cos, turn.sin}), 0});
    most = max(range.x1 - range.x0, most);
  }
  return most;
}

}  // namespace strokewise
