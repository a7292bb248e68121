// A fit's planes: its target, its canvas and its table.
#include "cuda/image.hpp"
#include "cuda/table.cuh"

namespace strokewise::gpu {
namespace {

struct ShrinkTarget {
  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    const Stack full{fit.full_target, 1, fit.full_grid.width, fit.full_grid.height};
    block.for_each(tile_of(fit.grid, part), [&](int x, int y, int) {
      shrink_pixel(full, 0, fit.grid.width, fit.grid.height, x, y,
                   fit.target + place_of(fit, x, y) * full.first.bytes);
    });
  }
};

struct StartGrid {
  bool fresh;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    block.for_each(fit.progress->layer_count, [&](int k) {
      fit.layers[k].area = pixels_of(fit.layers[k].command.shape, fit.grid);
    });
    if (block.rank == 0) fit.progress->is_picking = false;
    if (fresh)
      fit_background(block, fit,
                     [](int, const TargetPixel& wanted) { return Cell{wanted.color, 1}; });
  }
};

struct PaintTiles {
  Painted what;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    const bool anew = what != Painted::kLastWave, keeps_under = what == Painted::kForWalk;
    const TileRun run(block, tile_of(fit.grid, part));
    const int first = anew ? 0 : fit.progress->painted_from,
              count = fit.progress->layer_count - first;
    if (run.patch.empty() || (!anew && (!fit.wide || count == 0)) || (keeps_under && fit.wide))
      return;
    const bool keeps = keeps_under && fit.rules.blend == Blend::kOver;
    Cell cells[kRunPixels] = {};
    run.for_each(run.tile, [&](int i, int x) {
      cells[i] =
          anew ? Cell::of(fit.progress->background.paint) : fit.canvas[place_of(fit, x, run.y)];
    });
    const Layer* layers = fit.layers + first;
    block.for_each_passing(
        count, [&](int k) { return run.meets(layers[k].area); },
        [&](int k) {
          const Layer& layer = layers[k];
          const Run covered = run.cover(layer, fit.grid);
          const Paint paint = layer.command.paint;
          const Rect area = layer.area;
          run.for_each(area, [&](int i, int x) {
            if (keeps) fit.under[layer.stored + place_in(area, x, run.y)] = cells[i];
            cells[i].paint(covered.coverage[i], paint, fit.rules.blend);
          });
        });
    run.for_each(run.tile, [&](int i, int x) {
      const size_t at = place_of(fit, x, run.y);
      fit.canvas[at] = cells[i];
      if (keeps) fit.remaining[at] = {target_at(fit, at).color, 1};
    });
  }
};

struct Survey {
  bool refitting;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    double sums[2] = {};
    block.for_each(fit.grid.width * fit.grid.height, [&](int i) {
      const SceneOf<float> scene = scene_at(fit, i);
      sums[0] += scene.squared_error();
      sums[1] += scene.white_excess();
    });
    block.sum(sums);
    if (block.rank > 0) return;
    fit.progress->squared_error = sums[0];
    // Whichever of black and white shows more error, so that no colour can hide on it.
    fit.progress->matte = sums[1] < 0 ? -kHalf : kHalf;
    if (refitting) fit.progress->schedule.advance(sums[0]);
  }
};

struct BuildTable {
  bool for_windows;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int part) const {
    if (fit.count() >= fit.goal || (!for_windows && fit.is_plain())) return;
    const float matte = fit.progress->matte;
    const Rect rows{0, part * kBlockSize, fit.grid.width, (part + 1) * kBlockSize};
    Table(fit).update(block, overlap(rows, fit.grid.whole()), [&](size_t at) {
      return for_windows ? scene_at(fit, at).over_matte(matte) : scene_at(fit, at);
    });
  }
};

}  // namespace

void start_grid(const Fits& fits, bool fresh) {
  launch_step(fits, fits.tiles, ShrinkTarget{});
  launch_step(fits, 1, StartGrid{fresh});
}
void paint_tiles(const Fits& fits, Painted what) {
  launch_step(fits, fits.tiles, PaintTiles{what});
}
void survey(const Fits& fits, bool refitting) { launch_step(fits, 1, Survey{refitting}); }
void build_table(const Fits& fits, bool for_windows) {
  launch_step(fits, parts_of(fits.rows, kBlockSize), BuildTable{for_windows});
}

}  // namespace strokewise::gpu
