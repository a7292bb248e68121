// The pyramid of errors, the choice of windows, and what the controller sees of them.
#include "cuda/table.cuh"
#include "propose/features.hpp"

namespace strokewise::gpu {
namespace {

__device__ void build_view(const ThreadBlock& block, const FitState& fit, const Table& table) {
  double excess = 0;
  if (fit.background.transparent()) {
    block.for_each(table.region,
                   [&](int, int, int i) { excess += scene_at(fit, i, false).white_excess(); });
    excess = block.sum(excess);
  }
  const float matte = excess < 0 ? -kHalf : kHalf;
  table.update(block, table.region,
               [&](size_t at) { return scene_at(fit, at, false).over_matte(matte); });
}

__device__ void measure_error(const ThreadBlock& block, const Table& table, const Level& level) {
  const int side = kPatchCells / 2 << level.number;
  block.for_each({0, 0, level.across, level.down}, [&](int x, int y, int) {
    float error = 0;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const int left = (2 * x + quarter % 2) * side, top = (2 * y + quarter / 2) * side;
      const Rect part = overlap({left, top, left + side, top + side}, table.region);
      Channels<float> sum{};
      for (int row = part.y0; !part.empty() && row < part.y1; ++row) {
        for (int c = 0; c < kChannels; ++c)
          sum[c] += table.at(part.x1, row).values[c] - table.at(part.x0, row).values[c];
      }
      error += dot(sum, sum);
    }
    level.set_error(x, y, error);
  });
  block.sync();
}

struct Pick {
  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    fit.window_count = 0;
    if (fit.goal == 0) return;
    const Table table{fit.table, fit.grid, fit.grid.whole()};
    build_view(block, fit, table);
    int count = 0;
    for (int number = 0; number < fit.level_count; ++number) {
      const Level level = fit.levels[number];
      measure_error(block, table, level);
      const Box near = level.near(fit.core, fit.grid);
      const Level::Places places = level.places(fit.random);
      block.for_each({0, 0, places.columns, places.rows}, [&](int column, int row, int i) {
        const int x = places.x + column * places.stride, y = places.y + row * places.stride;
        fit.choices[count + i] = {near.holds(Point{1.f * x, 1.f * y}) ? level.priority(x, y) : 0,
                                  number, x, y};
      });
      count += places.columns * places.rows;
    }
    block.sync();

    for (Choice last{0, -1, 0, 0}; fit.window_count < fit.goal; ++fit.window_count) {
      Best mine;
      block.for_each(count, [&](int i) {
        Choice& choice = fit.choices[i];
        const int apart = std::max(std::abs(choice.x - last.x), std::abs(choice.y - last.y));
        if (choice.level == last.level && apart < kWindowPatches && choice.priority > 0) {
          choice.priority = apart ? fit.levels[last.level].priority(choice.x, choice.y) : 0;
        }
        mine.offer(choice.priority, i);
      });
      const Best best = block.best(mine);
      if (!(best.value > 0)) break;
      last = fit.choices[best.index];
      const Window window = fit.levels[last.level].window(last.x, last.y, fit.random);
      if (block.rank == 0) {
        fit.levels[last.level].mark_seen(last.x, last.y);
        fit.windows[fit.window_count] = window;
      }
      block.sync();
    }
  }
};

struct Features {
  float *moments, *features;

  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    const Table table{fit.table, fit.grid, fit.grid.whole()};
    const auto planes = [&](float* all, int count, int window) {
      return all + (fit.first_window + window) * count * kWindowSize;
    };
    block.for_each({0, 0, kWindowSize, fit.window_count}, [&](int cell, int number, int) {
      const Window window = fit.windows[number];
      const CellRows rows(window, cell / kWindowCells, fit.grid);
      const auto column = [&](int i) {
        return std::min(std::max(window.x + i * window.cell, 0), fit.grid.width);
      };
      Sums mean;
      for (int y = rows.first; y < rows.end; y += rows.step) {
        Sums row = table.at(column(cell % kWindowCells + 1), y);
        row.add(table.at(column(cell % kWindowCells), y), -1);
        mean.add(row, rows.per_sample);
      }
      for (int k = 0; k < kMomentPlanes; ++k)
        planes(moments, kMomentPlanes, number)[k * kWindowSize + cell] = mean.values[k];
    });
    block.sync();
    block.for_each(fit.window_count, [&](int number) {
      window_features<float>(planes(moments, kMomentPlanes, number),
                             planes(features, kFeaturePlanes, number));
    });
  }
};

}  // namespace

void pick_windows(FitStates fits) { launch_step(fits, Pick{}); }

void read_features(FitStates fits, float* moments, float* features) {
  launch_step(fits, Features{moments, features});
}

}  // namespace strokewise::gpu
