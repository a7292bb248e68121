// The `pen` basis: a line of ink through any number of points, drawn with a round nib. Its numbers
// are x and y of each point, and then the width.
#pragma once

#include <span>

#include "shapes/path.hpp"

namespace strokewise {

// One contour, out along one side and back along the other. Empty where the numbers are no line.
inline std::optional<Path> read_ink(std::span<const double> numbers) {
  constexpr float kNearlyStraight = 0.96f;  // A cosine. A mitre is then within 1% of the radius.
  if (numbers.size() < 5 || numbers.size() % 2 == 0) return {};
  const float radius = static_cast<float>(numbers.back()) / 2;
  std::vector<Point> spine;
  for (size_t i = 0; i + 1 < numbers.size(); i += 2) {
    const Point p{static_cast<float>(numbers[i]), static_cast<float>(numbers[i + 1])};
    if (spine.empty() || length(p - spine.back()) > 1e-6f) spine.push_back(p);
  }
  const bool is_dot = spine.size() == 1;
  if (is_dot) spine.push_back(spine[0]);
  for (size_t i = spine.size() - 2; i > 0; --i) spine.push_back(spine[i]);

  std::vector<Segment> contour;
  const auto line_to = [&](Point to) {
    contour.push_back({1, {contour.empty() ? to : contour.back().end(), to}});
  };
  const auto arc = [&](Point centre, Point from, Point to) {  // Of at most a quarter turn.
    const float handle = radius * 4 / 3 * length(to - from) / (2 + length(to + from));
    const Point start = centre + radius * from, end = centre + radius * to;
    contour.push_back(
        {3, {start, start - handle * outward(from), end + handle * outward(to), end}});
  };
  for (size_t i = 0, count = spine.size(); i < count; ++i) {
    const Point at = spine[i], last = at - spine[(i + count - 1) % count],
                next = spine[(i + 1) % count] - at;
    const Point in = is_dot ? Point{i ? 1.f : -1.f, 0} : unit(last),
                out = is_dot ? -1 * in : unit(next);
    const Point from = outward(in), to = outward(out);
    const float cosine = dot(in, out);
    if (cosine > kNearlyStraight && min(length(last), length(next)) > radius / 2) {
      line_to(at + radius / (1 + cosine) * (from + to));
      continue;
    }
    line_to(at + radius * from);
    if (cross(in, out) < 0 && cosine > -0.9999f) {
      line_to(at);  // The inside of a turn overlaps itself, which the nonzero rule hides.
      line_to(at + radius * to);
    } else {
      const Point middle = unit(from + to + in - out);
      arc(at, from, middle);
      arc(at, middle, to);
    }
  }
  contour[0].p[0] = contour.back().end();
  return Path{.contours = {std::move(contour)}, .is_ink = true};
}

}  // namespace strokewise
