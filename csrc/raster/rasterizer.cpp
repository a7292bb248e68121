#include "raster/rasterizer.hpp"

namespace strokewise {

void Coverage::set_shade(const Shade* shade, const Grid& grid, int top) {
  ramp.clear();
  if (!shade) return;
  change = shade->change;
  for (const Run& run : runs) {
    const Wide y = (rows_of(run.strip) + (top + 0.5f)) / grid.scale_y;
    for (int block = run.first; block < run.end; ++block)
      ramp.push_back(shade->ramp((columns_of(block) + 0.5f) / grid.scale_x, y));
  }
}

template <bool kIsWinding, class Trace>
inline void Rasterizer::gather(Rect area, const Grid& grid, int top, int bottom, Coverage& out,
                               Trace trace) {
  out.runs.clear();
  out.across = blocks_across(grid);
  area.y0 = std::max(area.y0, top);
  area.y1 = std::min(area.y1, bottom);
  if (area.empty()) return out.values.clear();
  area.x0 -= area.x0 % kBlockColumns;
  area.y0 -= area.y0 % kStripRows;
  trace(area);

  const Buffer<Edges::Strip>& strips = edges_.strips();
  size_t count = 0;
  for (const Edges::Strip& strip : strips) count += std::max(strip.end - strip.first, 0);
  make_room(out.values, count);
  out.runs.reserve(strips.size());

  const int origin = area.x0 / kBlockColumns, blocks = blocks_for(area.width());
  const Wide last_inside = below(columns_of(blocks - 1), area.width());
  Wide* values = out.values.data();
  for (int number = 0; number < std::ssize(strips); ++number) {
    const int first = strips[number].first, end = std::min(strips[number].end, blocks);
    if (first >= end) continue;
    Wide running = 0.f;
    edges_.take<kIsWinding>(number, first, strips[number].end - first, running,
                            [=](int i, const Wide& coverage) { values[i] = coverage; });
    values += end - first;
    values[-1] = values[-1] * (end == blocks ? last_inside : 1.f);
    out.runs.push_back({(area.y0 - top) / kStripRows + number, origin + first, origin + end});
  }
  out.values.resize(values - out.values.data());
}

void Rasterizer::cover(const Shape& shape, const Grid& grid, int top, int bottom, Coverage& out) {
  gather<false>(grid.pixels(bounds(shape)), grid, top, bottom, out,
                [&](const Rect& area) { edges_.trace(shape, grid, area); });
  out.set_shade(shade_of(shape), grid, top);
}

void Rasterizer::wind(std::span<const Chord> chords, const Box& box, const Grid& grid, int top,
                      int bottom, Coverage& out) {
  gather<true>(Grid{grid.width, grid.height, 1, 1}.pixels(box), grid, top, bottom, out,
               [&](const Rect& area) { edges_.trace(chords, area); });
}

void draw_masks(std::span<const Shape> shapes, const Grid& grid, float* out) {
  Rasterizer rasterizer;
  Coverage coverage;
  for (const Shape& shape : shapes) {
    float* const mask = out;
    out = std::fill_n(out, static_cast<size_t>(grid.width) * grid.height, 0.f);
    rasterizer.cover(shape, grid, coverage);
    const Wide* values = coverage.values.data();
    for (const Coverage::Run& run : coverage.runs) {
      const int top = run.strip * kStripRows, rows = std::min(kStripRows, grid.height - top);
      values = Coverage::for_each_column(run, values, [&](int x, const F8& column) {
        for (int row = 0; row < rows && x < grid.width; ++row)
          mask[static_cast<size_t>(top + row) * grid.width + x] = column[row];
      });
    }
  }
}

}  // namespace strokewise
