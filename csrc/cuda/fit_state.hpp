// One image's fit on the GPU, and the launches that take a step on every fit of a batch.
//
// A small fit has one block, which takes its commands in turn, as the processor does. A `wide` fit
// has a block for each of many shapes, and for each tile.
#pragma once

#include "core/pattern_search.hpp"
#include "cuda/cell.hpp"
#include "cuda/memory.hpp"
#include "optimise/rules.hpp"
#include "propose/window_rules.hpp"
#include "refit/rules.hpp"

namespace strokewise::gpu {

struct Candidate {
  Shape shape;
  Rect area;
  Solution solution;  // With no gain once it is used, or is of no use.
  int scored_at;      // How many layers there were. Below zero, the score is the table's.
  float covered;
};

// A candidate that a wave of placing has polished.
struct Finalist {
  int candidate;
  float gain;  // Zero where there is none.
  Rect area;
  bool is_clear;  // Of all better ones.
};

struct Choice {
  float priority;
  int level, x, y;
};

// The moments, and then the area.
struct Sums {
  float values[kMomentTerms + 1] = {};

  SW_HD void add(const SceneOf<float>& scene, float coverage) {
    const float weight = coverage * scene.weight;
    float terms[kMomentTerms];
    moment_terms(scene, weight, terms);
    for (int k = 0; k < kMomentTerms; ++k) values[k] += terms[k];
    values[kMomentTerms] += weight * weight;
  }
  SW_HD void add(const Sums& other, float share) {
    for (int k = 0; k <= kMomentTerms; ++k) values[k] += share * other.values[k];
  }
  SW_HD Moments moments() const { return to_moments(values, values[kMomentTerms]); }
};

// What the kernels change. The host reads it only where it must know how much memory to give.
struct Progress {
  Background background;
  Random random{0};
  int layer_count = 0, window_count = 0;
  int placed_from = 0, painted_from = 0;  // The first layers of this placing, and of its last wave.
  bool is_picking = false;                // Whether the levels' maps are in use.
  float matte = kHalf;
  double squared_error = 0;
  size_t stored = 0;  // The pixels that a sweep keeps for its layers.
  RefitSchedule schedule{};
};

// What the host sets. All that it points to is on the GPU.
struct Fit {
  Grid grid, full_grid;
  Rules rules;
  Box core, allowed;
  float spacing;
  uint64_t seed;
  bool transparent, wide;
  int frozen_count;
  size_t settled_count;  // The frozen layers under all others. None may go under them.
  int goal;              // The commands to reach.
  Progress* progress;
  Pixels full_target;  // In rows.

  uint8_t* target;
  Cell *canvas, *remaining;  // As in the processor's FrontToBack.
  Sums* table;
  float* map;
  Level* levels;
  int level_count;
  float* level_maps;
  Choice* choices;
  Finalist* finalists;
  int finalist_count;

  Layer* layers;
  Candidate* candidates;
  int candidate_count;
  Window* windows;
  size_t first_window;  // Among those of the batch.

  // During a sweep, a small fit keeps the canvas under each layer, and a wide one whole scenes.
  Cell* under;
  SceneOf<float>* scenes;
  float* scene_maps;

  SW_HD bool is_plain() const { return !transparent && full_target.bytes == kChannels; }
  SW_HD size_t map_floats() const { return wide ? 0 : area_of(grid.whole()) + 2 * grid.height; }
  // With no windows, it would not be asked to place if it were alone in its batch.
  SW_HD bool is_placing() const { return count() < goal && progress->window_count > 0; }
  SW_HD int count() const { return progress->layer_count - frozen_count; }
};

// A wide sweep takes one layer in kPhases at once. Fewer phases would have more of them overlap.
constexpr int kPhases = 7;
// For each pixel of a region: room for its map of gains, and then for reordering.
constexpr int kMapFloats = 4;

// The fits, and the most that any has of each thing that launches share among blocks.
struct Fits {
  const Stream& stream;
  const Fit* data;
  size_t count;
  size_t tiles = 0, rows = 0, levels = 0, candidates = 0, finalists = 0, wide_layers = 0;
  bool any_small = false, any_wide = false, all_plain = true;
};

// Makes the target and the layers' areas for a new grid. A `fresh` background is the target's mean.
void start_grid(const Fits& fits, bool fresh);
// The last wave is for wide fits. A walk is for small ones, and keeps what each layer hides.
enum class Painted { kAll, kLastWave, kForWalk };
void paint_tiles(const Fits& fits, Painted what);
// Sets the squared error and the matte. It may then advance the refit's schedule.
void survey(const Fits& fits, bool refitting = false);
// For the windows, it is of the picture over the matte.
void build_table(const Fits& fits, bool for_windows);

void pick_windows(const Fits& fits, float per_command, int least);
void read_features(const Fits& fits, size_t window_count, float* features);
// After each fit's `candidate_count`.
void propose(const Fits& fits, size_t most, int basis, const float* proposals, int per_window);
void place(const Fits& fits, const Polish& polish);
void place_in_waves(const Fits& fits, const Polish& polish);
void prune(const Fits& fits);

// Sets `stored`, for which the host must then give memory.
void plan_sweep(const Fits& fits, const Polish& polish);
void sweep(const Fits& fits, const Polish& polish);
// A dropped layer has a gain of 0.
void sweep_refit(const Fits& fits);

}  // namespace strokewise::gpu
