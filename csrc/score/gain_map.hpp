// What one paint would gain at each pixel around a shape, summed down the columns. A polygon's gain
// is then a sum along its edges. Shapes that are alike read the same few values of each column, so
// a vector of them is scored at once.
#pragma once

#include "core/image.hpp"
#include "score/map_frame.hpp"

namespace strokewise {

class GainMap {
 public:
  // For the pixels of `area`, at least, and a shape whose solution is `now`. scene_at takes a
  // block's place in the image.
  template <class SceneAt>
  void build(const Rect& area, const Grid& grid, const Solution& now, SceneAt scene_at) {
    const Paint paint = now.paint;
    const int first_block = area.x0 / kBlockColumns, blocks = blocks_for(area.x1) - first_block;
    const int first_strip = area.y0 / kStripRows, strips = strips_for(area.y1) - first_strip;
    const Rect held{first_block * kBlockColumns, first_strip * kStripRows,
                    (first_block + blocks) * kBlockColumns, (first_strip + strips) * kStripRows};
    frame_ = MapFrame::of(held, grid, now.gain);

    const size_t stride = stride_ = held.height() + kStripRows, across = blocks_across(grid);
    make_room(sums_, stride * held.width() + kStripRows + kInterpolationSlack);
    make_room(carried_, blocks);
    float* const sums = sums_.data();
    Wide* const carried = carried_.data();
    std::fill_n(carried, blocks, 0.f);
    for (int x = 0; x <= held.width(); ++x) F8(0.f).store(sums + x * stride);
    for (int strip = 0; strip < strips; ++strip) {
      const size_t origin = (first_strip + strip) * across + first_block;
      float* to = sums + (strip + 1) * kStripRows;
      for (int block = 0; block < blocks; ++block) {
        const Wide down = carried[block] + prefix_sums(scene_at(origin + block).gain_of(paint));
        carried[block] = last_lanes(down);
        for (int k = 0; k < kBlockColumns; ++k, to += stride) half(down, k).store(to);
      }
    }
  }

  template <class Basis>
  Wide compare(const Wide* params) const {
    return frame_.compare<Basis>(params, *this);
  }

  // These three are for MapFrame.
  static float first(const Wide& values) { return values[0]; }
  static Wide numbers() { return Wide::iota(); }
  template <size_t kCorners>
  Wide around(const std::array<PointOf<Wide>, kCorners>& corners) const {
    Box boxes[kCorners];
    for (size_t i = 0; i < kCorners; ++i) {
      const auto& [x, y] = corners[i];
      boxes[i] = {smallest(x), smallest(y), largest(x), largest(y)};
    }
    Wide gains = 0.f;
    for (size_t i = 0, j = kCorners - 1; i < kCorners; j = i++) {
      const Box &a = boxes[j], &b = boxes[i];
      const auto is_point = [](const Box& box) { return box.x0 == box.x1 && box.y0 == box.y1; };
      if (is_point(a) && is_point(b)) continue;
      gains += along(corners[j], corners[i],
                     {min(a.x0, b.x0), min(a.y0, b.y0), max(a.x1, b.x1), max(a.y1, b.y1)});
    }
    return gains;
  }

 private:
  // The integral of the sums from one point to another. `box` holds them.
  Wide along(const PointOf<Wide>& from, const PointOf<Wide>& to, const Box& box) const {
    const Wide run = to.x - from.x, sign = 1.f - 2.f * below(run, 0.f);
    // Here x is counted from `from`, which keeps a steep edge precise.
    const Wide low = min(run, 0.f), high = max(run, 0.f);
    const Wide half_slope = 0.5f * sign * (to.y - from.y) / max(high - low, 1e-6f);
    const size_t stride = stride_;

    Wide total = 0.f;
    // Its rows are read in several parts if there are many, and each adds what lies in its own.
    const auto add_columns = [&](int first, int end, float top, float bottom) {
      bottom = clamp(bottom, 0, frame_.size.y);
      const auto add_part = [&](int row, auto above) {
        const float* sums = sums_.data() + first * stride + (kStripRows - 1) + row;
        const Wide y = from.y - row, reach = min(frame_.size.y - row, kInterpolated);
        Wide x = first - from.x, before = clamp(x, low, high);
        for (int column = first; column < end; ++column, sums += stride) {
          const Wide after = clamp(x += 1.f, low, high);
          const Wide place = clamp(y + half_slope * (before + after), 0.f, reach);
          total += (after - before) * (interpolate(sums, place) - above(sums));
          before = after;
        }
      };
      int row = static_cast<int>(clamp(top, 0, frame_.size.y));
      add_part(row, [](const float*) { return 0.f; });
      while ((row += kInterpolated) < bottom)
        add_part(row, [](const float* sums) { return *sums; });
    };

    int first = static_cast<int>(clamp(box.x0, 0, frame_.size.x));
    const int end = static_cast<int>(std::ceil(clamp(box.x1, 0, frame_.size.x)));
    // With fewer columns, starting takes most of the time. The shapes differ by the other rows.
    constexpr int kFewestColumns = 8, kUsualRows = 20;
    const float rows = box.y1 - box.y0;
    if (rows < kInterpolated || end - first < 2 * kFewestColumns) {
      add_columns(first, end, box.y0, box.y1);
      return sign * total;
    }
    // Fewer columns of a long edge have fewer rows.
    const int columns =
        std::max(kFewestColumns, static_cast<int>((box.x1 - box.x0) * kUsualRows / rows));
    const auto y_at = [&](int x) {
      return from.y + 2.f * half_slope * clamp(x - from.x, low, high);
    };
    for (Wide before = y_at(first); first < end; first += columns) {
      const int last = std::min(first + columns, end);
      const Wide after = y_at(last);
      add_columns(first, last, smallest(min(before, after)), largest(max(before, after)));
      before = after;
    }
    return sign * total;
  }

  MapFrame frame_{};
  size_t stride_ = 0;
  Buffer<float> sums_;  // Each column starts with a strip of zeros.
  Buffer<Wide> carried_;
};

}  // namespace strokewise
