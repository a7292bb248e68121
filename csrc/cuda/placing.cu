// Proposals become candidates, the best of those become layers, and the weakest layers go.
#include "cuda/polish.cuh"
#include "cuda/table.cuh"
#include "propose/extraction.hpp"

namespace strokewise::gpu {
namespace {

struct Propose {
  int basis;
  const float* proposals;
  int per_window;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    const int i = part * kBlockSize + block.rank;
    if (i >= fit.progress->window_count * per_window) return;
    Shape shape{basis};
    Bases::visit(basis, [&](auto kind) {
      using Basis = decltype(kind);
      const float* row = proposals + (fit.first_window * per_window + i) * kParamCount<Basis>;
      for (int k = 0; k < kParamCount<Basis>; ++k) shape.params[k] = row[k];
      const Placement placement(fit.windows[i / per_window], fit.grid, fit.spacing);
      shape.params = placement.apply<Basis>(shape.params);
    });
    const Box box = outline_bounds(shape);
    const bool may_stay = fit.core.holds_centre_of(box) && fit.allowed.holds(box);
    fit.candidates[fit.candidate_count + i] = {shape, {}, {may_stay ? 1.f : 0.f}, -1, 0};
  }
};

// Scores all the candidates, since the canvas has changed since the last pass.
struct Rank {
  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    const int i = part * kBlockSize + block.rank;
    if (i == 0) fit.progress->placed_from = fit.progress->layer_count;
    if (i >= fit.candidate_count || !fit.is_placing()) return;
    Candidate& candidate = fit.candidates[i];
    if (!(candidate.solution.gain > 0)) return;
    candidate.area = pixels_of(candidate.shape, fit.grid);
    candidate.solution = score(fit, candidate.shape);
    candidate.scored_at = -1;
  }
};

struct Place {
  Polish polish;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    if (fit.wide || !fit.is_placing()) return;
    const MapRoom room{fit.map, fit.map_floats()};
    int count = fit.progress->layer_count;
    for (Rect changed{}; count - fit.frozen_count < fit.goal;) {
      Best mine;
      block.for_each(fit.candidate_count, [&](int i) {
        Candidate& each = fit.candidates[i];
        if (each.solution.gain > 0 && !overlap(each.area, changed).empty())
          each.solution = score(fit, each.shape);
        mine.offer(each.solution.gain, i);
      });
      const Best best = block.best(mine);
      if (!(best.value > 0)) break;
      Candidate candidate = fit.candidates[best.index];
      polish_new(block, fit, room, candidate, polish, count);
      if (best.index % kBlockSize == block.rank) fit.candidates[best.index].solution = {};
      changed = {};
      if (candidate.solution.gain == 0) continue;

      if (block.rank == 0) fit.layers[count] = layer_of(candidate);
      block.sync();
      paint(block, fit, fit.layers[count++]);
      changed = candidate.area;
      Table(fit).update(block, changed, [&](size_t at) { return scene_at(fit, at); });
    }
    block.sync();
    if (block.rank == 0) fit.progress->layer_count = count;
  }
};

// Tells each level of windows where the new layers are.
struct Touch {
  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    if (part >= fit.level_count || !fit.progress->is_picking) return;
    const Level level = fit.levels[part];
    for (int k = fit.progress->placed_from; k < fit.progress->layer_count; ++k)
      level.touch(fit.layers[k].area, fit.layers[k].covered, block.rank, kBlockSize);
  }
};

struct Prune {
  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    const int count = fit.progress->layer_count, excess = fit.count() - fit.goal;
    if (block.rank == 0) fit.progress->is_picking = false;
    if (excess <= 0) return;
    // Gains are not negative, so their bits are in the same order. This finds the largest to go.
    const auto bits_of = [](const Layer& layer) { return load<uint32_t>(&layer.gain); };
    uint32_t last = 0;
    int weaker = 0;
    for (uint32_t bit = 1u << 30; bit > 0; bit /= 2) {
      int found = 0;
      block.for_each(count, [&](int k) { found += bits_of(fit.layers[k]) < (last | bit); });
      if ((found = block.sum(found)) >= excess) continue;
      last |= bit;
      weaker = found;
    }
    size_t ties = 0;
    keep_layers(block, fit, [&](const Layer* layer) {
      const bool is_tie = layer && bits_of(*layer) == last && !layer->frozen;
      const bool tie_goes = static_cast<int>(block.place_among(is_tie, ties)) < excess - weaker;
      return layer && bits_of(*layer) >= last && !(is_tie && tie_goes);
    });
  }
};

}  // namespace

void propose(const Fits& fits, size_t most, int basis, const float* proposals, int per_window) {
  launch_step(fits, parts_of(most, kBlockSize), Propose{basis, proposals, per_window});
}

void place(const Fits& fits, const Polish& polish) {
  if (!fits.all_plain) build_table(fits, false);
  launch_step(fits, parts_of(fits.candidates + 1, kBlockSize), Rank{});
  if (fits.any_small) launch_step(fits, 1, Place{polish});
  if (fits.any_wide) place_in_waves(fits, polish);
  launch_step(fits, fits.levels, Touch{});
}

void prune(const Fits& fits) { launch_step(fits, 1, Prune{}); }

}  // namespace strokewise::gpu
