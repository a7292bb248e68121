// Bases that users bring. Each is a list of variants, and a command places one of them.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>

#include "core/image.hpp"
#include "shapes/path.hpp"
#include "shapes/registry.hpp"
#include "shapes/soft_ellipse.hpp"

namespace strokewise {

// A mask or an outline, centred on the origin, with a long side of 1. Or a path or a soft ellipse,
// which is where it is drawn: those of a drawing are the variants of one basis.
class Variant {
 public:
  Variant(const uint8_t* mask, int width, int height);
  // Outer contours run clockwise, and holes the other way.
  explicit Variant(std::vector<std::vector<Point>> contours) : contours_(std::move(contours)) {
    for (const auto& contour : contours_) {
      for (const Point p : contour)
        half_ = {max(std::abs(p.x), half_.x), max(std::abs(p.y), half_.y)};
    }
  }

  explicit Variant(Path path) : path_(std::move(path)), own_bounds_(path_->bounds()) {}
  explicit Variant(const SoftEllipse& soft) : soft_(soft), own_bounds_(soft.bounds()) {}

  const std::optional<Path>& path() const { return path_; }
  const std::optional<SoftEllipse>& soft() const { return soft_; }
  const std::vector<std::vector<Point>>& contours() const { return contours_; }
  float diameter() const { return diameter_; }  // Of a mask.
  bool is_mask() const { return !levels_.empty(); }
  Box bounds(const float* p) const {
    if (path_ || soft_) return own_bounds_;
    return RotatedRectangle::bounds(Params{{p[0], p[1], p[2] * half_.x, p[2] * half_.y, p[3]}});
  }

  // A placed mask's coverage at any points of a raster.
  class View {
   public:
    View(const Variant& variant, const float* params, const Grid& grid,
         float most_texels_a_pixel = 2.45f);
    Wide at(const Wide& x, const Wide& y) const {
      const Wide u = clamp(across_.x * x + across_.y * y + origin_.x, 0.f, limit_.x);
      const Wide v = clamp(down_.x * x + down_.y * y + origin_.y, 0.f, limit_.y);
      const Wide column = truncate(u), row = truncate(v), right = u - column;
      Wide near[4];
      gather_bytes<4>(quads_, row, stride_, column, near);
      const Wide upper = near[0] + right * (near[1] - near[0]);
      const Wide lower = near[2] + right * (near[3] - near[2]);
      return (upper + (v - row) * (lower - upper)) * strength_;
    }

   private:
    const uint32_t* quads_;
    int stride_;
    Point across_, down_, origin_, limit_;
    float strength_;
  };

 private:
  // Each entry holds a texel and its three neighbours, so that one read serves an interpolation.
  struct Level {
    int width, height;
    std::vector<uint32_t> quads;  // With a border of zeros.
  };

  Point half_{};  // Of its box.
  float diameter_ = 1;
  std::vector<Level> levels_;
  std::vector<std::vector<Point>> contours_;
  std::optional<Path> path_;
  std::optional<SoftEllipse> soft_;
  Box own_bounds_{};
};

// A compiled function could not draw this variant.
struct DrawFailure : std::runtime_error {
  explicit DrawFailure(int variant) : std::runtime_error(std::to_string(variant)) {}
};

class UserBasis {
 public:
  // Fills a mask of width by height for one row of parameters. Returns 1 if it could.
  using Draw = int (*)(const double* params, float* mask, int width, int height);
  struct Compiled {
    Draw draw = nullptr;
    std::vector<double> params;  // A row for each variant.
    int side = 0;
  };

  // Variants that are null are drawn by `compiled` when they are first needed.
  UserBasis(std::vector<std::shared_ptr<Variant>> variants,
            std::vector<std::vector<int>> neighbours, bool rotates, Compiled compiled)
      : neighbours(std::move(neighbours)),
        rotates(rotates),
        compiled_(std::move(compiled)),
        variants_(std::move(variants)),
        ready_(variants_.size()) {
    for (size_t i = 0; i < variants_.size(); ++i) ready_[i] = variants_[i].get();
  }

  int size() const { return static_cast<int>(variants_.size()); }
  const Variant& variant(int index) const;

  const std::vector<std::vector<int>> neighbours;  // The variants that polishing tries next.
  const bool rotates;

 private:
  const Compiled compiled_;
  mutable std::vector<std::shared_ptr<Variant>> variants_;
  mutable std::vector<std::atomic<const Variant*>> ready_;
  mutable std::mutex drawing_;
};

// Null for any other shape.
inline const Path* path_of(const Shape& shape) {
  if (!shape.own) return nullptr;
  const std::optional<Path>& path = shape.own->variant(shape.variant).path();
  return path ? &*path : nullptr;
}
inline const Shade* shade_of(const Shape& shape) {
  const Path* path = path_of(shape);
  return path && path->shade ? &*path->shade : nullptr;
}

inline bool is_ink(const Shape& shape) {
  const Path* path = path_of(shape);
  return path && path->is_ink;
}

inline float extent_of(const Shape& shape) {
  float extent = 0;
  visit_basis(shape, [&](auto basis) { extent = basis.extent(shape.params); });
  return extent * (shape.own ? shape.own->variant(shape.variant).diameter() : 1);
}

inline Box bounds(const Shape& shape) {
  if (shape.own) return shape.own->variant(shape.variant).bounds(shape.params);
  return outline_bounds(shape);
}

}  // namespace strokewise
