// The first guess at a spline: dynamic programming over lines and circular arcs, whose errors come
// from running sums.
#include <algorithm>

#include "trace/spline.hpp"

namespace strokewise::tracing {
namespace {

// Of points about an origin, with z their squared distance from it.
struct ArcSums {
  Point origin;
  double w = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0, xz = 0, yz = 0, zz = 0;

  void add(const Sample& sample) {
    const double px = sample.at.x - origin.x, py = sample.at.y - origin.y, z = px * px + py * py;
    const double weight = sample.weight(), wx = weight * px, wy = weight * py;
    w += weight, x += wx, y += wy, xx += wx * px, xy += wx * py, yy += wy * py;
    xz += wx * z, yz += wy * z, zz += weight * z * z;
  }

  // The squared errors of the best line and arc. `chord` runs between the two ends.
  std::pair<float, float> errors(Point chord) const {
    constexpr double kWidestSine = 0.87;  // Of half an arc: one cubic follows 120 degrees well.
    const double per_w = 1 / w, z = xx + yy;
    const double cxx = xx - x * x * per_w, cxy = xy - x * y * per_w, cyy = yy - y * y * per_w;
    const double cxz = xz - x * z * per_w, cyz = yz - y * z * per_w, czz = zz - z * z * per_w;
    const double span = std::max<double>(dot(chord, chord), 1e-9);
    // With u along the chord and v across it, both times its length, fit v = a z + b u + c.
    const double dx = chord.x, dy = chord.y;
    const double uu = dx * dx * cxx + 2 * dx * dy * cxy + dy * dy * cyy + 1e-12,
                 vv = span * (cxx + cyy) - uu;
    const double uv = dx * dy * (cyy - cxx) + (dx * dx - dy * dy) * cxy;
    const double uz = dx * cxz + dy * cyz, vz = dx * cyz - dy * cxz, per_uu = 1 / uu;
    const double line = vv - uv * uv * per_uu, left = vz - uv * uz * per_uu;
    const double a = left / (czz - uz * uz * per_uu + 1e-9);
    // Points that turn back along a line spread further than its ends.
    if (cxx + cyy > w * (span * 0.3 + 0.1)) return {INFINITY, INFINITY};
    return {line / span,
            std::abs(a) < kWidestSine ? (line - a * left) / span * (1 - a * a) : INFINITY};
  }
};

}  // namespace

void add_arcs(std::span<const Sample> samples, float price, Spline& spline) {
  // A piece may have started this recently, or where the best one before it did.
  constexpr int kRecent = 20;
  constexpr float kArcPrice = 1.3f;
  struct Ending {
    float cost = INFINITY;
    int first = 0, degree = 1;
    ArcSums sums{};
  };
  const int count = samples.size();
  std::vector<Ending> best(count + 1);
  best[0].cost = 0;
  for (int end = 1; end <= count; ++end) {
    const Sample& last = samples[end - 1];
    const auto consider = [&](int first, const ArcSums& sums) {
      const auto [line, arc] = sums.errors(last.at - samples[first].at);
      const float cost = best[first].cost + min(price + line, kArcPrice * price + arc);
      if (cost < best[end].cost)
        best[end] = {cost, first, price + line <= kArcPrice * price + arc ? 1 : 3, sums};
    };
    ArcSums sums = best[end - 1].sums;
    sums.add(last);
    if (end > 1) consider(best[end - 1].first, sums);
    sums = {last.at};
    for (int first = end - 1; first >= std::max(end - kRecent, 0); --first) {
      sums.add(samples[first]);
      if (best[first].cost + price < best[end].cost) consider(first, sums);
    }
  }
  const auto node = [&](int at) {
    return 0.5f * (samples[std::max(at - 1, 0)].at + samples[std::min(at, count - 1)].at);
  };
  const size_t before = spline.size();
  for (int end = count; end > 0; end = best[end].first) {
    const int first = best[end].first;
    spline.push_back(piece_through(node(first), node(end), best[end].degree,
                                   {&samples[first], &samples[first] + (end - first)}));
  }
  std::reverse(spline.begin() + before, spline.end());
}

}  // namespace strokewise::tracing
