// The pixels that a table covers: a range of columns for each of some rows.
#pragma once

#include "raster/rasterizer.hpp"
#include "shapes/command.hpp"

namespace strokewise {

struct Region {
  int top = 0, rows = 0;
  // Left ends are at the start of a block. Both have spare entries, to be read as vectors.
  std::vector<float> left, right;

  static Region whole(const Grid& grid) {
    const size_t size = grid.height + kLanes;
    return {0, grid.height, std::vector(size, 0.f), std::vector<float>(size, grid.width)};
  }

  // Where a shape may move while it is polished: itself, enlarged about its centre.
  void surround(const Coverage& coverage, const Grid& grid) {
    const auto& runs = coverage.runs;
    rows = 0;
    if (runs.empty()) return;
    float area = 0;
    Point centre{0, 0};
    for (const Coverage::Run& run : runs) {
      const float width = run.right - run.left;
      area += width;
      centre.x += width * 0.5f * (run.left + run.right);
      centre.y += width * (run.row + 0.5f);
    }
    centre = {centre.x / area, centre.y / area};
    const auto grown_x = [&](int x) { return centre.x + kRegionGrowth * (x - centre.x); };
    const auto grown_y = [&](int y) { return centre.y + kRegionGrowth * (y - centre.y); };
    const auto above = [&](int row) {
      return static_cast<int>(clamp(min(grown_y(row), row) - kRegionMargin, 0, grid.height));
    };
    const auto below = [&](int row) {
      return static_cast<int>(
          clamp(max(grown_y(row + 1), row + 1) + kRegionMargin + 0.5f, 0, grid.height));
    };

    top = above(runs.front().row);
    rows = below(runs.back().row) - top;
    left.assign(rows + 2 * kLanes, grid.width - 1);
    right.assign(rows + 2 * kLanes, 0);
    const auto widen = [&](int begin, int end, float from, float to) {
      for (int row = begin - top; row < end - top; ++row) {
        left[row] = min(left[row], from - kRegionMargin);
        right[row] = max(right[row], to + kRegionMargin);
      }
    };
    for (const Coverage::Run& run : runs) {
      widen(above(run.row), below(run.row), min(grown_x(run.left), run.left),
            max(grown_x(run.right), run.right));
    }
    for (int row = 0; row < rows + kLanes; row += kLanes) {
      const F8 first = truncate(max(F8::load(&left[row]), 0.f) * (1.f / kLanes)) * kLanes;
      const F8 end = truncate(max(F8::load(&right[row]), first) * (1.f / kLanes) + 1.f) * kLanes;
      first.store(&left[row]);
      min(end, grid.width).store(&right[row]);
    }
  }
};

}  // namespace strokewise
