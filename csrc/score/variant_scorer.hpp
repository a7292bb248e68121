#pragma once

#include "score/moments.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

// Scores variants on the pixels themselves, since they have too many edges for a table to help. It
// reads only some columns of a large one, so that a score has a bounded cost.
template <class SceneAt>
class VariantScorer {
 public:
  VariantScorer(const Shape& shape, const Grid& grid, const Rules& rules, SceneAt scene_at)
      : basis_(*shape.own), grid_(grid), rules_(rules), scene_at_(scene_at) {
    choose(shape.variant);
  }

  void choose(int variant) { variant_ = &basis_.variant(variant); }
  // Keeps to one set of columns, so that small moves are compared fairly.
  void hold_columns(const float* params) {
    step_ = step_for(grid_.pixels(variant_->bounds(params)));
  }

  template <class Basis>
  SW_HOT Solution score(const float* params, float to_beat = 0) const {
    const Rect area = grid_.pixels(variant_->bounds(params));
    if (area.empty() || !variant_->is_mask() || (!basis_.rotates && params[3] != 0)) return {};
    const Variant::View view(*variant_, params, grid_, 1.7f);  // Softer, as columns are skipped.
    const int step = step_ ? step_ : step_for(area);
    MomentSums sums;
    const int first = area.x0 / kBlockColumns, end = blocks_for(area.x1);
    for (int strip = area.y0 / kStripRows; strip * kStripRows < area.y1; ++strip) {
      const Wide rows = rows_of(strip) + 0.5f, present = below(rows, grid_.height);
      const size_t origin = static_cast<size_t>(strip) * blocks_across(grid_);
      // Every second strip is read between its neighbours' columns.
      const int shift = strip % 2 * (step / 2);
      for (int block = (first + shift + step - 1) / step * step - shift; block < end;
           block += step) {
        const Wide columns = columns_of(block) + 0.5f;
        sums.add(scene_at_(origin + block),
                 view.at(columns, rows) * present * below(columns, grid_.width));
      }
    }
    Solution best = solve(sums.total(), rules_, to_beat / step);
    best.gain *= step;
    return best;
  }

 private:
  static int step_for(const Rect& area) {
    // Reading more costs time in proportion, and lowers the error by 3% at most.
    constexpr int kPixels = 320, kFewestColumns = 7;
    const int pixels = strips_for(area.height()) * kStripRows * area.width();
    return std::max(1, std::min(area.width() / kFewestColumns, pixels / kPixels + 1));
  }

  const UserBasis& basis_;
  const Variant* variant_;
  const Grid& grid_;
  const Rules rules_;
  const SceneAt scene_at_;
  int step_ = 0;
};

}  // namespace strokewise
