// The local search that polishes shapes and the terms of signals.
#pragma once

#include "core/random.hpp"

namespace strokewise {

struct Polish {
  int trials = 0;         // The scores to spend on each move.
  float step = 0;         // The first step, as a fraction of the shape's size.
  float temperature = 0;  // Above zero, worse shapes are sometimes accepted.
  float lattice = 0;      // Above zero, coordinates and lengths stay whole multiples of this.
};

// Under 1, so that no move turns a length negative.
constexpr float kLargestStep = 0.7f;

// A shape that matters much anneals in small steps, or it would never move.
SW_HD inline float annealing_step(const Polish& polish, float gain) {
  return min(polish.step * sqrt(polish.temperature / max(gain, polish.temperature)), kLargestStep);
}

// From -1 to 1, bent so that most steps are short.
SW_HD inline float short_step(Random& random) {
  const float u = random.between(-1, 1);
  return u * (0.25f + 0.75f * std::abs(u));
}

// attempt(move, amount) makes the move if it is an improvement, and says whether it was. Each move
// has its own step, which is tried both ways.
template <int kMoves, class Attempt>
SW_HD void pattern_search(const Polish& polish, Random& random, Attempt attempt) {
  // What a success and a failure do to a step. Most tries fail, so steps soon become fine.
  constexpr float kGrowth = 1.2f, kDecay = 0.45f;
  float steps[kMoves];
  for (float& step : steps) step = polish.step * random.between(0.6f, 1.4f);
  int move = random.below(kMoves);
  for (int trial = 0; trial < polish.trials * kMoves; ++trial) {
    float& step = steps[move];
    bool better = attempt(move, step);
    if (!better) {
      ++trial;
      step = -step;
      better = attempt(move, step);
    }
    step = clamp(step * (better ? kGrowth : kDecay), -kLargestStep, kLargestStep);
    move = move + 1 == kMoves ? 0 : move + 1;
  }
}

}  // namespace strokewise
