// What a refit is asked for, and its steps with `over`, whichever processor takes them.
#pragma once

#include <functional>

#include "core/least_squares.hpp"
#include "core/solve.hpp"

namespace strokewise {

struct RefitGoal {
  bool colors = true;  // Otherwise only the alphas change.
  float sparsity = 0;
  float alpha = 0;  // Above zero, the only alpha besides zero.
  // What sparsity is relative to. A tile is given that of its whole image. Below zero, it is found.
  double error_per_command = -1;
  std::function<void()> poll = [] {};  // Called often. It throws to stop the work.
};

// One sweep. `cost` is that of a command at its present alpha, in the L1 penalty.
struct RefitStep {
  bool colors;
  float alpha, cost;

  // False if the command is dropped.
  SW_HD bool apply(const Moments& m, Paint& paint) const {
    if (colors && cost == 0) {
      const Solution free = solve(m, {Blend::kOver, alpha});
      if (free.gain > max(AlphaResponse(m, paint.color).gain(paint.alpha), 0)) paint = free.paint;
    }
    const AlphaResponse response(m, paint.color);
    if (alpha > 0) {
      if (cost > 0 && response.gain(alpha) < cost / 2) paint.alpha = 0;
    } else if (response.curvature > 1e-6f * (m.area + 1)) {
      const float penalty = cost / max(paint.alpha, 1e-6f);
      paint.alpha = clamp((response.slope - penalty / 2) / response.curvature, 0, 1);
    } else if (cost > 0) {  // It is hidden, or is the colour of what it covers.
      paint.alpha = 0;
    }
    return cost == 0 || paint.alpha > 0;
  }
};

// sweep(step) takes that step for every command that is kept, and returns the squared error.
template <class Sweep>
SW_HD void run_refit(RefitStep step, double error, float sparsity, double error_per_command,
                     size_t count, Sweep sweep) {
  // It stops when a sweep removes less than this share of the squared error.
  constexpr double kTolerance = 3e-4;
  constexpr int kMostSweeps = 30, kPenalisedSweeps = 4;  // These bound the time of a slow one.
  const auto converge = [&] {
    for (int i = 0; i < kMostSweeps; ++i) {
      const double before = error;
      error = sweep(step);
      if (before - error <= kTolerance * error) break;
    }
  };
  converge();
  if (!(sparsity > 0) || count == 0) return;
  RefitStep penalised = step;
  penalised.cost = max(
      command_cost(sparsity, error_per_command >= 0 ? error_per_command : error / count), 1e-12f);
  for (int i = 0; i < kPenalisedSweeps; ++i) {
    sweep(penalised);
    error = sweep(step);
  }
  converge();
}

}  // namespace strokewise
