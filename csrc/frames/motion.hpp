// How each part of a frame moves into the next, by matching blocks from coarse to fine.
#pragma once

#include <vector>

#include "core/grid.hpp"

namespace strokewise::frames {

// Brightness in levels. Its edges are repeated for a margin, so a block may hang over them.
class Plane {
 public:
  static constexpr int kMargin = 16;

  template <class LevelAt>
  Plane(int width, int height, LevelAt level_at)
      : width(width), height(height), stride(width + 2 * kMargin) {
    levels_.resize(static_cast<size_t>(stride) * (height + 2 * kMargin));
    for (int y = 0; y < height; ++y) {
      float* const row = &levels_[(y + kMargin) * stride + kMargin];
      for (int x = 0; x < width; ++x) row[x] = level_at(x, y);
      std::fill_n(row - kMargin, kMargin, row[0]);
      std::fill_n(row + width, kMargin, row[width - 1]);
    }
    for (int y = 0; y < kMargin; ++y) {
      std::copy_n(at(-kMargin, 0), stride, &levels_[y * stride]);
      std::copy_n(at(-kMargin, height - 1), stride, &levels_[(height + kMargin + y) * stride]);
    }
  }

  const float* at(int x, int y) const { return &levels_[(y + kMargin) * stride + x + kMargin]; }

  int width, height, stride;

 private:
  std::vector<float> levels_;
};

// From half the frame's size down.
std::vector<Plane> pyramid_of(Pixels pixels, int width, int height);

class Motion {
 public:
  Motion() = default;
  Motion(const std::vector<Plane>& before, const std::vector<Plane>& after);

  // In the frame's pixels.
  Point at(Point place) const;

  // All in levels.
  float usual_misfit = 0;  // How far the median block is from its match, which is mostly noise.
  float misfit = 0;        // The mean of that, at a smaller size.
  float contrast = 0;      // How far blocks of that size are from being flat.

 private:
  struct Field {
    int across = 1, down = 1;
    std::vector<Point> shifts{Point{}};

    Point at(int column, int row) const {
      return shifts[std::clamp(row, 0, down - 1) * across + std::clamp(column, 0, across - 1)];
    }
  };

  Field field_;
};

}  // namespace strokewise::frames
