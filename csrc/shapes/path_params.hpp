// A path as a command's numbers: steps, each of which is a code and then what that code takes.
#pragma once

#include <span>
#include <string_view>

#include "shapes/path.hpp"

namespace strokewise {

// A code from 1 to 3 is the degree of a segment.
constexpr int kMoveStep = 0, kShadeStep = 4;
// The kinds of each step's numbers: k is its code, and c a change of colour in levels.
constexpr std::string_view kStepKinds[] = {"kxy", "kxy", "kxyxy", "kxyxyxy", "kxyxyccc"};

// Calls action(code, the step's numbers). Returns what is wrong with them, or null.
template <class Action>
const char* for_each_step(std::span<const double> numbers, Action action) {
  if (numbers.empty() || numbers[0] != kMoveStep) return "must start with a move: 0, x, y";
  for (double before = -1; !numbers.empty();) {
    const double code = numbers[0];
    if (!(code >= 0 && code <= kShadeStep) || code != std::trunc(code))
      return "must be steps that each start with a code from 0 to 4";
    if (before == kShadeStep) return "must have any gradient as the last step";
    const size_t count = kStepKinds[static_cast<int>(code)].size();
    if (numbers.size() < count) return "must not end within a step";
    action(static_cast<int>(before = code), numbers.first(count));
    numbers = numbers.subspan(count);
  }
  return nullptr;
}

// Empty where the numbers are not a path.
inline std::optional<Path> read_path(std::span<const double> numbers) {
  Path path;
  std::vector<Segment> contour;
  Point pen{};
  const auto close = [&] {
    if (contour.empty()) return;
    if (pen != contour[0].p[0]) contour.push_back({1, {pen, contour[0].p[0]}});
    path.contours.push_back(std::move(contour));
    contour.clear();
  };
  const char* fault = for_each_step(numbers, [&](int code, std::span<const double> step) {
    const auto at = [&](int i) { return static_cast<float>(step[i]); };
    const auto point = [&](int i) { return Point{at(2 * i - 1), at(2 * i)}; };
    if (code == kShadeStep) {
      path.shade = {point(1), point(2), {{at(5) / 255, at(6) / 255, at(7) / 255}}};
    } else if (code == kMoveStep) {
      close();
      pen = point(1);
    } else {
      Segment& segment = contour.emplace_back(Segment{code, {pen}});
      for (int i = 1; i <= code; ++i) segment.p[i] = pen = point(i);
    }
  });
  close();
  if (fault) return {};
  return path;
}

// As round_as_saved() does for other bases. A change of colour is a whole number of levels.
inline void round_path(std::span<double> numbers, double per_unit, double lattice) {
  double* next = numbers.data();
  for_each_step(numbers, [&](int code, auto) {
    for (const char kind : kStepKinds[code]) {
      const double scale = kind != 'x' && kind != 'y' ? 1 : lattice > 0 ? 1 / lattice : per_unit;
      *next = std::rint(*next * scale) / scale;
      ++next;
    }
  });
}

// A contour's last line is left out, since a contour closes itself.
inline void write_path(const Path& path, std::vector<double>& out) {
  const auto step = [&](int code, std::span<const Point> points) {
    out.push_back(code);
    for (const Point p : points) out.insert(out.end(), {p.x, p.y});
  };
  if (path.contours.empty()) step(kMoveStep, {{Point{}}});
  for (const auto& contour : path.contours) {
    step(kMoveStep, {contour[0].p, 1});
    for (const Segment& segment : contour) {
      if (segment.degree > 1 || &segment != &contour.back())
        step(segment.degree, std::span(segment.p).subspan(1, segment.degree));
    }
  }
  if (!path.shade) return;
  step(kShadeStep, {{path.shade->from, path.shade->to}});
  for (const float change : path.shade->change.channel) out.push_back(255 * change);
}

}  // namespace strokewise
