#pragma once

#include "shapes/pen.hpp"
#include "shapes/stroke_union.hpp"

namespace strokewise {

// Every point within half a width of a quadratic Bezier curve.
struct Stroke {
  static constexpr char kName[] = "stroke";
  static constexpr char kVerbs[] = "MQW";
  static constexpr char kForm[] = "spine";
  static constexpr char kKinds[] = "xyxyxyr";
  static constexpr int kMoves = 7;

  template <class Sink>
  SW_HD static void outline(const float* p, Sink& sink) {
    const Curve curve(p);
    const float radius = p[6] / 2;
    if (!(radius > 0)) return;
    const float tolerance = sink.tolerance();
    if (curve.turns_within(0.9f * radius)) {
      if constexpr (requires { Sink::kClamps; }) {
        const Box box = bounds(p);
        if (max(box.x1 - box.x0, box.y1 - box.y0) > kLargestSliced * tolerance)
          return overlapping_outline(curve, radius, tolerance, sink);
      }
      return union_outline(curve, radius, tolerance, sink);
    }

    // The two sides cannot cross, so they and the caps enclose the stroke exactly once.
    Point heading = curve.heading(0), centre = curve.start;
    cap(centre, {-heading.x, -heading.y}, radius, sink);
    const float turn = curve.turning_time(), allowed = tolerance / (kOffsetError * radius);
    for (float t = 0; t < 1;) {
      // A piece only rises or falls, and turns little enough for a Bezier to follow each side.
      float next_t = t < turn ? turn : 1, turned = 0;
      Point next_heading{};
      for (;; next_t = (t + next_t) / 2) {
        next_heading = curve.heading(next_t);
        turned = 2 - 2 * (heading.x * next_heading.x + heading.y * next_heading.y);  // Squared.
        if (!(turned > 1.5f || turned * turned * turned > allowed * allowed) || next_t - t < 1e-3f)
          break;
      }
      const Point control = curve.control(t, next_t), next = curve.at(next_t);
      const float mitre = 1 / max(2 - turned / 2, 0.5f);
      const Point between{mitre * (heading.x + next_heading.x),
                          mitre * (heading.y + next_heading.y)};
      for (float side = -1; side <= 1; side += 2) {
        const float offset = side * radius;
        bezier(beside(centre, heading, offset), beside(control, between, offset),
               beside(next, next_heading, offset), side, sink);
      }
      t = next_t;
      heading = next_heading;
      centre = next;
    }
    cap(centre, heading, radius, sink);
  }

  template <class T>
  SW_HD static auto polygon(const T* p) {
    constexpr int kPieces = 4;
    const PointOf<T> lead{p[2] - p[0], p[3] - p[1]},
        bend{p[4] - p[2] - lead.x, p[5] - p[3] - lead.y};
    Polygon<T, kPieces + 1> spine, velocities;
    for (int i = 0; i <= kPieces; ++i) {
      // Chords cut inside a curve, so their ends lie outside it by two thirds as much.
      const float t = 1.f * i / kPieces, out = i % kPieces ? 1.f / (6 * kPieces * kPieces) : 0;
      spine[i] = {p[0] + 2 * t * lead.x + (t * t - out) * bend.x,
                  p[1] + 2 * t * lead.y + (t * t - out) * bend.y};
      velocities[i] = {lead.x + t * bend.x, lead.y + t * bend.y};
    }
    return pen_polygon<T, kPieces + 1>(spine, velocities, p[6]);
  }

  SW_HD static Box bounds(const float* p) {
    const Curve curve(p);
    // Each coordinate is extreme at an end, or where it turns back.
    const float x = curve.at(clamp(-curve.velocity.x / (2 * curve.bend.x), 0, 1)).x;
    const float y = curve.at(curve.turning_time()).y;
    const float radius = p[6] / 2;
    return {min(min(p[0], p[4]), x) - radius, min(min(p[1], p[5]), y) - radius,
            max(max(p[0], p[4]), x) + radius, max(max(p[1], p[5]), y) + radius};
  }
  static float extent(const float* p) {
    Point spine[9];
    for (int i = 0; i < 9; ++i) spine[i] = Curve(p).at(i / 8.f);
    return diameter(spine) + p[6];
  }

  // From left to right, as the controller's are.
  static std::array<float, 7> sample(const Frame& f, Random& random) {
    const Turn tilt(180 * f.heading - 90);
    const Point u{f.longer * tilt.cos, f.longer * tilt.sin};
    const float bend = random.between(-0.8f, 0.8f), slide = random.between(-0.3f, 0.3f);
    const Point control{slide * u.x - bend * u.y, slide * u.y + bend * u.x};
    const auto [x, y] = f.centre;
    return {x - u.x, y - u.y, x + control.x, y + control.y, x + u.x, y + u.y, f.shorter};
  }

  // Moves 0 and 1 lengthen an end, 2 to 4 push a point sideways, and 5 and 6 widen one side.
  SW_HD static void move(float* p, int move, float amount) {
    const Point chord{p[4] - p[0], p[5] - p[1]};
    const float length = sqrt(chord.x * chord.x + chord.y * chord.y) + 1e-9f;
    const auto push = [&](int point, float distance) {
      p[2 * point] -= distance * chord.y / length;
      p[2 * point + 1] += distance * chord.x / length;
    };
    if (move < 2) {
      for (int axis = 0; axis < 2; ++axis) {
        const float growth = amount * (p[4 * move + axis] - p[2 + axis]);
        p[4 * move + axis] += growth;
        p[2 + axis] += growth / 2;
      }
    } else if (move < 5) {
      push(move - 2, amount * (p[6] + 0.05f * length) * (move == 3 ? 2 : 1));
    } else {
      for (int point = 0; point < 3; ++point)
        push(point, (move == 5 ? 0.5f : -0.5f) * amount * p[6]);
      p[6] *= 1 + amount;
    }
    settle(p);
  }

  // Fits keep to strokes whose sides do not cross, which are many times quicker to score.
  SW_HD static void settle(float* p) {
    for (int tries = 0; Curve(p).turns_within(0.55f * p[6]); ++tries) {
      const float kept = tries < 6 ? 0.7f : 0;
      for (int axis = 0; axis < 2; ++axis) {
        const float middle = (p[axis] + p[4 + axis]) / 2;
        p[2 + axis] = middle + kept * (p[2 + axis] - middle);
      }
      if (kept == 0) return;
    }
  }

 private:
  // A Bezier strays from a side by this, times the radius, times the cube of the angle it turns.
  static constexpr float kOffsetError = 0.02f;

  // In tolerances: 128 pixels. Slicing costs a stroke's height times its pieces.
  static constexpr float kLargestSliced = 3200;

  // Both sides of each straight piece, joined by arcs. It winds once or twice around every point of
  // the stroke, and costs its length. A pixel that two of its edges share is counted too fully.
  template <class Sink>
  SW_HD static void overlapping_outline(const Curve& curve, float radius, float tolerance,
                                        Sink& sink) {
    const int pieces = curve.pieces(tolerance);
    Point from = curve.start, before = curve.heading(0.5f / pieces);
    cap(from, {-before.x, -before.y}, radius, sink);
    for (int i = 1; i <= pieces; ++i) {
      // A parabola's chord is parallel to it halfway along.
      const Point to = curve.at(1.f * i / pieces), heading = curve.heading((i - 0.5f) / pieces);
      if (before.y * heading.y < 0) {
        const Point level{std::copysign(1.f, before.x + heading.x), 0};
        join(from, before, level, radius, sink);
        before = level;
      }
      join(from, before, heading, radius, sink);
      for (float side = -1; side <= 1; side += 2)
        straight_edge(beside(from, heading, side * radius), beside(to, heading, side * radius),
                      side, sink);
      from = to;
      before = heading;
    }
    cap(from, before, radius, sink);
  }

  // The arcs on both sides of a turn between two headings that both rise or both fall.
  template <class Sink>
  SW_HD static void join(Point centre, Point from, Point to, float radius, Sink& sink) {
    for (float side = -1; side <= 1; side += 2) {
      const float first = side * radius * from.x, last = side * radius * to.x;
      arc(centre, radius, first, last, -side * std::copysign(1.f, from.y + to.y),
          first < last ? side : -side, sink);
    }
  }

  // A quadratic edge that only rises or falls. `coverage` is what it adds if it runs downwards.
  template <class Sink>
  SW_HD static void bezier(Point from, Point control, Point to, float coverage, Sink& sink) {
    const float down = std::copysign(1.f, to.y - from.y);
    const float top = min(from.y, to.y), bottom = max(from.y, to.y),
                start = down > 0 ? from.x : to.x;
    const float lead = clamp((control.y - top) / (bottom - top), 1e-4f, 1);
    const float velocity = 2 * (control.x - start),
                bend = (from.x - control.x) + (to.x - control.x);
    sink.edge(top, bottom, down * coverage, Curved{[=](auto t) {
                const auto s = t / (lead + sqrt(max(lead * lead + (1 - 2 * lead) * t, 0.f)));
                return start + s * (velocity + s * bend);
              }});
  }
};

// A stroke that keeps the thin width that it was proposed with.
struct Crayon : Stroke {
  static constexpr char kName[] = "crayon";
  static constexpr char kKinds[] = "xyxyxyw";
  static constexpr int kMoves = 5;
};

}  // namespace strokewise
