// Where a shape may be, and how large.
#pragma once

#include "shapes/user_basis.hpp"

namespace strokewise {

// `Pose` stands for a user's basis, whose extent is in units of a variant's long side.
struct Limits {
  Box box;
  Extent extent;

  Limits for_variant(const Variant& variant) const {
    if (extent.is_free()) return *this;
    return {box, {extent.least / variant.diameter(), extent.most / variant.diameter()}};
  }

  template <class Basis>
  bool allow(const float* p) const {
    return box.holds(Basis::bounds(p)) && (extent.is_free() || extent.holds(Basis::extent(p)));
  }

  // So that the best of a round's trials is one of the right size.
  template <class Basis>
  void screen(const Wide* tried, Wide& gains) const {
    if (extent.is_free()) return;
    float losses[Wide::kSize];
    for (int lane = 0; lane < Wide::kSize; ++lane) {
      Params params;
      for (int i = 0; i < kParamCount<Basis>; ++i) params[i] = tried[i][lane];
      losses[lane] = lane == 0 || extent.holds(Basis::extent(params)) ? 0 : 1e30f;
    }
    gains -= Wide::load(losses);
  }

  bool has_extent_of(const Shape& shape) const {
    return extent.is_free() || extent.holds(extent_of(shape));
  }

  // Scales it about its centre. A fixed width stays, so that can take a few tries.
  void resize(Shape& shape) const {
    for (int tries = 0; tries < 4 && !has_extent_of(shape); ++tries) {
      const float scale = extent.scale_for(extent_of(shape));
      const auto [x0, y0, x1, y1] = bounds(shape);
      visit_basis(shape, [&]<class Basis>(Basis) {
        for (int i = 0; i < kParamCount<Basis>; ++i) {
          const char kind = Basis::kKinds[i];
          const float centre = kind == 'x' ? (x0 + x1) / 2 : kind == 'y' ? (y0 + y1) / 2 : 0;
          if (kind != 'a' && kind != 'w')
            shape.params[i] = centre + scale * (shape.params[i] - centre);
        }
      });
    }
  }
};

}  // namespace strokewise
