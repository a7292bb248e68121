// The GPU's side of optimise/outline_search.hpp: a map of gains, and a trial for each thread.
#pragma once

#include "cuda/painter.cuh"
#include "optimise/improve.hpp"
#include "optimise/outline_search.hpp"
#include "score/map_frame.hpp"

namespace strokewise::gpu {

// What one paint would gain at each cell around a shape, summed along the rows.
struct GainMap {
  float* sums;
  int stride;
  MapFrame frame;

  // A cell is one pixel, or more where the map would not otherwise fit its room.
  __device__ static GainMap build(const ThreadBlock& block, const Scenes& scenes, const Rect& area,
                                  const Solution& now, float* room, size_t floats) {
    int cell = 0, across, down;
    do {
      ++cell;
      across = (area.width() + cell - 1) / cell;
      down = (area.height() + cell - 1) / cell;
    } while (static_cast<size_t>(across + 2) * down > floats);
    // An odd stride keeps a column's rows in different banks of shared memory.
    const GainMap map{room, (across + 1) | 1, MapFrame::of(area, scenes.fit.grid, now.gain, cell)};
    block.for_each({0, 0, across, down}, [&](int column, int row, int) {
      const int left = area.x0 + column * cell, top = area.y0 + row * cell;
      const Rect part = overlap({left, top, left + cell, top + cell}, area);
      float gain = 0;
      for (int x = part.x0; x < part.x1; ++x) {
        for (int y = part.y0; y < part.y1; ++y) gain += scenes.at(x, y).gain_of(now.paint);
      }
      map.sums[row * map.stride + column + 1] = gain;
    });
    block.sync();
    block.for_each(down, [&](int row) {
      float *sums = map.sums + row * map.stride, running = sums[0] = 0;
      for (int x = 1; x <= across; ++x) sums[x] = running += sums[x];
    });
    block.sync();
    return map;
  }

  // These three are for MapFrame. The first lane of every warp has the shape as it is.
  __device__ static float first(float value) { return __shfl_sync(kWholeWarp, value, 0); }
  __device__ static float numbers() { return static_cast<float>(threadIdx.x); }
  template <size_t kCorners>
  __device__ float around(const std::array<Point, kCorners>& corners) const {
    float gain = 0;
    SW_NO_UNROLL
    for (size_t i = 0, j = kCorners - 1; i < kCorners; j = i++)
      gain -= along(corners[j], corners[i]);
    return gain;
  }

 private:
  // The integral of the sums from one point to another.
  SW_APART float along(Point from, Point to) const {
    const float top = clamp(min(from.y, to.y), 0, frame.size.y),
                bottom = clamp(max(from.y, to.y), 0, frame.size.y);
    if (!(bottom - top > 1e-6f)) return 0;
    const float half_slope = 0.5f * (to.x - from.x) / (to.y - from.y);
    const int last = static_cast<int>(std::ceil(frame.size.x)) - 1;
    float total = 0, before = top;
    SW_NO_UNROLL
    for (int row = static_cast<int>(top); before < bottom; ++row) {
      const float after = min(row + 1.f, bottom);
      const float x =
          clamp(from.x + half_slope * ((before - from.y) + (after - from.y)), 0, frame.size.x);
      const int column = std::min(static_cast<int>(x), last);
      const float* pair = sums + row * stride + column;
      total += (after - before) * (pair[0] + (x - column) * (pair[1] - pair[0]));
      before = after;
    }
    return to.y > from.y ? total : -total;
  }
};

struct BlockTrials {
  // These give the processor's error on the training images.
  template <class Basis>
  static constexpr float kScoresPerRound = kIsItsCorners<Basis> ? 6 : 3.5f;
  const ThreadBlock block;
  const GainMap map;

  template <int, class Action>
  __device__ static void with_pair(int pair, Action action) {
    action(pair);
  }
  SW_APART Mix<float> draw(Random& random) const {
    const float jitter = random.unit(), start = random.unit();
    // The warps' trials lie between each other's.
    const int i = (block.lane() - 1) * kWarps + block.warp() + 1;
    Mix<float> mix =
        block.lane() ? spread_mix(i, kBlockSize - kWarps + 1, jitter, start) : Mix<float>{};
    Random own(random.below(1 << 24) * uint64_t{kBlockSize} + block.rank);
    mix.noise = gumbel_noise(own);
    return mix;
  }
  template <class Basis>
  __device__ float compare(const float* params) const {
    SW_NOTE_SCORE(false);
    return map.frame.compare<Basis>(params, map);
  }
  template <int kCount>
  __device__ void take_best(float gain, const float (&tried)[kCount], Params& params) const {
    __shared__ float taken[kCount];
    Best mine;
    mine.offer(gain, block.rank);
    const int winner = block.best(mine).index;
    if (winner < 0) return;
    for (int i = 0; i < kCount && block.rank == winner; ++i) taken[i] = tried[i];
    block.sync();
    for (int i = 0; i < kCount; ++i) params[i] = taken[i];
  }
};

// From the shape itself, so that blocks share no state, and no other fit can change it.
__device__ inline Random random_for(uint64_t seed, const Shape& shape, const Polish& polish) {
  const auto mix_in = [&](float value) {
    seed = (seed ^ load<uint32_t>(&value)) * 0x2545f4914f6cdd1dull + (seed >> 32);
  };
  for (const float value : shape.params.values) mix_in(value);
  mix_in(polish.step);
  return Random(seed);
}

SW_APART Params search(const ThreadBlock block, const GainMap map, const Fit& fit, Shape shape,
                       const Polish polish) {
  Random random = random_for(fit.seed, shape, polish);
  Bases::visit(shape.basis, [&](auto basis) {
    search_outline<decltype(basis)>(BlockTrials{block, map}, shape.params, polish, fit.allowed,
                                    random);
  });
  return shape.params;
}

// Where a block keeps its map.
struct MapRoom {
  float* data;
  size_t floats;
};

// For a shape that keeps the paint of `now`, among so many layers.
__device__ inline void polish_shape(const ThreadBlock& block, const Scenes& scenes,
                                    const MapRoom& room, Shape& shape, const Solution& now,
                                    const Polish& polish, int layers) {
  const MapPlan plan = MapPlan::of(shape, now.gain, polish, scenes.fit.grid, layers);
  const Rect area = overlap(plan.area, scenes.region);
  if (area.empty() || !(now.gain > 0)) return;
  const GainMap map = GainMap::build(block, scenes, area, now, room.data, room.floats);
  shape.params = search(block, map, scenes.fit, shape, plan.polish);
}

// A candidate's exact score, on top of so many layers.
__device__ inline void rescore(const ThreadBlock& block, const Fit& fit, Candidate& candidate,
                               int layers) {
  candidate.area = pixels_of(candidate.shape, fit.grid);
  const Measured measured = measure(block, {fit}, candidate.shape, candidate.area);
  candidate.solution = solve(measured.moments, fit.rules);
  candidate.covered = measured.covered;
  candidate.scored_at = layers;
}

// It ends with its exact score, and with no gain if that is too small to paint.
__device__ inline void polish_new(const ThreadBlock& block, const Fit& fit, const MapRoom& room,
                                  Candidate& candidate, const Polish& polish, int layers) {
  const auto move = [&](const Solution& now, const Polish& turn) {
    polish_shape(block, {fit}, room, candidate.shape, now, turn, layers);
    rescore(block, fit, candidate, layers);
  };
  polish_in_turns(candidate.solution, polish, move, [&] { return candidate.solution; });
  if (polish.trials == 0) rescore(block, fit, candidate, layers);
  if (!(candidate.solution.gain > kLeastGain)) candidate.solution = {};
}

__device__ inline Layer layer_of(const Candidate& candidate) {
  Layer layer{};
  layer.command = {candidate.shape, candidate.solution.paint};
  layer.gain = candidate.solution.gain;
  layer.area = candidate.area;
  layer.covered = candidate.covered;
  return layer;
}

}  // namespace strokewise::gpu
