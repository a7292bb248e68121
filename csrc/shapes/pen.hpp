// The parts of the outline of a round pen.
#pragma once

#include "shapes/polygon.hpp"

namespace strokewise {

// Of a circle's left or right half, between two heights from its centre.
template <class Sink>
SW_HD void arc(Point centre, float radius, float first, float last, float rightward, float coverage,
               Sink& sink) {
  const float top = min(first, last), bottom = max(first, last);
  sink.edge(centre.y + top, centre.y + bottom, coverage, Curved{[=](auto t) {
              const auto y = top + t * (bottom - top);
              return centre.x + rightward * sqrt(max(radius * radius - y * y, 0.f));
            }});
}

SW_HD inline Point beside(Point centre, Point heading, float distance) {
  return {centre.x - distance * heading.y, centre.y + distance * heading.x};
}

// The half circle that faces `heading`: two arcs, which meet at its top or its bottom.
template <class Sink>
SW_HD void cap(Point centre, Point heading, float radius, Sink& sink) {
  const float down = heading.y >= 0 ? 1 : -1, pole = down * radius;
  for (float side = -1; side <= 1; side += 2) {
    const float end = side * radius * heading.x, rightward = -side * down;
    arc(centre, radius, end, pole, rightward, -rightward, sink);
  }
}

}  // namespace strokewise
