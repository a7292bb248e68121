// What the bases with straight edges share.
#pragma once

#include "shapes/basis.hpp"

namespace strokewise {

SW_HD inline Point corner(const Params& p, int i) { return {p[2 * i], p[2 * i + 1]}; }

// Twice the signed area of a triangle: positive where it runs clockwise on a screen.
SW_HD inline float orientation(Point a, Point b, Point c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

// A straight edge. `coverage` is what it adds if it runs downwards.
template <class Sink>
SW_HD void line(Point from, Point to, float coverage, Sink& sink) {
  const float down = std::copysign(1.f, to.y - from.y);
  const float run = down * (to.x - from.x), start = down > 0 ? from.x : to.x;
  sink.edge(min(from.y, to.y), max(from.y, to.y), down * coverage,
            [=](auto t) { return start + t * run; });
}

// The edges of a polygon that does not cross itself. `area` need only have the right sign.
template <int kCorners, class Sink>
SW_HD void polygon_outline(const Point (&corners)[kCorners], float area, Sink& sink) {
  for (int i = 0; i < kCorners; ++i) {
    line(corners[i], corners[i + 1 == kCorners ? 0 : i + 1], area < 0 ? 1.f : -1.f, sink);
  }
}

// A basis whose parameters are its corners.
template <int kCorners>
struct Corners {
  static constexpr int kMoves = 2 * kCorners;

  SW_HD static Box bounds(const Params& p) {
    Box box{p[0], p[1], p[0], p[1]};
    for (int i = 1; i < kCorners; ++i) {
      const Point c = corner(p, i);
      box = {min(box.x0, c.x), min(box.y0, c.y), max(box.x1, c.x), max(box.y1, c.y)};
    }
    return box;
  }

  // A corner slides along one of its edges, so that edge keeps the line that it has found.
  SW_HD static void move(Params& p, int move, float amount) {
    const int moved = move % kCorners;
    const Point from = corner(p, (moved + (move < kCorners ? 1 : kCorners - 1)) % kCorners);
    p[2 * moved] += amount * (p[2 * moved] - from.x);
    p[2 * moved + 1] += amount * (p[2 * moved + 1] - from.y);
  }
};

}  // namespace strokewise
