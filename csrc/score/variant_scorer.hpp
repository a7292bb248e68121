#pragma once

#include "score/moments.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

// Scores variants on the pixels themselves, since they have too many edges for a table to help. It
// reads only some rows of a large one, so that a score has a bounded cost.
template <class SceneAt>
class VariantScorer {
 public:
  VariantScorer(const Shape& shape, const Grid& grid, const Rules& rules, SceneAt scene_at)
      : basis_(*shape.own), grid_(grid), rules_(rules), scene_at_(scene_at) {
    choose(shape.variant);
  }

  void choose(int variant) { variant_ = &basis_.variant(variant); }
  // Keeps to one set of rows, so that small moves are compared fairly.
  void hold_rows(const float* params) { step_ = step_for(grid_.pixels(variant_->bounds(params))); }

  template <class Basis>
  [[gnu::flatten, gnu::noinline]] Solution score(const float* params, float to_beat = 0) const {
    const Rect area = grid_.pixels(variant_->bounds(params));
    if (area.empty() || !variant_->is_mask() || (!basis_.rotates && params[3] != 0)) return {};
    const Variant::View view(*variant_, params, grid_, 1.7f);  // Softer, as rows are skipped.
    const int step = step_ ? step_ : step_for(area);
    MomentSums sums;
    for (int y = (area.y0 + step - 1) / step * step; y < area.y1; y += step) {
      size_t at = static_cast<size_t>(y) * grid_.blocks_across() + area.x0 / kLanes;
      for (int x = area.x0; x < area.x1; x += kLanes, ++at) {
        const F8 columns = F8::iota() + (x + 0.5f);
        sums.add(scene_at_(at), view.at(columns, y + 0.5f) * below(columns, grid_.width));
      }
    }
    Solution best = solve(sums.total(), rules_, to_beat / step);
    best.gain *= step;
    return best;
  }

 private:
  static int step_for(const Rect& area) {
    // Reading more costs time in proportion, and lowers the error by 3% at most.
    constexpr int kBlocks = 40, kFewestRows = 7;
    const int blocks = (area.width() + kLanes - 1) / kLanes;
    return std::max(1, std::min(area.height() / kFewestRows, blocks * area.height() / kBlocks + 1));
  }

  const UserBasis& basis_;
  const Variant* variant_;
  const Grid& grid_;
  const Rules rules_;
  const SceneAt scene_at_;
  int step_ = 0;
};

}  // namespace strokewise
