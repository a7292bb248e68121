// The table of each row's prefix sums, the scores that are read from it, and polishing.
#pragma once

#include "cuda/painter.cuh"

namespace strokewise::gpu {

struct Table {
  Sums* sums;
  Grid grid;
  Rect region;

  SW_HD Sums& at(int x, int y) const {
    return sums[static_cast<size_t>(y - region.y0) * (region.width() + 1) + (x - region.x0)];
  }

  // Sums the rows of `changed` again, from its left side on. scene_at takes a pixel's place.
  template <class SceneAt>
  __device__ void update(const ThreadBlock& block, const Rect& changed, SceneAt scene_at) const {
    block.for_each(changed.empty() ? 0 : changed.height(), [&](int row) {
      const int y = changed.y0 + row;
      Sums running = changed.x0 == region.x0 ? at(region.x0, y) = Sums{} : at(changed.x0, y);
      for (int x = changed.x0; x < region.x1; ++x) {
        running.add(scene_at(static_cast<size_t>(y) * grid.width + x), 1);
        at(x + 1, y) = running;
      }
    });
    block.sync();
  }
};

// The sink for an outline.
struct ScoreSink {
  const Table& table;
  Sums total;

  template <class XAt>
  SW_HD void edge(float top, float bottom, float coverage, XAt x_at) {
    const Rect& region = table.region;
    top *= table.grid.scale_y;
    bottom *= table.grid.scale_y;
    const float begin = max(top, region.y0), end = min(bottom, region.y1);
    if (!(end > begin)) return;
    const float per_half_row = 0.5f / max(bottom - top, 1e-6f);
    for (int row = static_cast<int>(begin); row < end; ++row) {
      const Crossing<float> crossing(row, begin, end, top, per_half_row, coverage);
      const float x = clamp(x_at(crossing.time) * table.grid.scale_x, region.x0, region.x1);
      const int column = std::min(static_cast<int>(x), region.x1 - 1);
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
    table.grid.for_each_slice(table.region, kScoringSlices, top, bottom, action);
  }
};

// Zero for a shape that leaves the table's region, or the box that it is allowed.
SW_APART float score(const Table& table, const FitState& fit, const Shape& shape) {
  const Box box = outline_bounds(shape);
  const Rect area = table.grid.pixels(box), &region = table.region;
  const bool within =
      area.x0 >= region.x0 && area.y0 >= region.y0 && area.x1 <= region.x1 && area.y1 <= region.y1;
  if (area.empty() || !within || !fit.allowed.holds(box)) return 0;
  ScoreSink sink{table, {}};
  Bases::visit(shape.basis, [&](auto basis) { basis.outline(shape.params, sink); });
  return max(solve(sink.total.moments(), fit.rules).gain, 0);
}

// One or two random moves. Trial 0 is the shape as it is.
SW_APART Shape moved(Shape shape, int trial, float step, Random& random) {
  Bases::visit(shape.basis, [&](auto basis) {
    for (int n = trial ? 1 + trial % 2 : 0; n > 0; --n) {
      const int move = random.below(decltype(basis)::kMoves);
      basis.move(shape.params, move, step * short_step(random));
    }
  });
  return shape;
}

// The processor tries one move after another. Here each round tries many at once, and takes the
// best. These figures give the same error as the processor on the training images.
constexpr int kTrials = 64;
constexpr float kRoundsPerScore = 0.175f, kFirstStep = 1.8f, kLastStep = 0.4f;

__device__ inline Shape polished(const ThreadBlock& block, const Table& table, FitState& fit,
                                 Shape shape, const Polish& polish, float gain) {
  const bool anneals = polish.temperature > 0;
  float step = anneals ? annealing_step(polish, gain) : min(kFirstStep * polish.step, kLargestStep);
  int moves = 0;
  Bases::visit(shape.basis, [&](auto basis) { moves = decltype(basis)::kMoves; });
  const float rounds = kRoundsPerScore * moves * polish.trials;
  for (int round = 0; round < rounds; ++round) {
    const uint64_t seed = fit.random.below(1 << 24);
    const auto random_for = [&](int trial) {
      return Random((seed * kTrials + trial) * 0x2545f4914f6cdd1dull);
    };
    Best mine;
    block.for_each(kTrials, [&](int trial) {
      Random random = random_for(trial);
      float found = score(table, fit, moved(shape, trial, step, random));
      // With this noise, the best is a sample of the Boltzmann distribution.
      if (anneals && found > 0)
        found -= polish.temperature * std::log(-std::log(random.between(1e-6f, 0.999999f)));
      mine.offer(found, trial);
    });
    const int winner = block.best(mine).index;
    Random random = random_for(winner);
    shape = moved(shape, winner, step, random);
    if (!anneals) step *= std::pow(kLastStep / kFirstStep, 1 / rounds);
  }
  return shape;
}

}  // namespace strokewise::gpu
