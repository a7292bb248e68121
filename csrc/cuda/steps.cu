// Placing, sweeps and the refit with `over`. They are in one file so that each basis is compiled
// once.
#include "cuda/table.cuh"
#include "propose/extraction.hpp"

namespace strokewise::gpu {
namespace {

// `remaining_at` gives what the background should make up, and how much of it shows.
template <class RemainingAt>
__device__ void fit_background(const ThreadBlock& block, FitState& fit, RemainingAt remaining_at) {
  Sums sums;
  block.for_each(fit.grid.whole(), [&](int, int, int i) {
    const TargetPixel wanted(fit.target.at(i), fit.target.bytes);
    const Cell remaining = remaining_at(i, wanted);
    SceneOf<float> scene{remaining.color, {}, remaining.transmittance};
    scene.take_importance(wanted.importance);
    sums.add(scene, 1);
  });
  block.sum(sums.values);
  fit.background.solve(sums.moments(), 0);
}

struct Repaint {
  bool fresh;

  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    if (fresh && fit.background.fitted) {
      fit_background(block, fit,
                     [](int, const TargetPixel& wanted) { return Cell{wanted.color, 1}; });
    }
    repaint(block, fit);
  }
};

struct Propose {
  int basis;
  const float* proposals;
  int per_window;

  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    block.for_each(fit.window_count * per_window, [&](int i) {
      Shape shape{basis};
      Bases::visit(basis, [&](auto kind) {
        using Basis = decltype(kind);
        const float* row = proposals + (fit.first_window * per_window + i) * kParamCount<Basis>;
        for (int k = 0; k < kParamCount<Basis>; ++k) shape.params[k] = row[k];
        const Placement placement(fit.windows[i / per_window], fit.grid, fit.spacing);
        shape.params = placement.apply<Basis>(shape.params);
      });
      const Box box = outline_bounds(shape);
      fit.candidates[fit.candidate_count + i] = {
          shape, {}, fit.core.holds_centre_of(box) ? 1.f : 0.f};
    });
    fit.candidate_count += fit.window_count * per_window;
  }
};

struct Place {
  Polish polish;

  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    const auto is_short = [&] { return fit.layer_count - fit.frozen_count < fit.goal; };
    if (!is_short()) return;
    const Table table{fit.table, fit.grid, fit.grid.whole()};
    const auto top_scene = [&](size_t at) { return scene_at(fit, at, false); };
    table.update(block, table.region, top_scene);
    block.for_each(fit.candidate_count, [&](int i) {
      fit.candidates[i].area = fit.grid.pixels(outline_bounds(fit.candidates[i].shape));
    });

    Rect changed{-1, -1, fit.grid.width + 1, fit.grid.height + 1};
    while (is_short()) {
      Best mine;
      block.for_each(fit.candidate_count, [&](int i) {
        Candidate& candidate = fit.candidates[i];
        if (candidate.area.empty()) candidate.gain = 0;
        if (candidate.gain > 0 && !overlap(candidate.area, changed).empty())
          candidate.gain = score(table, fit, candidate.shape);
        mine.offer(candidate.gain, i);
      });
      const Best best = block.best(mine);
      if (!(best.value > 0)) break;
      const int used = best.index;
      Layer layer{};
      Shape& shape = layer.command.shape =
          polished(block, table, fit, fit.candidates[used].shape, polish, best.value);
      layer.area = fit.grid.pixels(outline_bounds(shape));
      const Solution exact = solve(moments_of(block, fit, shape, layer.area, false), fit.rules);
      if (used % kBlockSize == block.rank) fit.candidates[used].gain = 0;
      changed = {};
      if (!(exact.gain > kLeastGain)) continue;

      layer.command.paint = exact.paint;
      layer.gain = exact.gain;
      changed = layer.area;
      const float covered = static_cast<float>(block.sum(paint(block, fit, layer)));
      for (int k = 0; k < fit.level_count; ++k)
        fit.levels[k].touch(changed, covered, block.rank, kBlockSize);
      if (block.rank == 0) fit.layers[fit.layer_count] = layer;
      ++fit.layer_count;
      table.update(block, changed, top_scene);
    }
  }
};

// Calls change(layer, from_front) with each layer that is not frozen lifted off, as the processor's
// FrontToBack does. The canvas then needs repainting.
template <class Change>
__device__ void walk(const ThreadBlock& block, const FitState& fit, Change change) {
  const bool adds = fit.rules.blend == Blend::kAdd;
  if (!adds) {
    block.for_each(fit.grid.whole(), [&](int, int, int i) {
      fit.remaining[i] = {TargetPixel(fit.target.at(i), fit.target.bytes).color, 1};
    });
    repaint(block, fit, true);
  }
  for (int step = 0; step < fit.layer_count; ++step) {
    const int k = adds ? step : fit.layer_count - 1 - step;
    Layer layer = fit.layers[k];
    if (adds && layer.frozen) continue;
    if (adds) {
      Layer negated = layer;
      negated.command.paint.alpha = -layer.command.paint.alpha;
      paint(block, fit, negated);
    } else {
      block.for_each(layer.area, [&](int x, int y, int i) {
        fit.canvas[place_of(fit, x, y)] = fit.under[layer.under + i];
      });
      block.sync();
    }
    if (!layer.frozen) change(layer, !adds);
    if (block.rank == 0) fit.layers[k] = layer;
    if (adds) {
      paint(block, fit, layer);
      continue;
    }
    block.for_each(layer.area, [&](int x, int y, int) {
      Cell& cell = fit.remaining[place_of(fit, x, y)];
      pass_under(cell.color, cell.transmittance, coverage_at(layer.command.shape, fit.grid, x, y),
                 layer.command.paint);
    });
    block.sync();
  }
}

struct Sweep {
  Polish given;

  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    Polish polish = given;
    if (polish.temperature > 0 && fit.layer_count > 0) {
      polish.temperature *= static_cast<float>(squared_error(block, fit)) / fit.layer_count;
    }
    walk(block, fit,
         [&](Layer& layer, bool from_front) { improve(block, fit, layer, from_front, polish); });
    if (fit.background.fitted) {
      const Cell base = Cell::of(fit.background.paint);
      fit_background(block, fit, [&](int i, const TargetPixel& wanted) {
        if (fit.rules.blend == Blend::kOver) return fit.remaining[i];
        Cell cell{wanted.color, 1};
        for (int c = 0; c < kChannels; ++c) cell.color[c] -= fit.canvas[i].color[c] - base.color[c];
        return cell;
      });
    }
    int kept = 0;
    for (int k = 0; k < fit.layer_count && block.rank == 0; ++k) {
      if (fit.layers[k].gain > 0) fit.layers[kept++] = fit.layers[k];
    }
    fit.layer_count = static_cast<int>(block.sum(kept));
    repaint(block, fit);
  }

  __device__ static void improve(const ThreadBlock& block, FitState& fit, Layer& layer,
                                 bool from_front, const Polish& polish) {
    const Shape before = layer.command.shape;
    Solution best = solve(moments_of(block, fit, before, layer.area, from_front), fit.rules);
    if (polish.trials > 0 && !layer.area.empty()) {
      // As far as the processor lets it go.
      const float growth = polish.temperature > 0 ? 0.15f : 2 * polish.step;
      const auto margin = [=](int side) { return growth * side + kRegionMargin; };
      const Table table{fit.table, fit.grid,
                        fit.grid.pixels(outline_bounds(before), margin(layer.area.width()),
                                        margin(layer.area.height()))};
      table.update(block, table.region, [&](size_t at) { return scene_at(fit, at, from_front); });
      const Shape shape = polished(block, table, fit, before, polish, best.gain);
      // The table's gain is an estimate, so the exact coverage has the last word.
      const Rect area = fit.grid.pixels(outline_bounds(shape));
      const Solution after = solve(moments_of(block, fit, shape, area, from_front), fit.rules);
      if (after.gain > max(best.gain - kWorstLoss * polish.temperature, 0)) {
        best = after;
        layer.command.shape = shape;
        layer.area = area;
      }
    }
    if (!(best.gain > 0)) best = {};
    layer.gain = best.gain;
    layer.command.paint = best.paint;
  }
};

struct Refit {
  RefitStep first;
  float sparsity;

  __device__ void operator()(const ThreadBlock& block, FitState& fit) const {
    run_refit(first, squared_error(block, fit), sparsity, fit.error_per_command, fit.layer_count,
              [&](const RefitStep& step) {
                walk(block, fit, [&](Layer& layer, bool from_front) {
                  if (layer.gain == 0) return;
                  const Moments moments =
                      moments_of(block, fit, layer.command.shape, layer.area, from_front);
                  if (!step.apply(moments, layer.command.paint)) layer.gain = 0;
                });
                repaint(block, fit);
                return squared_error(block, fit);
              });
  }
};

}  // namespace

void repaint(FitStates fits, bool fresh) { launch_step(fits, Repaint{fresh}); }
void propose(FitStates fits, int basis, const float* proposals, int per_window) {
  launch_step(fits, Propose{basis, proposals, per_window});
}
void place(FitStates fits, const Polish& polish) { launch_step(fits, Place{polish}); }
void sweep(FitStates fits, const Polish& polish) { launch_step(fits, Sweep{polish}); }
void refit_over(FitStates fits, const RefitStep& step, float sparsity) {
  launch_step(fits, Refit{step, sparsity});
}

}  // namespace strokewise::gpu
