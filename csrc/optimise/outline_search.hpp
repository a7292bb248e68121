// Local search for a shape of a built-in basis, on either processor. Each round tries many mixes of
// two moves at once.
#pragma once

#include "core/pattern_search.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

// How much a trial takes of each of the two moves. T has a float for each trial of a round.
template <class T>
struct Mix {
  T first, second;
  T noise;  // With it, the best is a sample of the Boltzmann distribution.
};

// For trial i of `count`, where the first is no move. `jitter` and `start` are from 0 to 1.
SW_HD inline Mix<float> spread_mix(int i, int count, float jitter, float start) {
  constexpr float kGoldenRatio = 0.618034f;  // Its multiples spread evenly.
  const auto mostly_short = [](float unit) {
    const float u = 2 * unit - 1;
    return u * (0.2f + 0.8f * u * u);
  };
  const float second = start + i * kGoldenRatio;
  return {mostly_short((i - jitter) / (count - 1)), mostly_short(second - std::floor(second)), 0};
}

SW_HD inline float gumbel_noise(Random& random) {
  return -std::log(-std::log(random.between(1e-6f, 0.999999f)));
}

// `polish.step` is the longest of the first round. `trials` has:
//
//   kScoresPerRound  how many scores of one shape at a time gain about as much as a round
//   with_pair        calls a function with the number of a pair of moves
//   draw             a round's Mix
//   compare          as in MapFrame
//   take_best        copies the parameters of the trial with the most gain
//
// `limits` are Limits or, on a GPU, a Box.
template <class Basis, class Trials, class AnyLimits>
SW_HOT SW_HD void search_outline(const Trials& trials, Params& params, const Polish& polish,
                                 const AnyLimits& limits, Random& random) {
  constexpr float kLastStep = 0.35f;  // As a share of the first, unless it anneals.
  constexpr bool kIsBox = std::is_same_v<AnyLimits, Box>;
  constexpr int kPairs = (Basis::kMoves + 1) / 2, kCount = kParamCount<Basis>;
  const int rounds = static_cast<int>(
      std::ceil(polish.trials * Basis::kMoves / Trials::template kScoresPerRound<Basis>));
  const bool anneals = polish.temperature > 0;
  const float shrinking = anneals ? 1 : std::pow(kLastStep, 1.f / rounds);
  float step = polish.step;
  for (int round = 0, pair = random.below(kPairs); round < rounds; ++round, step *= shrinking) {
    Params first = params, second = params;
    trials.template with_pair<kPairs>(pair, [&](auto known) {
      Basis::move(first, known, step);
      Basis::move(second, known + Basis::kMoves / 2, step);
    });
    pair = pair + 1 == kPairs ? 0 : pair + 1;
    const auto mix = trials.draw(random);
    std::remove_const_t<decltype(mix.first)> tried[kCount];
    for (int i = 0; i < kCount; ++i)
      tried[i] =
          params[i] + mix.first * (first[i] - params[i]) + mix.second * (second[i] - params[i]);

    auto gains = trials.template compare<Basis>(tried);
    if (anneals) gains += polish.temperature * mix.noise;
    if constexpr (!kIsBox) limits.template screen<Basis>(tried, gains);
    Params found = params;
    trials.take_best(gains, tried, found);
    if constexpr (requires { Basis::settle(found); }) Basis::settle(found);
    if constexpr (kIsBox) {
      if (limits.holds(Basis::bounds(found))) params = found;
    } else if (limits.template allow<Basis>(found)) {
      params = found;
    }
  }
}

}  // namespace strokewise
