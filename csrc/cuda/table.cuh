// The table of each row's prefix sums, and the scores that are read from it.
#pragma once

#include "cuda/painter.cuh"

namespace strokewise::gpu {

struct Table {
  Sums* sums;
  Grid grid;

  SW_HD explicit Table(const Fit& fit) : sums(fit.table), grid(fit.grid) {}

  // Of the pixels left of column x.
  SW_HD Sums& at(int x, int y) const { return sums[place_in(grid.whole(), x, y)]; }

  // Sums the rows of `changed` again, from its left side on. scene_at takes a pixel's place.
  template <class SceneAt>
  __device__ void update(const ThreadBlock& block, const Rect& changed, SceneAt scene_at) const {
    block.for_each(changed.empty() ? 0 : changed.height(), [&](int row) {
      const int y = changed.y0 + row;
      Sums running = changed.x0 == 0 ? at(0, y) = Sums{} : at(changed.x0, y);
      // The next pixel is read before this one's sums are written, so that it need not wait.
      SceneOf<float> next = scene_at(place_in(grid.whole(), changed.x0, y));
      for (int x = changed.x0 + 1; x <= grid.width; ++x) {
        running.add(next, 1);
        if (x < grid.width) next = scene_at(place_in(grid.whole(), x, y));
        at(x, y) = running;
      }
    });
    block.sync();
  }
};

// The sink for an outline.
struct ScoreSink {
  const Table table;
  Sums total;

  template <class XAt>
  SW_HD void edge(float top, float bottom, float coverage, XAt x_at) {
    const Grid& grid = table.grid;
    top *= grid.scale_y;
    bottom *= grid.scale_y;
    const float begin = max(top, 0), end = min(bottom, grid.height);
    if (!(end > begin)) return;
    const float per_half_row = 0.5f / max(bottom - top, 1e-6f);
    SW_NO_UNROLL
    for (int row = static_cast<int>(begin); row < end; ++row) {
      const Crossing<float> crossing(row, begin, end, top, per_half_row, coverage);
      const float x = clamp(x_at(crossing.time) * grid.scale_x, 0, grid.width);
      const int column = std::min(static_cast<int>(x), grid.width - 1);
      const float share = crossing.weight * (x - column);
      total.add(table.at(column, row), crossing.weight - share);
      total.add(table.at(column + 1, row), share);
    }
  }

  SW_HD float tolerance() const {
    return kScoringTolerance / max(table.grid.scale_x, table.grid.scale_y);
  }
  template <class Action>
  SW_HD void for_each_slice(float top, float bottom, Action action) const {
    table.grid.for_each_slice(table.grid.whole(), kScoringSlices, top, bottom, action);
  }
};

// By one thread.
SW_APART Solution score(const Fit& fit, const Shape& shape) {
  SW_NOTE_SCORE(false);
  ScoreSink sink{Table(fit), {}};
  Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, sink); });
  return solve(sink.total.moments(), fit.rules);
}

}  // namespace strokewise::gpu
