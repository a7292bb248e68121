// One image's fit on the GPU, and the steps that a launch takes on every image of a batch.
#pragma once

#include "core/pattern_search.hpp"
#include "cuda/cell.hpp"
#include "cuda/stream.hpp"
#include "optimise/rules.hpp"
#include "propose/window_rules.hpp"
#include "refit/rules.hpp"

namespace strokewise::gpu {

// A refit drops one whose gain is 0.
struct Layer : Entry {
  Rect area{};
  size_t under = 0;  // Where the canvas that it hides is kept during a sweep.
};

struct Candidate {
  Shape shape;
  Rect area;
  float gain;  // Zero once it is used, or is of no use.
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

// The host holds this between launches. What it points to stays on the GPU.
struct FitState : FitSetup {
  Random random{0};
  Pixels target;
  Cell* canvas;
  Cell*
      remaining;  // As in the processor's FrontToBack. Its `transmittance` is what is let through.
  Cell* under;
  Sums* table;
  Layer* layers;
  int layer_count, frozen_count;
  Candidate* candidates;
  int candidate_count;
  Level* levels;
  int level_count;
  Choice* choices;
  Window* windows;
  int window_count;
  size_t first_window;  // Among those of the batch.
  int goal;             // The windows to pick, or the commands to reach.
  double error_per_command;
};

struct FitStates {
  const Stream& stream;
  FitState* data;
  size_t count;
};

// Where the background is `fresh`, it is first set to the target's mean.
void repaint(FitStates fits, bool fresh);
void pick_windows(FitStates fits);
// `moments` is room for those of every window.
void read_features(FitStates fits, float* moments, float* features);
void propose(FitStates fits, int basis, const float* proposals, int per_window);
void place(FitStates fits, const Polish& polish);
void sweep(FitStates fits, const Polish& polish);
void refit_over(FitStates fits, const RefitStep& step, float sparsity);

}  // namespace strokewise::gpu
