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

// For a pen that passes through some points of a spine, at those velocities.
template <class T, int kPoints>
SW_HD Polygon<T, 2 * kPoints + 4> pen_polygon(const Polygon<T, kPoints>& spine,
                                              const Polygon<T, kPoints>& velocities,
                                              const T& width) {
  // In radii: two more corners give a cap the area of a half circle.
  constexpr float kForward = 1.02f, kSideways = 0.54f;
  constexpr int kHalfway = kPoints + 2;
  Polygon<T, 2 * kHalfway> corners;
  for (int i = 0; i < kPoints; ++i) {
    const auto& [x, y] = velocities[i];
    const T scale = 0.5f * width / sqrt(x * x + y * y + 1e-12f);
    const PointOf<T> ahead{x * scale, y * scale};
    const auto at = [&](float forward, float sideways) {
      return PointOf<T>{spine[i].x + forward * ahead.x - sideways * ahead.y,
                        spine[i].y + forward * ahead.y + sideways * ahead.x};
    };
    corners[i] = at(0, 1);
    corners[kHalfway + kPoints - 1 - i] = at(0, -1);
    if (i > 0 && i < kPoints - 1) continue;
    const float end = i ? 1 : -1;
    for (int k = 0; k < 2; ++k)
      corners[kPoints + (i ? 0 : kHalfway) + k] =
          at(end * kForward, end * (k ? -kSideways : kSideways));
  }
  return corners;
}

}  // namespace strokewise
