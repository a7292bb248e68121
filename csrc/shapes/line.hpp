#pragma once

#include "shapes/pen.hpp"

namespace strokewise {

// Every point within half a width of a straight segment. Parameters x0, y0, x1, y1, width.
struct Line {
  static constexpr char kName[] = "line";
  static constexpr char kKinds[] = "xyxyr";
  static constexpr char kVerbs[] = "MLW";
  static constexpr char kForm[] = "spine";
  static constexpr int kVersion = 2;
  static constexpr int kMoves = 6;

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    const Point from = corner(p, 0), to = corner(p, 1), along = heading(p);
    const float radius = p[4] / 2;
    if (!(radius > 0)) return;
    cap(from, {-along.x, -along.y}, radius, sink);
    for (float side = -1; side <= 1; side += 2)
      straight_edge(beside(from, along, side * radius), beside(to, along, side * radius), side,
                    sink);
    cap(to, along, radius, sink);
  }

  template <class T>
  SW_HD static auto polygon(const T* p) {
    const PointOf<T> along{p[2] - p[0], p[3] - p[1]};
    return pen_polygon<T, 2>(Corners<2>::polygon(p), {along, along}, p[4]);
  }

  SW_HD static Box bounds(const float* p) {
    const Box ends = Corners<2>::bounds(p);
    const float radius = p[4] / 2;
    return {ends.x0 - radius, ends.y0 - radius, ends.x1 + radius, ends.y1 + radius};
  }
  static float extent(const float* p) { return Corners<2>::extent(p) + p[4]; }

  // From left to right, as the controller's are.
  static std::array<float, 5> sample(const Frame& f, Random&) {
    const Turn tilt(180 * f.heading - 90);
    const Point u{f.longer * tilt.cos, f.longer * tilt.sin};
    return {f.centre.x - u.x, f.centre.y - u.y, f.centre.x + u.x, f.centre.y + u.y, f.shorter};
  }

  // Moves 0 and 1 lengthen an end, 2 and 3 push one sideways, and 4 and 5 widen one side.
  SW_HD static void move(float* p, int move, float amount) {
    const Point along = heading(p);
    const float length = (p[2] - p[0]) * along.x + (p[3] - p[1]) * along.y, width = p[4];
    const auto shift = [&](int end, float forward, float sideways) {
      p[2 * end] += forward * along.x - sideways * along.y;
      p[2 * end + 1] += forward * along.y + sideways * along.x;
    };
    const int end = move % 2;
    const float half = (end ? 0.5f : -0.5f) * amount;
    if (move < 2) {
      shift(end, half * (length + width), 0);
    } else if (move < 4) {
      shift(end, 0, amount * (width + 0.05f * length));  // So that a hairline can still turn.
    } else {
      for (int each = 0; each < 2; ++each) shift(each, 0, half * width);
      p[4] *= 1 + amount;
    }
  }

 private:
  // Of unit length. A dot faces right.
  SW_HD static Point heading(const float* p) {
    const float x = p[2] - p[0], y = p[3] - p[1], length = sqrt(x * x + y * y);
    return length > 1e-15f ? Point{x / length, y / length} : Point{1, 0};
  }
};

}  // namespace strokewise
