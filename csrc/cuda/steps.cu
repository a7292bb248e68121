// Placing, sweeps and the refit with `over`. They are in one file so that each basis is compiled
// once.
#include "cuda/table.cuh"
#include "propose/extraction.hpp"

namespace strokewise::gpu {
namespace {

// `remaining_at` gives what the background should make up, and how much of it shows.
template <class RemainingAt>
__device__ void fit_ground(const Team& team, Sheet& sheet, RemainingAt remaining_at) {
  Sums sums;
  team.for_each(sheet.grid.whole(), [&](int, int, int i) {
    const TargetPixel wanted(sheet.target.at(i), sheet.target.bytes);
    const Cell remaining = remaining_at(i, wanted);
    SceneOf<float> scene{remaining.color, {}, remaining.clear};
    scene.take_importance(wanted.importance);
    sums.add(scene, 1);
  });
  team.sum(sums.values);
  sheet.ground.solve(sums.moments(), 0);
}

struct Repaint {
  bool fresh;

  __device__ void operator()(const Team& team, Sheet& sheet) const {
    if (fresh && sheet.ground.fitted) {
      fit_ground(team, sheet, [](int, const TargetPixel& wanted) { return Cell{wanted.color, 1}; });
    }
    repaint(team, sheet);
  }
};

struct Propose {
  int basis;
  const float* proposals;
  int per_window;

  __device__ void operator()(const Team& team, Sheet& sheet) const {
    team.for_each(sheet.window_count * per_window, [&](int i) {
      Shape shape{basis, {}};
      Bases::visit(basis, [&](auto kind) {
        using Basis = decltype(kind);
        const float* row = proposals + (sheet.first_window * per_window + i) * kParamCount<Basis>;
        for (int k = 0; k < kParamCount<Basis>; ++k) shape.params[k] = row[k];
        const Placement placement(sheet.windows[i / per_window], sheet.grid, sheet.spacing);
        shape.params = placement.apply<Basis>(shape.params);
      });
      const Box box = outline_bounds(shape);
      sheet.candidates[sheet.candidate_count + i] = {
          shape, {}, sheet.core.holds_centre_of(box) ? 1.f : 0.f};
    });
    sheet.candidate_count += sheet.window_count * per_window;
  }
};

struct Place {
  Polish polish;

  __device__ void operator()(const Team& team, Sheet& sheet) const {
    const auto is_short = [&] { return sheet.layer_count - sheet.frozen_count < sheet.goal; };
    if (!is_short()) return;
    const Table table{sheet.table, sheet.grid, sheet.grid.whole()};
    const auto top_scene = [&](size_t at) { return scene_at(sheet, at, false); };
    table.update(team, table.room, top_scene);
    team.for_each(sheet.candidate_count, [&](int i) {
      sheet.candidates[i].area = reach(sheet.grid, outline_bounds(sheet.candidates[i].shape));
    });

    Rect changed{-1, -1, sheet.grid.width + 1, sheet.grid.height + 1};
    while (is_short()) {
      Best mine;
      team.for_each(sheet.candidate_count, [&](int i) {
        Candidate& candidate = sheet.candidates[i];
        if (candidate.area.empty()) candidate.gain = 0;
        if (candidate.gain > 0 && !overlap(candidate.area, changed).empty())
          candidate.gain = score(table, sheet, candidate.shape);
        mine.offer(candidate.gain, i);
      });
      const Best best = team.best(mine);
      if (!(best.value > 0)) break;
      const int used = best.index;
      Layer layer{};
      Shape& shape = layer.command.shape =
          polished(team, table, sheet, sheet.candidates[used].shape, polish, best.value);
      layer.area = reach(sheet.grid, outline_bounds(shape));
      const Solution exact = solve(moments_of(team, sheet, shape, layer.area, false), sheet.rules);
      if (used % kTeamSize == team.rank) sheet.candidates[used].gain = 0;
      changed = {};
      if (!(exact.gain > kLeastGain)) continue;

      layer.command.paint = exact.paint;
      layer.gain = exact.gain;
      changed = layer.area;
      const float covered = static_cast<float>(team.sum(paint(team, sheet, layer)));
      for (int k = 0; k < sheet.level_count; ++k)
        sheet.levels[k].touch(changed, covered, team.rank, kTeamSize);
      if (team.rank == 0) sheet.layers[sheet.layer_count] = layer;
      ++sheet.layer_count;
      table.update(team, changed, top_scene);
    }
  }
};

// Calls change(layer, descending) with each layer that is not frozen lifted off, as the processor's
// Descent does. The canvas then needs repainting.
template <class Change>
__device__ void walk(const Team& team, const Sheet& sheet, Change change) {
  const bool adds = sheet.rules.blend == Blend::kAdd;
  if (!adds) {
    team.for_each(sheet.grid.whole(), [&](int, int, int i) {
      sheet.remaining[i] = {TargetPixel(sheet.target.at(i), sheet.target.bytes).color, 1};
    });
    repaint(team, sheet, true);
  }
  for (int step = 0; step < sheet.layer_count; ++step) {
    const int k = adds ? step : sheet.layer_count - 1 - step;
    Layer layer = sheet.layers[k];
    if (adds && layer.frozen) continue;
    if (adds) {
      Layer negated = layer;
      negated.command.paint.alpha = -layer.command.paint.alpha;
      paint(team, sheet, negated);
    } else {
      team.for_each(layer.area, [&](int x, int y, int i) {
        sheet.canvas[place_of(sheet, x, y)] = sheet.under[layer.under + i];
      });
      team.sync();
    }
    if (!layer.frozen) change(layer, !adds);
    if (team.rank == 0) sheet.layers[k] = layer;
    if (adds) {
      paint(team, sheet, layer);
      continue;
    }
    team.for_each(layer.area, [&](int x, int y, int) {
      Cell& cell = sheet.remaining[place_of(sheet, x, y)];
      pass_under(cell.color, cell.clear, coverage_at(layer.command.shape, sheet.grid, x, y),
                 layer.command.paint);
    });
    team.sync();
  }
}

struct Sweep {
  Polish given;

  __device__ void operator()(const Team& team, Sheet& sheet) const {
    Polish polish = given;
    if (polish.temperature > 0 && sheet.layer_count > 0) {
      polish.temperature *= static_cast<float>(squared_error(team, sheet)) / sheet.layer_count;
    }
    walk(team, sheet,
         [&](Layer& layer, bool descending) { improve(team, sheet, layer, descending, polish); });
    if (sheet.ground.fitted) {
      const Cell ground = Cell::of(sheet.ground.paint);
      fit_ground(team, sheet, [&](int i, const TargetPixel& wanted) {
        if (sheet.rules.blend == Blend::kOver) return sheet.remaining[i];
        Cell cell{wanted.color, 1};
        for (int c = 0; c < kChannels; ++c)
          cell.color[c] -= sheet.canvas[i].color[c] - ground.color[c];
        return cell;
      });
    }
    int kept = 0;
    for (int k = 0; k < sheet.layer_count && team.rank == 0; ++k) {
      if (sheet.layers[k].gain > 0) sheet.layers[kept++] = sheet.layers[k];
    }
    sheet.layer_count = static_cast<int>(team.sum(kept));
    repaint(team, sheet);
  }

  __device__ static void improve(const Team& team, Sheet& sheet, Layer& layer, bool descending,
                                 const Polish& polish) {
    const Shape before = layer.command.shape;
    Solution best = solve(moments_of(team, sheet, before, layer.area, descending), sheet.rules);
    if (polish.trials > 0 && !layer.area.empty()) {
      const auto margin = [](int side) { return (kRoomGrowth - 1) / 2 * side + kRoomMargin; };
      const Table table{sheet.table, sheet.grid,
                        reach(sheet.grid, outline_bounds(before), margin(layer.area.width()),
                              margin(layer.area.height()))};
      table.update(team, table.room, [&](size_t at) { return scene_at(sheet, at, descending); });
      const Shape shape = polished(team, table, sheet, before, polish, best.gain);
      // The table's gain is an estimate, so the exact coverage has the last word.
      const Rect area = reach(sheet.grid, outline_bounds(shape));
      const Solution after = solve(moments_of(team, sheet, shape, area, descending), sheet.rules);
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

  __device__ void operator()(const Team& team, Sheet& sheet) const {
    run_refit(first, squared_error(team, sheet), sparsity, sheet.error_per_command,
              sheet.layer_count, [&](const RefitStep& step) {
                walk(team, sheet, [&](Layer& layer, bool descending) {
                  if (layer.gain == 0) return;
                  const Moments moments =
                      moments_of(team, sheet, layer.command.shape, layer.area, descending);
                  if (!step.apply(moments, layer.command.paint)) layer.gain = 0;
                });
                repaint(team, sheet);
                return squared_error(team, sheet);
              });
  }
};

}  // namespace

void repaint(Sheets sheets, bool fresh) { launch_step(sheets, Repaint{fresh}); }
void propose(Sheets sheets, int basis, const float* proposals, int per_window) {
  launch_step(sheets, Propose{basis, proposals, per_window});
}
void place(Sheets sheets, const Polish& polish) { launch_step(sheets, Place{polish}); }
void sweep(Sheets sheets, const Polish& polish) { launch_step(sheets, Sweep{polish}); }
void refit_over(Sheets sheets, const RefitStep& step, float sparsity) {
  launch_step(sheets, Refit{step, sparsity});
}

}  // namespace strokewise::gpu
