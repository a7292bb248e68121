#include "raster/edges.hpp"

#include <climits>

#include "raster/nonzero.hpp"

namespace strokewise {

inline void Edges::mark(int number, int first, int end) {
  const auto bit = [](unsigned block) { return uint64_t{1} << block / kSquareBlocks % 64; };
  Strip& strip = strips_[number];
  strip = {std::min(first, strip.first), std::max(end, strip.end),
           strip.marks | (2 * bit(end - 1) - bit(first))};
}

// Notes a straight piece of an edge for each row of a strip. They lie from `left` to `right`.
inline void Edges::note_segments(int strip, const F8& xa, const F8& xb, const F8& weights,
                                 float left, float right) {
  if (noted_ == std::size(segments_)) [[unlikely]] {
    add_noted();
  }
  const auto block_at = [](float x, int columns) {
    return static_cast<int>(static_cast<unsigned>(clamp(x, 0, columns - 1)) / kBlockColumns);
  };
  const F8 low = min(xa, xb), run = max(max(xa, xb) - low, kLeastRun);
  // A piece that is wholly left of the area acts the same from just outside it.
  segments_[noted_++] = {max(low, -1.f - run),
                         run,
                         weights / run,
                         strip,
                         block_at(left, area_.width()),
                         block_at(right + 1, stride_ * kBlockColumns) + 1};
}

// The second difference of the area is stored.
[[gnu::noinline]] void Edges::add_noted() {
  Wide* const all = differences_.data();
  const size_t stride = stride_;
  for (const Segments& segments : std::span(segments_, std::exchange(noted_, 0))) {
    const int first = segments.first, end = segments.end;
    mark(segments.strip, first, end);
    const Wide run = repeated(segments.run), slope = repeated(segments.slope);
    const Wide start = static_cast<float>(first * kBlockColumns) - repeated(segments.left);
    Wide u = start + (half_numbers() + 1.f);
    Wide area_before = area_within(start, run, slope), coverage_before = 0.f;
    Wide* const differences = all + segments.strip * stride;
    for (int block = first; block < end; ++block, u += kBlockColumns) {
      const Wide area = area_within(u, run, slope), coverage = area - shifted_in(area_before, area);
      differences[block] += coverage - shifted_in(coverage_before, coverage);
      area_before = area;
      coverage_before = coverage;
    }
  }
}

template <class XAt>
void Edges::edge(float top, float bottom, float coverage, XAt x_at) {
  top = top * grid_.scale_y - area_.y0;
  bottom = bottom * grid_.scale_y - area_.y0;
  const float begin = max(top, 0), end = min(bottom, area_.height());
  if (!(end > begin && bottom - top > 1e-6f)) return;
  const float per_row = 1 / (bottom - top), scale = grid_.scale_x, origin = area_.x0;
  const auto x_of = [&]<class T>(const T& y) {
    return x_at(min((y - top) * per_row, 1.f)) * T(scale) - origin;
  };

  const int last_strip = (static_cast<int>(std::ceil(end)) - 1) / kLanes;
  for (int strip = static_cast<int>(begin) / kLanes; strip <= last_strip; ++strip) {
    const F8 rows = F8::iota() + strip * kLanes;
    F8 ya = clamp(rows, begin, end), height = clamp(rows + 1.f, begin, end) - ya;
    F8 xa = x_of(ya), xb = x_of(ya + height);
    if constexpr (!kIsCurved<XAt>) {
      const float upper = x_of(max(strip * kLanes, begin)),
                  lower = x_of(min((strip + 1) * kLanes, end));
      note_segments(strip, xa, xb, height * coverage, min(upper, lower), max(upper, lower));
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
        const F8 from = xa + shift, to = xb + shift;
        note_segments(strip, from, to, height * coverage, smallest(min(from, to)),
                      largest(max(from, to)));
      }
    }
  }
}

void Edges::trace_path(const Path& path) {
  std::vector<Chord> chords;
  for (const auto& contour : path.contours) {
    for (Segment segment : contour) {
      bool is_above = true, is_below = true;
      for (int i = 0; i <= segment.degree; ++i) {
        segment.p[i] = grid_.on_raster(segment.p[i]);
        is_above &= segment.p[i].y <= area_.y0;
        is_below &= segment.p[i].y >= area_.y1;
      }
      if (is_above || is_below) continue;
      for_each_chord(segment, segment.chords_for(kPathTolerance),
                     [&](Chord chord, float, float) { chords.push_back(chord); });
    }
  }
  grid_.scale_x = grid_.scale_y = 1;
  for (const auto [from, to] : nonzero_boundary(chords, area_.y0, area_.y1))
    straight_edge(from, to, 1.f, *this);
}

// Coverage may change anywhere, so every block is sampled, and one more brings it back to zero.
template <class View>
void Edges::sample(const View& view, const Box& bounds) {
  const int left = std::clamp(grid_.pixels(bounds).x0 - area_.x0, 0, area_.width() - 1);
  const int blocks = blocks_for(area_.width());
  for (int strip = 0; strip < std::ssize(strips_); ++strip) {
    const Wide rows = rows_of(strip) + (area_.y0 + 0.5f), present = below(rows, area_.y1);
    Wide* const differences = &differences_[strip * stride_];
    Wide before = 0.f;
    int first = blocks, last = -1;
    for (int block = left / kBlockColumns; block < blocks; ++block) {
      const Wide columns = columns_of(block) + (area_.x0 + 0.5f);
      const Wide coverage = view.at(columns, rows) * present * below(columns, area_.x1);
      differences[block] = coverage - shifted_in(before, coverage);
      before = coverage;
      if (any_above_zero(coverage)) first = std::min(first, last = block);
    }
    if (static_cast<size_t>(blocks) < stride_) differences[blocks] = 0.f - shifted_in(before, 0.f);
    if (last >= 0) mark(strip, first, std::min<int>(last + 2, stride_));
  }
}

[[gnu::noinline]] void Edges::trace_variant(const Variant& variant, const float* p) {
  if (variant.path()) return trace_path(*variant.path());
  if (variant.soft()) return sample(SoftEllipse::View(*variant.soft(), grid_), variant.bounds(p));
  if (variant.is_mask()) return sample(Variant::View(variant, p, grid_), variant.bounds(p));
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
}

inline void Edges::begin(const Grid& grid, const Rect& area) {
  grid_ = grid;
  area_ = area;
  stride_ = (area.width() + kLanes - 1) / kLanes * kSquareBlocks;
  strips_.assign(strips_for(area.height()), {INT_MAX, 0, 0});
  differences_.resize(std::max(differences_.size(), stride_ * strips_.size()), 0.f);
}

SW_HOT void Edges::trace(std::span<const Chord> chords, const Rect& area) {
  begin({area.x1, area.y1, 1, 1}, area);
  for (const auto [from, to] : chords) straight_edge(from, to, -1.f, *this);
  add_noted();
}

SW_HOT void Edges::trace(const Shape& shape, const Grid& grid, const Rect& area) {
  begin(grid, area);
  if (shape.own) {
    trace_variant(shape.own->variant(shape.variant), shape.params);
  } else {
    Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, *this); });
  }
  add_noted();
}

}  // namespace strokewise
