// The processor's trials for search_outline(): one in each lane of a vector.
#pragma once

#include "optimise/outline_search.hpp"
#include "score/gain_map.hpp"

namespace strokewise {

// Random numbers for the rounds. Drawing them afresh would take longer than the scores do.
struct RoundDraws {
  static constexpr int kCount = 64;
  Mix<Wide> mixes[kCount];

  RoundDraws() {
    Random random(0);
    for (Mix<Wide>& mix : mixes) {
      float first[Wide::kSize] = {}, second[Wide::kSize] = {}, noise[Wide::kSize];
      const float start = random.unit();
      for (int i = 1; i < Wide::kSize; ++i) {
        const Mix<float> its = spread_mix(i, Wide::kSize, random.unit(), start);
        first[i] = its.first;
        second[i] = its.second;
      }
      for (float& value : noise) value = gumbel_noise(random);
      mix = {Wide::load(first), Wide::load(second), Wide::load(noise)};
    }
  }

  // Not made on loading, when the processor may lack this build's instructions.
  static const RoundDraws& shared() {
    static const RoundDraws draws;
    return draws;
  }
};

struct VectorTrials {
  template <class>
  static constexpr float kScoresPerRound = Wide::kSize > kLanes ? 4 : 2.8f;
  const GainMap& map;
  const RoundDraws& draws = RoundDraws::shared();

  // With its number known, a move is made in registers.
  template <int kPairs, class Action>
  static void with_pair(int pair, Action action) {
    [&]<int... kPair>(std::integer_sequence<int, kPair...>) {
      (void)((pair == kPair && (action(std::integral_constant<int, kPair>()), true)) || ...);
    }(std::make_integer_sequence<int, kPairs>());
  }
  Mix<Wide> draw(Random& random) const {
    const int draw = random.below(draws.kCount * draws.kCount);
    const Mix<Wide>& mix = draws.mixes[draw % draws.kCount];
    return {mix.first, mix.second, draws.mixes[draw / draws.kCount].noise};
  }
  template <class Basis>
  Wide compare(const Wide* params) const {
    return map.compare<Basis>(params);
  }
  template <int kCount>
  static void take_best(const Wide& gains, const Wide (&tried)[kCount], Params& params) {
    const int best = place_of_largest(gains);
    for (int i = 0; i < kCount; ++i) params[i] = tried[i][best];
  }
};

}  // namespace strokewise
