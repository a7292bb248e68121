// The pixels that a table covers: a range of columns for each of some rows.
#pragma once

#include "raster/rasterizer.hpp"

namespace strokewise {

struct Region {
  int top = 0, rows = 0;
  // Left ends are at the start of a block. Both have spare entries, to be read as vectors.
  std::vector<float> left, right;

  static Region whole(const Grid& grid);

  // Where a shape may move while it is polished: itself, enlarged about its centre.
  void surround(const Coverage& coverage, const Grid& grid);
};

}  // namespace strokewise
