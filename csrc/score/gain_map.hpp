// What one paint would gain at each pixel around a shape, summed down the columns. A polygon's gain
// is then a sum along its edges. Shapes that are alike read the same few values of each column, so
// a vector of them is scored at once.
#pragma once

#include "core/image.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

class GainMap {
 public:
  // For the pixels of `area`, at least, and a shape whose solution is `now`. scene_at takes a
  // block's place in the image.
  template <class SceneAt>
  void build(const Rect& area, const Grid& grid, const Solution& now, SceneAt scene_at) {
    const Paint paint = now.paint;
    // A coarser grid stands in for the finer one, where fewer pixels are partly covered.
    partial_gain_ = grid.scale_x < 0.99f ? 0 : now.gain;
    const int first_block = area.x0 / kBlockColumns, blocks = blocks_for(area.x1) - first_block;
    const int first_strip = area.y0 / kStripRows, strips = strips_for(area.y1) - first_strip;
    const Rect held{first_block * kBlockColumns, first_strip * kStripRows,
                    (first_block + blocks) * kBlockColumns, (first_strip + strips) * kStripRows};
    scale_ = {grid.scale_x, grid.scale_y};
    origin_ = {1.f * held.x0, 1.f * held.y0};
    size_ = {min(held.x1, grid.width) - origin_.x, min(held.y1, grid.height) - origin_.y};
    // Past the image there is nothing to gain or lose, so shapes may go there.
    limits_ = {held.x0 > 0 ? 0 : -INFINITY, held.y0 > 0 ? 0 : -INFINITY,
               held.x1 < grid.width ? size_.x : INFINITY,
               held.y1 < grid.height ? size_.y : INFINITY};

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

  // How much more each of a vector of shapes gains than the first. It is far below zero for those
  // that leave the map, or are the first turned inside out, and for all others if the first is
  // such.
  template <class Basis>
  Wide compare(const Wide* params) const {
    auto corners = Basis::polygon(params);
    constexpr int kCorners = std::tuple_size_v<decltype(corners)>;
    Box boxes[kCorners];
    PointOf<Wide> least{INFINITY, INFINITY}, most{-INFINITY, -INFINITY};
    for (int i = 0; i < kCorners; ++i) {
      auto& [x, y] = corners[i];
      // Neither NaN nor a huge number may become an index.
      x = clamp(x * scale_.x - origin_.x, -kFarthest, kFarthest);
      y = clamp(y * scale_.y - origin_.y, -kFarthest, kFarthest);
      boxes[i] = {smallest(x), smallest(y), largest(x), largest(y)};
      least = {min(x, least.x), min(y, least.y)};
      most = {max(x, most.x), max(y, most.y)};
    }

    Wide gains = 0.f, area = 0.f, perimeter = 0.f;
    for (int i = 0, j = kCorners - 1; i < kCorners; j = i++) {
      const Box &a = boxes[j], &b = boxes[i];
      const Wide across = corners[i].x - corners[j].x, down = corners[i].y - corners[j].y;
      area += across * (corners[i].y + corners[j].y);
      perimeter += sqrt(across * across + down * down);
      const auto is_point = [](const Box& box) { return box.x0 == box.x1 && box.y0 == box.y1; };
      if (is_point(a) && is_point(b)) continue;
      gains += along(corners[j], corners[i],
                     {min(a.x0, b.x0), min(a.y0, b.y0), max(a.x1, b.x1), max(a.y1, b.y1)});
    }
    const float sign = std::copysign(1.f, area[0]);
    Wide faults = below(least.x, limits_.x0) + below(least.y, limits_.y0) +
                  below(limits_.x1, most.x) + below(limits_.y1, most.y) +
                  below(sign * area, 2 * kLeastArea);
    if constexpr (requires { Basis::is_simple(params); }) faults += 1.f - Basis::is_simple(params);
    // A partly covered pixel gains more than its share. That counts where shapes are a few pixels
    // wide. It is taken as a band along the outline, with the first shape's mean gain.
    const Wide band = kPartialBand * perimeter, whole = max(0.5f * sign * area, kLeastArea);
    gains = sign * gains +
            band * whole / (band + whole) * (whole[0] < kSmallArea ? partial_gain_ / whole[0] : 0);
    return faults[0] > 0 ? 0.f - Wide::iota() * kFault : gains - gains[0] - faults * kFault;
  }

 private:
  // In pixels. A larger shape would only stretch past the image, for the sake of its outline.
  static constexpr float kPartialBand = 0.25f, kSmallArea = 60;
  static constexpr float kFarthest = 1e6f, kFault = 1e20f;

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
      bottom = clamp(bottom, 0, size_.y);
      const auto add_part = [&](int row, auto above) {
        const float* sums = sums_.data() + first * stride + (kStripRows - 1) + row;
        const Wide y = from.y - row, reach = min(size_.y - row, kInterpolated);
        Wide x = first - from.x, before = clamp(x, low, high);
        for (int column = first; column < end; ++column, sums += stride) {
          const Wide after = clamp(x += 1.f, low, high);
          const Wide place = clamp(y + half_slope * (before + after), 0.f, reach);
          total += (after - before) * (interpolate(sums, place) - above(sums));
          before = after;
        }
      };
      int row = static_cast<int>(clamp(top, 0, size_.y));
      add_part(row, [](const float*) { return 0.f; });
      while ((row += kInterpolated) < bottom)
        add_part(row, [](const float* sums) { return *sums; });
    };

    int first = static_cast<int>(clamp(box.x0, 0, size_.x));
    const int end = static_cast<int>(std::ceil(clamp(box.x1, 0, size_.x)));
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

  Point scale_{}, origin_{}, size_{};
  Box limits_{};
  float partial_gain_ = 0;
  size_t stride_ = 0;
  Buffer<float> sums_;  // Each column starts with a strip of zeros.
  Buffer<Wide> carried_;
};

}  // namespace strokewise
