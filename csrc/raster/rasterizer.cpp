#include "raster/rasterizer.hpp"

namespace strokewise {

void Rasterizer::cover(const Shape& shape, const Grid& grid, int top, int bottom, Coverage& out) {
  out.runs.clear();
  Rect area = grid.pixels(bounds(shape));
  area.y0 = std::max(area.y0, top);
  area.y1 = std::min(area.y1, bottom);
  if (area.empty()) return out.values.clear();
  edges_.trace(shape, grid, area);

  const std::vector<Edges::Strip>& strips = edges_.strips();
  size_t count = 0;
  out.runs.reserve(area.height());
  for (int row = 0; row < area.height(); ++row) {
    const Edges::Strip& strip = strips[row / kLanes];
    const int left = static_cast<int>(strip.left[row % kLanes]);
    const int right = static_cast<int>(strip.right[row % kLanes] + 1);
    if (left >= right) continue;
    out.runs.push_back({area.y0 + row - top, area.x0 + left, area.x0 + right});
    count += out.runs.back().end() - out.runs.back().first();
  }
  out.values.resize(count);

  F8* values = out.values.data();
  auto run = out.runs.begin();
  for (int number = 0; number < static_cast<int>(strips.size()); ++number) {
    const Edges::Strip& strip = strips[number];
    if (strip.first >= strip.end) continue;
    // Each square is turned into a block of each of its rows.
    squares_.resize(std::max<size_t>(squares_.size(), strip.end));
    F8 running = 0.f;
    for (int square = strip.first; square < strip.end; ++square) {
      F8(&blocks)[kLanes] = squares_[square].blocks;
      edges_.take(number, square, running, [&](int column, const F8& c) { blocks[column] = c; });
      for (int x = area.width() - square * kLanes; x < kLanes; ++x) blocks[x] = 0.f;
      transpose(blocks);
    }
    const int first_row = area.y0 + number * kLanes - top, origin = area.x0 / kLanes;
    for (; run != out.runs.end() && run->row < first_row + kLanes; ++run) {
      for (int block = run->first(), end = run->end(); block < end; ++block) {
        *values++ = squares_[block - origin].blocks[run->row - first_row];
      }
    }
  }
}

void draw_masks(std::span<const Shape> shapes, const Grid& grid, float* out) {
  Rasterizer rasterizer;
  Coverage coverage;
  for (const Shape& shape : shapes) {
    float* const mask = out;
    out = std::fill_n(out, static_cast<size_t>(grid.width) * grid.height, 0.f);
    rasterizer.cover(shape, grid, coverage);
    coverage.for_each_block(grid.blocks_across(), [&](size_t i, size_t at) {
      const size_t y = at / grid.blocks_across();
      const int x = at % grid.blocks_across() * kLanes;
      for (int lane = 0; lane < std::min(kLanes, grid.width - x); ++lane)
        mask[y * grid.width + x + lane] = coverage.values[i][lane];
    });
  }
}

}  // namespace strokewise
