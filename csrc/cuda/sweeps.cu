// Sweeps, and those of the refit with `over`. A small fit walks its layers as the processor does. A
// wide one takes them in phases: its tiles gather the scenes of a phase's layers, and each of those
// then has a block.
#include "cuda/polish.cuh"
#include "cuda/reorder.cuh"
#include "score/walk.hpp"

namespace strokewise::gpu {
namespace {

__device__ Polish absolute(Polish polish, const Fit& fit) {
  const Progress& progress = *fit.progress;
  if (polish.temperature > 0 && progress.layer_count > 0)
    polish.temperature =
        absolute_temperature(polish.temperature, progress.squared_error, progress.layer_count);
  return polish;
}

// Gives each layer its region, and a place for it. The phases take turns at the same memory.
struct Plan {
  Polish polish;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    const int count = fit.progress->layer_count, phases = fit.wide ? kPhases : 1;
    size_t most = 0;
    for (int phase = 0; phase < phases; ++phase) {
      size_t total = 0;
      for (int first = phase; first < count; first += phases * kBlockSize) {
        const int k = first + phases * block.rank;
        Rect region{};
        if (k < count && (fit.wide ? !fit.layers[k].frozen : fit.rules.blend == Blend::kOver)) {
          const Layer& layer = fit.layers[k];
          region = fit.wide && polish.trials > 0
                       ? MapPlan::of(layer.command.shape, layer.gain, absolute(polish, fit),
                                     fit.grid, count)
                             .area
                       : layer.area;
        }
        const size_t place = block.place_among(area_of(region), total);
        if (k >= count) continue;
        fit.layers[k].region = region;
        fit.layers[k].stored = place;
        fit.layers[k].better_place = k;
      }
      most = std::max(most, total);
    }
    if (block.rank == 0) fit.progress->stored = most;
  }
};

// This and Refit change a layer, given its scenes. All threads read it, and the first writes it.
struct Improve {
  Polish given;

  __device__ static bool is_due(const Fit&) { return true; }
  __device__ void operator()(const ThreadBlock& block, const Scenes& scenes, const MapRoom& room,
                             Layer& layer) const {
    const Fit& fit = scenes.fit;
    const Polish polish = absolute(given, fit);
    Entry entry = layer;
    Moments moments = measure(block, scenes, entry.command.shape, layer.area).moments;
    const auto move = [&](Shape& shape, const Solution& now) {
      polish_shape(block, scenes, room, shape, now, polish, fit.progress->layer_count);
    };
    improve(entry, moments, fit.rules, polish, move, [&](const Shape& shape) {
      return measure(block, scenes, shape, pixels_of(shape, fit.grid)).moments;
    });
    block.sync();
    if (block.rank == 0) {
      layer.command = entry.command;
      layer.gain = entry.gain;
      layer.area = pixels_of(entry.command.shape, fit.grid);
    }
    if (fit.wide || !reorders(polish, fit.rules) || entry.gain == 0) return;
    block.sync();
    // The table is not in use during a sweep.
    static_assert(sizeof(Sinking<float>) <= sizeof(Sums));
    find_better_place(block, scenes, layer, reinterpret_cast<Sinking<float>*>(fit.table));
  }
};

struct Refit {
  __device__ static bool is_due(const Fit& fit) { return !fit.progress->schedule.is_done(); }
  __device__ void operator()(const ThreadBlock& block, const Scenes& scenes, const MapRoom&,
                             Layer& layer) const {
    if (layer.gain == 0) return;
    const Moments moments = measure(block, scenes, layer.command.shape, layer.area).moments;
    if (block.rank == 0 &&
        !scenes.fit.progress->schedule.step().apply(moments, layer.command.paint))
      layer.gain = 0;
  }
};

template <class Change>
__device__ void walk(const ThreadBlock& block, const Fit& fit, const Change& change) {
  const bool adds = fit.rules.blend == Blend::kAdd;
  const auto lift = [&](const Layer& layer) {
    if (adds) return paint(block, fit, layer, -1);
    const Cell* under = fit.under + layer.stored;
    block.for_each(layer.area,
                   [&](int x, int y, int i) { fit.canvas[place_of(fit, x, y)] = under[i]; });
    block.sync();
  };
  const auto change_lifted = [&](Layer& layer) {
    change(block, {fit, !adds}, {fit.map, fit.map_floats()}, layer);
    block.sync();
  };
  const auto put_back = [&](const Layer& layer) {
    if (adds) return paint(block, fit, layer);
    const Paint paint = layer.command.paint;
    for_each_covered(block, layer.command.shape, layer.area, fit.grid,
                     [&](int x, int y, float coverage) {
                       Cell& cell = fit.remaining[place_of(fit, x, y)];
                       if (coverage > 0)
                         pass_under(cell.color, cell.transmittance, coverage, paint);
                     });
  };
  walk_layers(fit.layers, fit.progress->layer_count, fit.rules.blend, lift, change_lifted,
              put_back);
}

// Goes up the layers of a tile, and then down. Past the last phase, it only sets the fit's planes.
struct Gather {
  int phase;
  bool refitting;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    const TileRun run(block, tile_of(fit.grid, part));
    if (!fit.wide || (refitting && !Refit::is_due(fit)) || run.patch.empty()) return;
    const int count = fit.progress->layer_count;
    const bool adds = fit.rules.blend == Blend::kAdd;
    const auto is_active = [&](int k) { return k % kPhases == phase && !fit.layers[k].frozen; };
    const auto matters = [&](int k) {
      return run.meets(is_active(k) ? fit.layers[k].region : fit.layers[k].area);
    };
    const auto for_each_kept = [&](int k, auto action) {
      if (!is_active(k)) return;
      const Rect region = fit.layers[k].region;
      SceneOf<float>* scenes = fit.scenes + fit.layers[k].stored;
      run.for_each(region, [&](int i, int x) {
        action(i, place_of(fit, x, run.y), scenes[place_in(region, x, run.y)]);
      });
    };

    Cell cells[kRunPixels];
    Run crowd;  // How many of the phase's layers cover each pixel.
    for (Cell& cell : cells) cell = Cell::of(fit.progress->background.paint);
    block.for_each_passing(count, matters, [&](int k) {
      const Run covered = run.cover(fit.layers[k], fit.grid);
      const Paint paint = fit.layers[k].command.paint;
      for_each_kept(k, [&](int i, size_t, SceneOf<float>& scene) {
        scene.canvas = adds ? Channels<float>{} : cells[i].color;
        scene.transmittance = cells[i].transmittance;
        crowd.coverage[i] += covered.coverage[i];
      });
      run.for_each(run.tile, [&](int i, int) {
        cells[i].paint(covered.coverage[i], paint, fit.rules.blend);
      });
    });
    run.for_each(run.tile, [&](int i, int x) {
      const size_t at = place_of(fit, x, run.y);
      fit.canvas[at] = cells[i];
      cells[i] = {target_at(fit, at).color, 1};
    });

    block.for_each_passing(
        count, [&](int step) { return matters(count - 1 - step); },
        [&](int step) {
          const int k = count - 1 - step;
          if (adds && !is_active(k)) return;
          const Run covered = run.cover(fit.layers[k], fit.grid);
          const Paint paint = fit.layers[k].command.paint;
          for_each_kept(k, [&](int i, size_t at, SceneOf<float>& scene) {
            const float coverage = covered.coverage[i];
            Cell remaining = cells[i];
            for (int c = 0; c < kChannels && adds; ++c)
              remaining.color[c] -=
                  fit.canvas[at].color[c] - coverage * paint.alpha * paint.color[c];
            scene = shared_scene(fit, at, remaining, scene, 1 + crowd.coverage[i] - coverage);
          });
          run.for_each(run.tile, [&](int i, int) {
            if (!adds && covered.coverage[i] > 0)
              pass_under(cells[i].color, cells[i].transmittance, covered.coverage[i], paint);
          });
        });
    if (phase == kPhases)
      run.for_each(run.tile,
                   [&](int i, int x) { fit.remaining[place_of(fit, x, run.y)] = cells[i]; });
  }

  // Layers that change at once would each remove all of a pixel's error, and overshoot together. So
  // each is shown only its share of it.
  __device__ static SceneOf<float> shared_scene(const Fit& fit, size_t at, const Cell& remaining,
                                                const SceneOf<float>& under, float sharers) {
    const TargetPixel wanted = target_at(fit, at);
    const Cell picture = fit.canvas[at];
    constexpr float kMostTaken = 1.9f;  // By them all. Up to twice the error, it still falls.
    const float others = max(1 - kMostTaken / sharers, 0);
    SceneOf<float> scene = scene_between(remaining.color, remaining.transmittance, under.canvas);
    for (int c = 0; c < kChannels; ++c)
      scene.residual[c] -= others * (wanted.color[c] - picture.color[c]);
    if (fit.transparent) {
      scene.take_transmittance(
          wanted.transmittance - others * (wanted.transmittance - picture.transmittance),
          under.transmittance);
    }
    scene.take_importance(wanted.importance);
    return scene;
  }
};

// A small fit does its whole walk in the first phase.
template <class Change>
struct ChangePhase {
  Change change;
  int phase;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    if (!change.is_due(fit)) return;
    if (!fit.wide) return part + phase == 0 ? walk(block, fit, change) : void();
    const int k = part * kPhases + phase;
    if (k >= fit.progress->layer_count || fit.layers[k].frozen) return;
    Layer& layer = fit.layers[k];
    change(block, {fit, false, fit.scenes + layer.stored, layer.region},
           {fit.scene_maps + kMapFloats * layer.stored, kMapFloats * area_of(layer.region)}, layer);
  }
};

// In a wide fit, this must wait until the phase's other layers have stopped moving.
struct FindPlaces {
  Polish polish;
  int phase;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    const int k = part * kPhases + phase;
    if (!fit.wide || !reorders(polish, fit.rules) || k >= fit.progress->layer_count) return;
    Layer& layer = fit.layers[k];
    if (layer.frozen || layer.gain == 0) return;
    static_assert(sizeof(Sinking<float>) == kMapFloats * sizeof(float));
    find_better_place(block, {fit, false, fit.scenes + layer.stored, layer.region}, layer,
                      reinterpret_cast<Sinking<float>*>(fit.scene_maps) + layer.stored);
  }
};

// Solves the background, reorders, and drops the layers that no longer help.
struct EndSweep {
  bool reordering;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    const Cell base = Cell::of(fit.progress->background.paint);
    fit_background(block, fit, [&](int i, const TargetPixel& wanted) {
      if (fit.rules.blend == Blend::kOver) return fit.remaining[i];
      Cell cell{wanted.color, 1};
      for (int c = 0; c < kChannels; ++c) cell.color[c] -= fit.canvas[i].color[c] - base.color[c];
      return cell;
    });
    for (int k = 0; block.rank == 0 && reordering && k < fit.progress->layer_count; ++k) {
      if (fit.layers[k].better_place < k) move_down(fit.layers, k, fit.layers[k].better_place);
    }
    keep_layers(block, fit, [](const Layer* layer) { return layer && layer->gain > 0; });
  }
};

template <class Change>
void change_layers(const Fits& fits, Change change) {
  if (fits.any_small) paint_tiles(fits, Painted::kForWalk);
  const size_t parts = std::max<size_t>(parts_of(fits.wide_layers, kPhases), 1);
  for (int phase = 0; phase < (fits.any_wide ? kPhases : 1); ++phase) {
    if (fits.any_wide) launch_step(fits, fits.tiles, Gather{phase, std::is_same_v<Change, Refit>});
    launch_step(fits, parts, ChangePhase<Change>{change, phase});
    if constexpr (std::is_same_v<Change, Improve>) {
      if (fits.any_wide && change.given.temperature > 0)
        launch_step(fits, parts, FindPlaces{change.given, phase});
    }
  }
}

}  // namespace

void plan_sweep(const Fits& fits, const Polish& polish) { launch_step(fits, 1, Plan{polish}); }

void sweep(const Fits& fits, const Polish& polish) {
  change_layers(fits, Improve{polish});
  if (fits.any_wide) launch_step(fits, fits.tiles, Gather{kPhases, false});
  launch_step(fits, 1, EndSweep{polish.temperature > 0});
}

void sweep_refit(const Fits& fits) { change_layers(fits, Refit{}); }

}  // namespace strokewise::gpu
