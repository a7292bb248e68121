#include "raster/edges.hpp"

#include <climits>

namespace strokewise {

// Adds a straight piece of an edge to each row of a strip.
inline void Edges::add_segments(int strip_number, const F8& xa, const F8& xb, const F8& weights) {
  const float width = static_cast<float>(area_.width());
  const F8 low = min(xa, xb), high = max(xa, xb);
  const F8 run = max(high - low, kLeastRun);
  // A piece that is wholly left of the area acts the same from just outside it.
  const F8 left = max(low, -1.f - run);
  const F8 from = clamp(low, 0.f, width - 1), to = clamp(high, 0.f, width - 1);
  const int first = static_cast<int>(smallest(from));
  const int end = std::min(static_cast<int>(largest(to)) + 2, static_cast<int>(squares_) * kLanes);

  // The second difference of the area is stored.
  const F8 slope = weights / run;
  F8 u = static_cast<float>(first) - left;
  const auto area = [&] { return area_within(u, run, slope); };
  F8 area_before = area(), coverage_before = 0.f;
  const size_t origin = strip_number * squares_;
  F8* const differences = &differences_[origin * kLanes];
  for (int x = first; x < end; ++x) {
    u += 1.f;
    const F8 area_now = area(), coverage = area_now - area_before;
    differences[x] += coverage - coverage_before;
    area_before = area_now;
    coverage_before = coverage;
  }

  const int first_square = first / kLanes, last_square = (end - 1) / kLanes;
  marks_[origin + first_square] = marks_[origin + last_square] = true;
  for (int square = first_square + 1; square < last_square; ++square)
    marks_[origin + square] = true;
  Strip& strip = strips_[strip_number];
  const F8 absent = below(weights * weights, 1e-20f) * (2 * width);
  strip = {min(from + absent, strip.left), max(to - absent, strip.right),
           std::min(first_square, strip.first), std::max(last_square + 1, strip.end)};
}

template <class XAt>
void Edges::edge(float top, float bottom, float coverage, XAt x_at) {
  top = top * grid_.scale_y - area_.y0;
  bottom = bottom * grid_.scale_y - area_.y0;
  const float begin = max(top, 0), end = min(bottom, area_.height());
  if (!(end > begin && bottom - top > 1e-6f)) return;
  const float per_row = 1 / (bottom - top), scale = grid_.scale_x, origin = area_.x0;
  const auto x_of = [&](const F8& y) {
    return x_at(min((y - top) * per_row, 1.f)) * F8(scale) - origin;
  };

  const int last_strip = (static_cast<int>(std::ceil(end)) - 1) / kLanes;
  for (int strip = static_cast<int>(begin) / kLanes; strip <= last_strip; ++strip) {
    const F8 rows = F8::iota() + strip * kLanes;
    F8 ya = clamp(rows, begin, end), height = clamp(rows + 1.f, begin, end) - ya;
    F8 xa = x_of(ya), xb = x_of(ya + height);
    if constexpr (!kIsCurved<XAt>) {
      add_segments(strip, xa, xb, height * coverage);
    } else {
      const auto bulge = [&] { return chord_shift(xa, x_of(ya + 0.5f * height), xb); };
      F8 shift = bulge();
      const int pieces = pieces_for(largest(max(shift, 0.f - shift) * height));
      height = height * (1.f / pieces);
      for (int piece = 0; piece < pieces; ++piece, ya += height, xa = xb) {
        if (pieces > 1) {
          xb = x_of(ya + height);
          shift = bulge();
        }
        add_segments(strip, xa + shift, xb + shift, height * coverage);
      }
    }
  }
}

[[gnu::noinline]] void Edges::trace_variant(const Variant& variant, const float* p) {
  if (!variant.is_mask()) {
    const Turn turn(p[3]);
    const float cos = p[2] * turn.cos, sin = p[2] * turn.sin;
    const auto placed = [&](Point q) {
      return Point{p[0] + cos * q.x - sin * q.y, p[1] + sin * q.x + cos * q.y};
    };
    for (const std::vector<Point>& contour : variant.contours()) {
      for (size_t i = 0; i < contour.size(); ++i) {
        straight_edge(placed(contour[i ? i - 1 : contour.size() - 1]), placed(contour[i]), -1.f,
                      *this);
      }
    }
    return;
  }
  // A mask may change anywhere, so every column is sampled, and one more brings it back to zero.
  const Variant::View view(variant, p, grid_);
  const int first = std::clamp(
      static_cast<int>(clamp(variant.bounds(p).x0 * grid_.scale_x, 0, grid_.width)) - area_.x0, 0,
      area_.width() - 1);
  for (size_t number = 0; number < strips_.size(); ++number) {
    const F8 rows = F8::iota() + (area_.y0 + number * kLanes + 0.5f),
             present = below(rows, area_.y1);
    F8* const differences = &differences_[number * squares_ * kLanes];
    F8 before = 0.f, left = strips_[number].left, right = -1.f;
    for (int x = first; x < area_.width(); ++x) {
      const F8 coverage = view.at(area_.x0 + x + 0.5f, rows) * present;
      const F8 absent = below(coverage, 1e-4f) * (2.f * area_.width());
      left = min(x + absent, left);
      right = max(x - absent, right);
      differences[x] = coverage - before;
      before = coverage;
    }
    if (area_.width() % kLanes) differences[area_.width()] = 0.f - before;
    std::fill_n(&marks_[number * squares_], squares_, true);
    strips_[number] = {left, right, 0, static_cast<int>(squares_)};
  }
}

[[gnu::flatten]] void Edges::trace(const Shape& shape, const Grid& grid, const Rect& area) {
  grid_ = grid;
  area_ = area;
  squares_ = (area.width() + kLanes - 1) / kLanes;
  strips_.assign((area.height() + kLanes - 1) / kLanes,
                 {static_cast<float>(area.width()), -1.f, INT_MAX, 0});
  if (const size_t size = squares_ * strips_.size(); size > marks_.size()) {
    marks_.resize(size);
    differences_.resize(size * kLanes, 0.f);
  }
  if (shape.own) return trace_variant(shape.own->variant(shape.variant), shape.params);
  Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, *this); });
}

}  // namespace strokewise
