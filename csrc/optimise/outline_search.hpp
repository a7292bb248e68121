// Local search for a shape of a built-in basis. Each round tries a vector of mixes of two moves at
// once.
#pragma once

#include "core/pattern_search.hpp"
#include "score/gain_map.hpp"

namespace strokewise {

// Random numbers for the rounds. Drawing them afresh would take longer than the scores do.
struct RoundDraws {
  static constexpr int kCount = 64;
  Wide amounts[kCount][2];  // Of each of the two moves. The first lane is always no move.
  Wide noise[kCount];       // With it, the best is a sample of the Boltzmann distribution.

  RoundDraws() {
    constexpr float kGoldenRatio = 0.618034f;  // Its multiples spread evenly.
    const auto mostly_short = [](float unit) {
      const float u = 2 * unit - 1;
      return u * (0.2f + 0.8f * u * u);
    };
    Random random(0);
    for (int k = 0; k < kCount; ++k) {
      float first[Wide::kSize] = {}, second[Wide::kSize] = {}, gumbel[Wide::kSize];
      const float start = random.unit();
      for (int i = 1; i < Wide::kSize; ++i) {
        first[i] = mostly_short((i - random.unit()) / (Wide::kSize - 1));
        second[i] = mostly_short(std::fmod(start + i * kGoldenRatio, 1.f));
      }
      for (float& value : gumbel) value = -std::log(-std::log(random.between(1e-6f, 0.999999f)));
      amounts[k][0] = Wide::load(first);
      amounts[k][1] = Wide::load(second);
      noise[k] = Wide::load(gumbel);
    }
  }
};

// `polish.step` is the longest of the first round.
template <class Basis>
SW_HOT void search_outline(const GainMap& map, Params& params, const Polish& polish,
                           const Box& allowed, Random& random) {
  // A round gains about as much as this many scores of one shape at a time.
  constexpr float kScoresPerRound = Wide::kSize > kLanes ? 4 : 2.8f;
  constexpr float kLastStep = 0.35f;  // As a share of the first, unless it anneals.
  constexpr int kPairs = (Basis::kMoves + 1) / 2, kCount = kParamCount<Basis>;
  static const RoundDraws draws;
  const int rounds = static_cast<int>(std::ceil(polish.trials * Basis::kMoves / kScoresPerRound));
  const bool anneals = polish.temperature > 0;
  const float shrinking = anneals ? 1 : std::pow(kLastStep, 1.f / rounds);
  float step = polish.step;
  for (int round = 0, pair = random.below(kPairs); round < rounds; ++round, step *= shrinking) {
    Params first = params, second = params;
    // With its number known, a move is made in registers.
    [&]<int... kPair>(std::integer_sequence<int, kPair...>) {
      (void)((pair == kPair && (Basis::move(first, kPair, step),
                                Basis::move(second, kPair + Basis::kMoves / 2, step), true)) ||
             ...);
    }(std::make_integer_sequence<int, kPairs>());
    pair = pair + 1 == kPairs ? 0 : pair + 1;
    const int draw = random.below(draws.kCount * draws.kCount);
    const auto& [a, b] = draws.amounts[draw % draws.kCount];
    Wide tried[kCount];
    for (int i = 0; i < kCount; ++i)
      tried[i] = params[i] + a * (first[i] - params[i]) + b * (second[i] - params[i]);

    Wide gains = map.compare<Basis>(tried);
    if (anneals) gains += polish.temperature * draws.noise[draw / draws.kCount];
    const int best = place_of_largest(gains);
    Params found = params;
    for (int i = 0; i < kCount; ++i) found[i] = tried[i][best];
    if constexpr (requires { Basis::settle(found); }) Basis::settle(found);
    if (allowed.holds(Basis::bounds(found))) params = found;
  }
}

}  // namespace strokewise
