// Bases that users bring. Each is a family of figures, and a command places one of them.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>

#include "core/moments.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

// A mask or an outline, centred on the origin, with a long side of 1.
class Figure {
 public:
  Figure(const uint8_t* mask, int width, int height);
  // Outer contours run clockwise, and holes the other way.
  explicit Figure(std::vector<std::vector<Point>> contours);

  const std::vector<std::vector<Point>>& contours() const { return contours_; }
  bool is_mask() const { return !levels_.empty(); }
  Box bounds(const Params& params) const;

  // A placed mask's coverage at any points of a raster.
  class View {
   public:
    View(const Figure& figure, const Params& params, const Grid& grid,
         float most_texels_a_pixel = 2.45f);
    F8 at(const F8& x, const F8& y) const {
      const F8 u = clamp(across_.x * x + across_.y * y + origin_.x, 0.f, limit_.x);
      const F8 v = clamp(down_.x * x + down_.y * y + origin_.y, 0.f, limit_.y);
      const F8 column = floor(u), row = floor(v), right = u - column;
      F8 near[4];
      gather_bytes(quads_, row, stride_, column, near);
      const F8 upper = near[0] + right * (near[1] - near[0]);
      const F8 lower = near[2] + right * (near[3] - near[2]);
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
  std::vector<Level> levels_;
  std::vector<std::vector<Point>> contours_;
};

// A compiled function could not draw this variant.
struct DrawFailure : std::runtime_error {
  explicit DrawFailure(int variant) : std::runtime_error(std::to_string(variant)) {}
};

class Family {
 public:
  // Fills a mask of width by height for one row of parameters. Returns 1 if it could.
  using Draw = int (*)(const double* params, float* mask, int width, int height);
  struct Compiled {
    Draw draw = nullptr;
    std::vector<double> params;  // A row for each variant.
    int side = 0;
  };

  // Figures that are null are drawn by `compiled` when they are first needed.
  Family(std::vector<std::shared_ptr<Figure>> figures, std::vector<std::vector<int>> neighbours,
         bool rotates, Compiled compiled);

  int size() const { return static_cast<int>(figures_.size()); }
  int variant(const Params& params) const {
    return static_cast<int>(clamp(params[4] + 0.5f, 0, size() - 1));
  }
  const Figure& figure(const Params& params) const;

  const std::vector<std::vector<int>> neighbours;  // The variants that polishing tries next.
  const bool rotates;

 private:
  const Compiled compiled_;
  mutable std::vector<std::shared_ptr<Figure>> figures_;
  mutable std::vector<std::atomic<const Figure*>> ready_;
  mutable std::mutex drawing_;
};

inline Box bounds(const Shape& shape) {
  if (shape.family) return shape.family->figure(shape.params).bounds(shape.params);
  return outline_bounds(shape);
}

// Scores figures on the pixels themselves, since they have too many edges for a table to help. It
// reads only some rows of a large one, so that a score has a bounded cost.
template <class SceneAt>
class FigureScorer {
 public:
  FigureScorer(const Family& family, const Grid& grid, const Rules& rules, SceneAt scene_at)
      : family_(family), grid_(grid), rules_(rules), scene_at_(scene_at) {}

  // Keeps to one set of rows, so that small moves are compared fairly.
  void hold_rows(const Params& params) {
    step_ = step_for(grid_.pixels(family_.figure(params).bounds(params)));
  }

  template <class Basis>
  [[gnu::flatten, gnu::noinline]] Solution score(const Params& params, float to_beat = 0) const {
    const Figure& figure = family_.figure(params);
    const Rect area = grid_.pixels(figure.bounds(params));
    if (area.empty() || !figure.is_mask() || (!family_.rotates && params[3] != 0)) return {};
    const Figure::View view(figure, params, grid_, 1.7f);  // Softer, as rows are skipped.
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
    constexpr int kBlocks = 40, kFewestRows = 7;
    const int blocks = (area.width() + kLanes - 1) / kLanes;
    return std::max(1, std::min(area.height() / kFewestRows, blocks * area.height() / kBlocks + 1));
  }

  const Family& family_;
  const Grid& grid_;
  const Rules rules_;
  const SceneAt scene_at_;
  int step_ = 0;
};

}  // namespace strokewise
