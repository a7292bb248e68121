// What the bases with straight edges share.
#pragma once

#include "shapes/extent.hpp"

namespace strokewise {

SW_HD inline Point corner(const float* p, int i) { return {p[2 * i], p[2 * i + 1]}; }

// Twice the signed area of a triangle: positive where it runs clockwise on a screen.
template <class T>
SW_HD T orientation(const PointOf<T>& a, const PointOf<T>& b, const PointOf<T>& c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

// `coverage` is what it adds if it runs downwards.
template <class Sink>
SW_HD void straight_edge(Point from, Point to, float coverage, Sink& sink) {
  const float down = std::copysign(1.f, to.y - from.y);
  const float run = down * (to.x - from.x), start = down > 0 ? from.x : to.x;
  sink.edge(min(from.y, to.y), max(from.y, to.y), down * coverage,
            [=](auto t) { return start + t * run; });
}

// The edges of a polygon that does not cross itself. `area` need only have the right sign.
template <class Points, class Sink>
SW_HD void polygon_outline(const Points& corners, float area, Sink& sink) {
  constexpr int kCorners = sizeof(Points) / sizeof(Point);
  for (int i = 0; i < kCorners; ++i) {
    straight_edge(corners[i], corners[i + 1 == kCorners ? 0 : i + 1], area < 0 ? 1.f : -1.f, sink);
  }
}

// A basis whose parameters are its corners.
template <int kCorners>
struct Corners {
  static constexpr char kForm[] = "corners";
  static constexpr int kMoves = 2 * kCorners;

  template <class T>
  SW_HD static Polygon<T, kCorners> polygon(const T* p) {
    Polygon<T, kCorners> corners;
    for (int i = 0; i < kCorners; ++i) corners[i] = {p[2 * i], p[2 * i + 1]};
    return corners;
  }

  SW_HD static Box bounds(const float* p) {
    Box box{p[0], p[1], p[0], p[1]};
    for (int i = 1; i < kCorners; ++i) box.include(corner(p, i));
    return box;
  }

  static float extent(const float* p) { return diameter(polygon(p)); }

  // The corners go in order around an ellipse, so that most polygons are convex.
  static std::array<float, 2 * kCorners> sample(const Frame& f, Random& random) {
    const Turn tilt(180 * f.heading), step(360.f / kCorners), first(random.between(0, 360));
    Point spoke{first.cos, first.sin};
    std::array<float, 2 * kCorners> p;
    for (int i = 0; i < kCorners; ++i) {
      const float u = f.longer * (spoke.x + random.between(-0.3f, 0.3f));
      const float v = f.shorter * (spoke.y + random.between(-0.3f, 0.3f));
      p[2 * i] = f.centre.x + u * tilt.cos - v * tilt.sin;
      p[2 * i + 1] = f.centre.y + u * tilt.sin + v * tilt.cos;
      spoke = {spoke.x * step.cos - spoke.y * step.sin, spoke.x * step.sin + spoke.y * step.cos};
    }
    return p;
  }

  // A corner slides along one of its edges, so that edge keeps the line that it has found. Moves k
  // and kCorners + k are of the two ends of edge k, and change no other line.
  SW_HD static void move(float* p, int move, float amount) {
    const int moved = (move + move / kCorners) % kCorners;
    const Point from = corner(p, (moved + (move < kCorners ? kCorners - 1 : 1)) % kCorners);
    p[2 * moved] += amount * (p[2 * moved] - from.x);
    p[2 * moved + 1] += amount * (p[2 * moved + 1] - from.y);
  }
};

template <class Basis>
constexpr bool kIsItsCorners = std::is_base_of_v<Corners<Basis::kMoves / 2>, Basis>;

}  // namespace strokewise
