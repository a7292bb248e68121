// What a block does to its fit's pixels. Each step ends with all its threads in step.
#pragma once

#include "cuda/coverage.cuh"
#include "cuda/fit_state.hpp"
#include "cuda/thread_block.cuh"

namespace strokewise::gpu {

// Every thread has a copy of the fit, and changes it alike. The first writes it back.
template <class Step>
struct OnFit {
  FitState* fits;
  Step step;

  __device__ void operator()(const ThreadBlock& block) const {
    FitState fit = fits[block.number];
    block.sync();
    step(block, fit);
    if (block.rank == 0) fits[block.number] = fit;
  }
};

template <class Step>
void launch_step(FitStates fits, Step step) {
  launch(fits.stream, fits.count, OnFit<Step>{fits.data, step});
}

SW_HD inline size_t place_of(const FitState& fit, int x, int y) {
  return static_cast<size_t>(y) * fit.grid.width + x;
}

// For a shape on top of all others or, in a walk from the front, under those that have been lifted.
SW_HD inline SceneOf<float> scene_at(const FitState& fit, size_t at, bool from_front) {
  const TargetPixel wanted(fit.target.at(at), fit.target.bytes);
  const Cell cell = fit.canvas[at];
  SceneOf<float> scene =
      from_front
          ? scene_between(fit.remaining[at].color, fit.remaining[at].transmittance, cell.color)
          : scene_on_top<float>(wanted.color, cell.color, fit.rules.blend == Blend::kOver);
  if (fit.background.transparent())
    scene.take_transmittance(wanted.transmittance, cell.transmittance);
  scene.take_importance(wanted.importance);
  return scene;
}

__device__ inline Moments moments_of(const ThreadBlock& block, const FitState& fit,
                                     const Shape& shape, const Rect& area, bool from_front) {
  Sums sums;
  block.for_each(area, [&](int x, int y, int) {
    const float coverage = coverage_at(shape, fit.grid, x, y);
    if (coverage > 0) sums.add(scene_at(fit, place_of(fit, x, y), from_front), coverage);
  });
  block.sum(sums.values);
  return sums.moments();
}

// Returns this thread's share of the pixels covered. With `under`, it keeps what the layer hides.
__device__ inline float paint(const ThreadBlock& block, const FitState& fit, const Layer& layer,
                              Cell* under = nullptr) {
  float covered = 0;
  block.for_each(layer.area, [&](int x, int y, int i) {
    Cell& cell = fit.canvas[place_of(fit, x, y)];
    if (under) under[i] = cell;
    const float coverage = coverage_at(layer.command.shape, fit.grid, x, y);
    cell.paint(coverage, layer.command.paint, fit.rules.blend);
    covered += coverage;
  });
  block.sync();
  return covered;
}

__device__ inline void repaint(const ThreadBlock& block, const FitState& fit,
                               bool keeping_under = false) {
  block.for_each(fit.grid.whole(),
                 [&](int, int, int i) { fit.canvas[i] = Cell::of(fit.background.paint); });
  block.sync();
  for (int k = 0; k < fit.layer_count; ++k) {
    paint(block, fit, fit.layers[k], keeping_under ? fit.under + fit.layers[k].under : nullptr);
  }
}

__device__ inline double squared_error(const ThreadBlock& block, const FitState& fit) {
  double total = 0;
  block.for_each(fit.grid.whole(),
                 [&](int, int, int i) { total += scene_at(fit, i, false).squared_error(); });
  return block.sum(total);
}

}  // namespace strokewise::gpu
