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

// Which sweep comes next. Plain ones converge; with sparsity, penalised and plain ones then take
// turns, and plain ones converge again.
class RefitSchedule {
 public:
  RefitSchedule() = default;
  RefitSchedule(const RefitGoal& goal, size_t count)
      : plain_{goal.colors, goal.alpha, 0},
        sparsity_(count > 0 ? goal.sparsity : 0),
        error_per_command_(goal.error_per_command),
        count_(count) {}

  // Takes the squared error, at first and after each sweep. False once there are no more.
  SW_HD bool advance(double error) {
    // Sweeps have converged when one removes less than this share of the squared error.
    constexpr double kTolerance = 3e-4;
    constexpr int kMostSweeps = 30, kPenalisedSweeps = 4;  // These bound the time of a slow one.
    const bool has_converged =
        taken_ > 0 && (error_ - error <= kTolerance * error || taken_ == kMostSweeps);
    error_ = error;
    if (stage_ == kPenalised ? taken_ == 2 * kPenalisedSweeps : has_converged && stage_ != kDone) {
      stage_ = sparsity_ > 0 ? stage_ + 1 : kDone;
      taken_ = 0;
      cost_ = max(
          command_cost(sparsity_, error_per_command_ >= 0 ? error_per_command_ : error / count_),
          1e-12f);
    }
    ++taken_;
    return !is_done();
  }

  SW_HD bool is_done() const { return stage_ == kDone; }
  SW_HD RefitStep step() const {
    return {plain_.colors, plain_.alpha, stage_ == kPenalised && taken_ % 2 ? cost_ : 0};
  }

 private:
  static constexpr int kPenalised = 1, kDone = 3;

  RefitStep plain_{};
  float sparsity_ = 0, cost_ = 0;
  double error_per_command_ = 0, count_ = 0, error_ = 0;
  int stage_ = 0, taken_ = 0;
};

}  // namespace strokewise
