#include "rasterizer.hpp"

#include <climits>

namespace strokewise {
namespace {

// A slice of an edge that strays further than this from its chord, in square pixels, is cut up.
constexpr float kFlatness = 0.01f;

}  // namespace

// Adds a straight piece of an edge that lies within one row.
inline void Rasterizer::add_segment(int row, float xa, float xb, float weight) {
  float* line = &differences_[row * stride_];
  Extent& extent = extents_[row];
  const float width = static_cast<float>(area_.width());
  float left = min(xa, xb), right = max(xa, xb);
  if (!(left >= 0 && right < width)) {
    // What lies left of the area covers all of it, and what lies right of it covers none.
    const float run = max(right - left, 1e-9f);
    const float before = right <= 0 ? 1 : clamp(-left / run, 0, 1);
    const float after = left >= width ? 1 : clamp((right - width) / run, 0, 1);
    line[0] += weight * before;
    line[area_.width()] += weight * after;
    weight *= 1 - before - after;
    left = clamp(left, 0, width);
    right = clamp(right, 0, width);
  }
  const int first = static_cast<int>(left), last = static_cast<int>(right);
  extent = {std::min(extent.first, first), std::max(extent.last, last)};
  const float first_part = first + 1 - left, last_part = right - last;
  if (first == last) {
    const float middle = 0.5f * (left + right) - first;
    line[first] += weight * (1 - middle);
    line[first + 1] += weight * middle;
    return;
  }
  const float slope = weight / (right - left);
  const float head = slope * first_part, head_area = 0.5f * head * first_part;
  const float tail = slope * last_part, tail_area = 0.5f * tail * last_part;
  line[first] += head_area;
  float carried = head - head_area;
  for (int x = first + 1; x < last; ++x) {
    line[x] += carried + 0.5f * slope;
    carried = 0.5f * slope;
  }
  line[last] += carried + tail - tail_area;
  line[last + 1] += tail_area;
}

template <class XAt>
void Rasterizer::edge(float top, float bottom, float coverage, XAt x_at) {
  top = top * grid_.scale_y - area_.y0;
  bottom = bottom * grid_.scale_y - area_.y0;
  const float begin = max(top, 0), end = min(bottom, area_.height());
  if (!(end > begin && bottom - top > 1e-6f)) return;
  const float per_row = 1 / (bottom - top);
  const auto x_of = [&](const F8& y) {
    return x_at(min((y - top) * per_row, 1.f)) * F8(grid_.scale_x) - area_.x0;
  };

  const int end_row = static_cast<int>(std::ceil(end));
  for (int row = static_cast<int>(begin); row < end_row; row += kLanes) {
    const F8 rows = F8::iota() + row;
    const F8 ya = clamp(rows, begin, end), yb = min(rows + 1.f, end);
    const F8 xa = x_of(ya), xb = x_of(yb), heights = yb - ya;
    const F8 bulge = (x_of(0.5f * (ya + yb)) - 0.5f * (xa + xb)) * heights;
    for (int i = 0; i < std::min(kLanes, end_row - row); ++i) {
      if (std::abs(bulge[i]) < kFlatness) {
        add_segment(row + i, xa[i], xb[i], coverage * heights[i]);
        continue;
      }
      // Twice as many pieces stray a quarter as far in all.
      const int pieces = std::abs(bulge[i]) < 4 * kFlatness    ? 2
                         : std::abs(bulge[i]) < 16 * kFlatness ? 4
                                                               : kLanes;
      const float step = heights[i] / pieces;
      const F8 cuts = x_of(ya[i] + (F8::iota() + 1.f) * step);
      for (int j = 0; j < pieces; ++j) {
        add_segment(row + i, j ? cuts[j - 1] : xa[i], cuts[j], coverage * step);
      }
    }
  }
}

void Rasterizer::cover(const Shape& shape, const Grid& grid, int top, int bottom, Coverage& out) {
  out.runs.clear();
  grid_ = grid;
  area_ = grid.pixels(bounds(shape));
  area_.y0 = std::max(area_.y0, top);
  area_.y1 = std::min(area_.y1, bottom);
  if (area_.empty()) return out.values.clear();

  stride_ = (area_.width() / kLanes + 2) * kLanes;
  differences_.resize(std::max(differences_.size(), stride_ * area_.height()));
  extents_.assign(area_.height(), {INT_MAX, -1});
  Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, *this); });

  const int first_block = area_.x0 / kLanes;
  size_t block_count = 0;
  out.runs.reserve(area_.height());
  for (int row = 0; row < area_.height(); ++row) {
    const auto [first, last] = extents_[row];
    if (last < 0) continue;
    const Coverage::Run run{area_.y0 + row - top, area_.x0 + std::min(first, area_.width() - 1),
                            area_.x0 + std::min(last + 1, area_.width())};
    out.runs.push_back(run);
    block_count += run.end() - run.first();
  }

  out.values.resize(block_count);
  F8* value = out.values.data();
  for (const Coverage::Run& run : out.runs) {
    float* line = &differences_[(run.row + top - area_.y0) * stride_];
    F8 carried = 0.f;
    const int end = run.end() - first_block;
    for (int block = run.first() - first_block; block < end; ++block) {
      const F8 sums = prefix_sum(F8::load(line + block * kLanes));
      F8(0.f).store(line + block * kLanes);
      *value++ = clamp(carried + sums, 0.f, 1.f);
      carried += sums[kLanes - 1];
    }
    F8(0.f).store(line + end * kLanes);
  }
}

}  // namespace strokewise
