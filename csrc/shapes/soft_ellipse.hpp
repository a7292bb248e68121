// The `soft-ellipse` basis: cx, cy, rx, ry, degrees, and the share of each radius that fades.
#pragma once

#include "core/grid.hpp"
#include "shapes/rotated_ellipse.hpp"

namespace strokewise {

// Coverage, at a share of the way from the rim to the core.
template <class T>
T fade(const T& share) {
  const T t = clamp(share, 0.f, 1.f);
  return t * t * (3.f - 2.f * t);
}

struct SoftEllipse {
  static constexpr int kParams = 6;
  float p[kParams];

  Box bounds() const { return RotatedEllipse::bounds(p); }

  // Its coverage at any points of a raster.
  class View {
   public:
    View(const SoftEllipse& shape, const Grid& grid) : softness_(clamp(shape.p[5], 0, 1)) {
      const float* p = shape.p;
      const Turn turn(p[4]);
      const float thinnest = 0.5f / min(grid.scale_x, grid.scale_y);
      const float rx = max(p[2], thinnest), ry = max(p[3], thinnest);
      strength_ = p[2] * p[3] / (rx * ry);
      centre_ = grid.on_raster({p[0], p[1]});
      along_ = {turn.cos / (rx * grid.scale_x), turn.sin / (rx * grid.scale_y)};
      aside_ = {-turn.sin / (ry * grid.scale_x), turn.cos / (ry * grid.scale_y)};
    }

    template <class T>
    T at(const T& x, const T& y) const {
      const T dx = x - centre_.x, dy = y - centre_.y;
      const T u = dx * along_.x + dy * along_.y, v = dx * aside_.x + dy * aside_.y;
      const T radius = max(sqrt(u * u + v * v), 1e-6f);
      // To antialias it, the fade is never narrower than about a pixel.
      const T gx = u * along_.x + v * aside_.x, gy = u * along_.y + v * aside_.y;
      const T width = max(1.2f * sqrt(gx * gx + gy * gy) / radius, max(softness_, 1e-9f));
      return strength_ * fade(0.5f + (1 - softness_ / 2 - radius) / width);
    }

   private:
    float softness_, strength_;
    Point centre_, along_, aside_;
  };
};

}  // namespace strokewise
