// The `path` basis: closed contours of lines and Béziers, filled by the nonzero rule.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/geometry.hpp"
#include "core/scene.hpp"

namespace strokewise {

struct Segment {
  int degree;  // 1 for a line, 2 or 3 for a curve.
  Point p[4];

  Point end() const { return p[degree]; }
  // The share of each control point in the point at `t`.
  std::array<float, 4> shares(float t) const {
    const float s = 1 - t;
    if (degree == 1) return {s, t, 0, 0};
    if (degree == 2) return {s * s, 2 * s * t, t * t, 0};
    return {s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t};
  }
  Point at(float t) const {
    const auto w = shares(t);
    return w[0] * p[0] + w[1] * p[1] + w[2] * p[2] + w[3] * p[3];
  }
  Point velocity(float t) const {
    const Segment slope{degree - 1, {p[1] - p[0], p[2] - p[1], p[3] - p[2]}};
    return static_cast<float>(degree) * (degree == 1 ? slope.p[0] : slope.at(t));
  }
  // How many chords keep within `tolerance` of it.
  int chords_for(float tolerance) const {
    constexpr float kMost = 1024;  // Enough for a curve across the largest raster.
    float bend = 0;
    for (int i = 0; i + 2 <= degree; ++i)
      bend = max(length(p[i] - 2.f * p[i + 1] + p[i + 2]), bend);
    return 1 + static_cast<int>(min(sqrt(degree * (degree - 1) * bend / (8 * tolerance)), kMost));
  }
};

// A linear gradient: from one point to the other, the paint's colour changes by so much.
struct Shade {
  Point from, to;
  Channels<float> change;

  Point per_unit() const {
    const Point axis = to - from;
    return (1 / max(dot(axis, axis), 1e-12f)) * axis;
  }
  // From 0 to 1.
  template <class T>
  T ramp(const T& x, const T& y) const {
    const Point slope = per_unit();
    return clamp((x - from.x) * slope.x + (y - from.y) * slope.y, 0.f, 1.f);
  }
};

struct Path {
  std::vector<std::vector<Segment>> contours;  // Each ends where it starts.
  std::optional<Shade> shade{};
  bool is_ink = false;  // Its colour multiplies what is under it.

  Box bounds() const {
    if (contours.empty()) return {};
    Box box{INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (const auto& contour : contours) {
      for (const Segment& segment : contour) {
        for (int i = 0; i < segment.degree; ++i) box.include(segment.p[i]);
      }
    }
    return box;
  }
};

// A straight piece of an outline.
struct Chord {
  Point from, to;
};

// Calls action(chord, the t of its start, the t of its end).
template <class Action>
void for_each_chord(const Segment& segment, int count, Action action) {
  Point from = segment.p[0];
  const float step = 1.f / count;
  for (int i = 1; i <= count; ++i) {
    const Point to = i == count ? segment.end() : segment.at(i * step);
    action(Chord{from, to}, (i - 1) * step, i * step);
    from = to;
  }
}

}  // namespace strokewise
