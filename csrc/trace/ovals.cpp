#include "trace/ovals.hpp"

namespace strokewise::tracing {
namespace {

constexpr int kTerms = 5;

// Fits x² + y² = the first `count` of: 1, x, y, x² - y², xy. So 3 give a circle, 4 an upright
// ellipse and 5 any.
std::optional<Oval> fit_conic(std::span<const Sample> samples, int count) {
  Point origin{};
  for (const Sample& sample : samples) origin = origin + 1.f / samples.size() * sample.at;
  double rows[kTerms][kTerms + 1] = {};
  for (const Sample& sample : samples) {
    const double x = sample.at.x - origin.x, y = sample.at.y - origin.y;
    const double terms[] = {1, x, y, x * x - y * y, x * y, x * x + y * y};
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j <= kTerms; ++j) rows[i][j] += sample.weight() * terms[i] * terms[j];
    }
  }
  for (int i = 0; i < count; ++i) {
    if (!(rows[i][i] > 1e-9)) return {};
    for (int j = kTerms; j >= i; --j) rows[i][j] /= rows[i][i];
    for (int other = 0; other < count; ++other) {
      for (int j = kTerms; j >= i && other != i; --j) rows[other][j] -= rows[other][i] * rows[i][j];
    }
  }
  const auto term = [&](int i) { return rows[i][kTerms]; };
  const double a = 1 - term(3), c = 1 + term(3), b = -term(4) / 2, determinant = a * c - b * b;
  if (!(determinant > 1e-3)) return {};
  const double x = (c * term(1) - b * term(2)) / (2 * determinant),
               y = (a * term(2) - b * term(1)) / (2 * determinant);
  const double level = term(0) + (x * term(1) + y * term(2)) / 2;
  if (!(level > 0)) return {};
  const double turn = b == 0 ? 0 : std::atan(2 * b / (a - c)) / 2,
               spread = (a - c) / 2 * std::cos(2 * turn) + b * std::sin(2 * turn);
  const auto single = [](double value) { return static_cast<float>(value); };
  return Oval{origin + Point{single(x), single(y)}, single(std::sqrt(level / (1 + spread))),
              single(std::sqrt(level / (1 - spread))), single(turn * 180 / kPi)};
}

Point placed(const Oval& oval, Point on_unit_circle) {
  const Turn turn(oval.degrees);
  const Point along{turn.cos, turn.sin};
  return oval.centre + on_unit_circle.x * oval.rx * along -
         on_unit_circle.y * oval.ry * outward(along);
}

}  // namespace

float Oval::distance(Point p) const {
  const Turn turn(degrees);
  const Point along{turn.cos, turn.sin},
      scaled{dot(p - centre, along) / rx, cross(along, p - centre) / ry};
  const float size = length(scaled);
  return size > 1e-3f ? (size - 1) * size / length({scaled.x / rx, scaled.y / ry}) : -min(rx, ry);
}

Point Oval::at(float turn_degrees) const {
  const Turn turn(turn_degrees);
  return placed(*this, {turn.cos, turn.sin});
}

std::vector<Segment> Oval::contour(bool is_clockwise) const {
  constexpr float kHandle = 0.5519f;  // The nearest that a cubic comes to a quarter circle.
  std::vector<Segment> segments;
  for (Point from{1, 0}; segments.size() < 4;) {
    const Point to = (is_clockwise ? -1 : 1) * outward(from);
    segments.push_back({3,
                        {placed(*this, from), placed(*this, from + kHandle * to),
                         placed(*this, to + kHandle * from), placed(*this, to)}});
    from = to;
  }
  return segments;
}

std::optional<Oval> find_oval(const Spline& spline, const Prices& prices) {
  // In prices of a line: what a circle may add to the error, and what each further term costs.
  constexpr float kSlack = 3, kTermPrice = 0.6f;
  constexpr float kThinnest =
      1.5f;  // In pixels. Any short stroke would pass for a thinner ellipse.
  constexpr float kErrorRatio = 1.5f;  // The spline has more freedom with which to follow noise.
  std::vector<Sample> samples;
  float allowed = kSlack * prices.line, seen = 0;
  for (const Piece& piece : spline) {
    for (const Sample& sample : piece.samples) {
      if (sample.is_hidden) continue;
      const Point miss = sample.at - piece.curve.at(sample.t);
      allowed += kErrorRatio * sample.weight() * dot(miss, miss);
      seen += sample.length;
      samples.push_back(sample);
    }
  }
  std::optional<Oval> best;
  for (int count = 3; count <= kTerms && std::ssize(samples) > count; ++count) {
    const std::optional<Oval> oval = fit_conic(samples, count);
    if (!oval || (count > 3 && min(oval->rx, oval->ry) < kThinnest) ||
        3 * seen < kPi * (oval->rx + oval->ry))
      continue;
    float cost = (count - 3) * kTermPrice * prices.line;
    for (const Sample& sample : samples)
      cost += sample.weight() * oval->distance(sample.at) * oval->distance(sample.at);
    if (cost < allowed) allowed = cost, best = oval;
  }
  return best;
}

}  // namespace strokewise::tracing
