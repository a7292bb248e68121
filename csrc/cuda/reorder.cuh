// The GPU's side of optimise/reorder_rules.hpp.
#pragma once

#include "cuda/painter.cuh"
#include "optimise/reorder_rules.hpp"

namespace strokewise::gpu {

// `pixels` has room for the scenes' region.
__device__ inline void find_better_place(const ThreadBlock& block, const Scenes& scenes,
                                         Layer& layer, Sinking<float>* pixels) {
  const Fit& fit = scenes.fit;
  const Paint paint = layer.command.paint;
  for_each_covered(block, layer.command.shape, layer.area, fit.grid,
                   [&](int x, int y, float coverage) {
                     pixels[place_in(scenes.region, x, y)] =
                         Sinking<float>::of(scenes.at(x, y), coverage, paint);
                   });
  block.sync();
  const auto shared = [&](size_t k) { return overlap(fit.layers[k].area, layer.area); };
  const auto pass_under = [&](size_t k) {
    const Command& other = fit.layers[k].command;
    float gain = 0;
    for_each_covered(block, other.shape, shared(k), fit.grid, [&](int x, int y, float coverage) {
      pixels[place_in(scenes.region, x, y)].pass_under(paint, other.paint, coverage, gain);
    });
    return block.sum(gain);
  };
  const auto meets = [&](size_t k) { return k >= fit.settled_count && !shared(k).empty(); };
  const size_t best = best_place(&layer - fit.layers, layer.gain, meets, pass_under);
  if (block.rank == 0) layer.better_place = static_cast<int>(best);
}

}  // namespace strokewise::gpu
