// What a block reads of its fit's pixels, and the launching of steps.
#pragma once

#include "cuda/coverage.cuh"
#include "cuda/fit_state.hpp"

namespace strokewise::gpu {

template <class Step>
struct OnFit {
  const Fit* fits;
  size_t parts;
  Step step;

  __device__ void operator()(const ThreadBlock& block) const {
    step(block, fits[block.number / parts], static_cast<int>(block.number % parts));
  }
};

// Calls step(block, fit, part) for so many parts of each fit.
template <class Step>
void launch_step(const Fits& fits, size_t parts, Step step) {
  launch(fits.stream, fits.count * parts, OnFit<Step>{fits.data, parts, step});
}

SW_HD inline size_t place_of(const Fit& fit, int x, int y) {
  return place_in(fit.grid.whole(), x, y);
}

SW_HD inline TargetPixel target_at(const Fit& fit, size_t at) {
  return {fit.target + at * fit.full_target.bytes, fit.full_target.bytes};
}

// For a shape on top of all others or, in a walk from the front, under those that have been lifted.
SW_HD inline SceneOf<float> scene_at(const Fit& fit, size_t at, bool from_front = false) {
  const TargetPixel wanted = target_at(fit, at);
  const Cell cell = fit.canvas[at];
  SceneOf<float> scene =
      from_front
          ? scene_between(fit.remaining[at].color, fit.remaining[at].transmittance, cell.color)
          : scene_on_top<float>(wanted.color, cell.color, fit.rules.blend == Blend::kOver);
  if (fit.transparent) scene.take_transmittance(wanted.transmittance, cell.transmittance);
  scene.take_importance(wanted.importance);
  return scene;
}

// The scenes of one shape: from the fit's planes, or those that are kept for a `region`.
struct Scenes {
  const Fit& fit;
  bool from_front = false;
  const SceneOf<float>* kept = nullptr;
  Rect region = fit.grid.whole();

  SW_HD SceneOf<float> at(int x, int y) const {
    const size_t place = place_in(region, x, y);
    return kept ? kept[place] : scene_at(fit, place, from_front);
  }
};

struct Measured {
  Moments moments;
  float covered;  // In pixels.
};

// The sums over exact coverage. They are zero for a shape that leaves the region.
__device__ inline Measured measure(const ThreadBlock& block, const Scenes& scenes,
                                   const Shape& shape, const Rect& area) {
  if (area_of(overlap(area, scenes.region)) < area_of(area)) return {};
  SW_NOTE_SCORE(true);
  Sums sums;
  float all[kMomentTerms + 2] = {};
  for_each_covered(block, shape, area, scenes.fit.grid, [&](int x, int y, float coverage) {
    if (coverage > 0) sums.add(scenes.at(x, y), coverage);
    all[kMomentTerms + 1] += coverage;
  });
  for (int k = 0; k <= kMomentTerms; ++k) all[k] = sums.values[k];
  block.sum(all);
  return {to_moments(all, all[kMomentTerms]), all[kMomentTerms + 1]};
}

// With a `sign` of -1, it takes a layer of `add` off again.
__device__ inline void paint(const ThreadBlock& block, const Fit& fit, const Layer& layer,
                             float sign = 1) {
  Paint paint = layer.command.paint;
  paint.alpha *= sign;
  for_each_covered(block, layer.command.shape, layer.area, fit.grid,
                   [&](int x, int y, float coverage) {
                     fit.canvas[place_of(fit, x, y)].paint(coverage, paint, fit.rules.blend);
                   });
  block.sync();
}

// `remaining_at` gives what the background should make up, and how much of it shows.
template <class RemainingAt>
__device__ void fit_background(const ThreadBlock& block, const Fit& fit, RemainingAt remaining_at) {
  if (!fit.progress->background.fitted) return;
  Sums sums;
  block.for_each(fit.grid.width * fit.grid.height, [&](int i) {
    const TargetPixel wanted = target_at(fit, i);
    const Cell remaining = remaining_at(i, wanted);
    SceneOf<float> scene{remaining.color, {}, remaining.transmittance};
    scene.take_importance(wanted.importance);
    sums.add(scene, 1);
  });
  block.sum(sums.values);
  if (block.rank == 0) fit.progress->background.solve(sums.moments(), 0);
}

// Keeps the layers for which is_kept(layer) holds. Every thread calls that, with null past the
// last.
template <class IsKept>
__device__ void keep_layers(const ThreadBlock& block, const Fit& fit, IsKept is_kept) {
  const int count = fit.progress->layer_count;
  size_t total = 0;
  block.sync();
  for (int k = block.rank; k - block.rank < count; k += kBlockSize) {
    const Layer layer = k < count ? fit.layers[k] : Layer{};
    const bool stays = is_kept(k < count ? &layer : nullptr);
    const size_t place = block.place_among(stays, total);
    if (stays) fit.layers[place] = layer;
  }
  if (block.rank == 0) fit.progress->layer_count = static_cast<int>(total);
}

}  // namespace strokewise::gpu
