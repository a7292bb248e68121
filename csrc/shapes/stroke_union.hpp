// A stroke's curve, and the exact outline of a stroke that overlaps itself.
#pragma once

#include <initializer_list>

#include "shapes/basis.hpp"

namespace strokewise {

// start + velocity t + bend t^2, for t from 0 to 1.
struct Curve {
  Point start, velocity, bend;

  SW_HD explicit Curve(const float* p)
      : start{p[0], p[1]},
        velocity{2 * (p[2] - p[0]), 2 * (p[3] - p[1])},
        bend{(p[0] - p[2]) + (p[4] - p[2]), (p[1] - p[3]) + (p[5] - p[3])} {}

  SW_HD Point at(float t) const {
    return {start.x + t * (velocity.x + t * bend.x), start.y + t * (velocity.y + t * bend.y)};
  }

  // Of unit length.
  SW_HD Point heading(float t) const {
    const Point v = velocity_at(t);
    const float speed = sqrt(v.x * v.x + v.y * v.y);
    const float scale = 1 / speed;
    return speed > 1e-20f ? Point{v.x * scale, v.y * scale} : Point{1, 0};
  }

  // Whether its tightest turn has a smaller radius than this. To stop is the tightest of turns.
  SW_HD bool turns_within(float radius) const {
    const float slowest = least_speed_squared(), bend_squared = bend.x * bend.x + bend.y * bend.y;
    return slowest * sqrt(slowest) < radius * twist() || slowest < 1e-6f * bend_squared;
  }

  // When it stops rising or falling, or else the time of an end.
  SW_HD float turning_time() const { return clamp(-velocity.y / (2 * bend.y), 0, 1); }

  // The control point of the part between two times.
  SW_HD Point control(float from, float to) const {
    const float middle = (from + to) / 2, both = from * to;
    return {start.x + middle * velocity.x + both * bend.x,
            start.y + middle * velocity.y + both * bend.y};
  }

  // How many straight pieces follow it to within `tolerance`.
  SW_HD int pieces(float tolerance) const {
    const float stray = sqrt(bend.x * bend.x + bend.y * bend.y) / 4;
    return static_cast<int>(clamp(sqrt(stray / tolerance) + 1, 1, 1024));
  }

 private:
  SW_HD float slowest_time() const {
    const float along = velocity.x * bend.x + velocity.y * bend.y;
    return clamp(-along / (2 * (bend.x * bend.x + bend.y * bend.y)), 0, 1);
  }
  SW_HD Point velocity_at(float t) const {
    return {velocity.x + 2 * t * bend.x, velocity.y + 2 * t * bend.y};
  }
  SW_HD float least_speed_squared() const {
    const Point v = velocity_at(slowest_time());
    return v.x * v.x + v.y * v.y;
  }
  SW_HD float twist() const { return 2 * std::abs(velocity.x * bend.y - velocity.y * bend.x); }
};

struct Span {
  float left = INFINITY, right = -INFINITY;
};

// Where the line at height y is within `radius` of the segment from a to b.
SW_HD inline Span capsule_span(Point a, Point b, float radius, float y) {
  Span span;
  const auto take = [&](float x) { span = {min(span.left, x), max(span.right, x)}; };
  for (const Point end : {a, b}) {
    const float squared = radius * radius - (y - end.y) * (y - end.y);
    if (!(squared > 0)) continue;
    take(end.x - sqrt(squared));
    take(end.x + sqrt(squared));
  }
  const Point along{b.x - a.x, b.y - a.y};
  const float scale = radius / sqrt(along.x * along.x + along.y * along.y);
  for (float side = -scale, n = 0; n < 2; side = -side, ++n) {
    const float t = (y - a.y - side * along.x) / along.y;
    if (t >= 0 && t <= 1) take(a.x - side * along.y + t * along.x);
  }
  return span;
}

// Slices the stroke thinly, and merges the spans of its pieces in each slice.
template <class Sink>
SW_HD void union_outline(const Curve& curve, float radius, float tolerance, Sink& sink) {
  // A line meets the two arms of a parabola, so a slice has two spans at most. Each arm is split
  // where it turns back, so that it only rises or falls.
  const float turn = curve.turning_time();
  const int pieces = curve.pieces(tolerance);
  const float ends[] = {curve.start.y, curve.at(turn).y, curve.at(1).y};
  const float top = min(min(ends[0], ends[1]), ends[2]) - radius;
  const float bottom = max(max(ends[0], ends[1]), ends[2]) + radius;
  sink.for_each_slice(top, bottom, [&](float from, float to) {
    const float y = (from + to) / 2;
    Span arms[2];
    for (int arm = 0; arm < 2; ++arm) {
      const float first = arm ? turn : 0, step = ((arm ? 1 : turn) - first) / pieces;
      Point a = curve.at(first);
      for (int i = 1; i <= pieces; ++i) {
        const Point b = curve.at(first + i * step);
        if (y > min(a.y, b.y) - radius && y < max(a.y, b.y) + radius) {
          const Span span = capsule_span(a, b, radius, y);
          arms[arm] = {min(arms[arm].left, span.left), max(arms[arm].right, span.right)};
        }
        a = b;
      }
    }
    if (arms[0].left <= arms[1].right && arms[1].left <= arms[0].right) {
      arms[0] = {min(arms[0].left, arms[1].left), max(arms[0].right, arms[1].right)};
      arms[1] = {};
    }
    for (const Span span : arms) {
      if (!(span.left < span.right)) continue;
      sink.edge(from, to, 1.f, [=](auto) { return span.left; });
      sink.edge(from, to, -1.f, [=](auto) { return span.right; });
    }
  });
}

}  // namespace strokewise
