// Local search that tries one shape at a time: for new shapes, for users' bases, and on a lattice.
#pragma once

#include "core/pattern_search.hpp"
#include "optimise/limits.hpp"
#include "shapes/rounding.hpp"

namespace strokewise {

template <class Basis, class Scorer>
class SingleSearch {
 public:
  SingleSearch(const Scorer& scorer, const Limits& limits, Params& params)
      : limits(limits),
        scorer_(scorer),
        params_(params),
        gain_(scorer.template score<Basis>(params).gain) {}

  float climb(const Polish& polish, Random& random) {
    pattern_search<Basis::kMoves>(
        polish, random, [&](int move, float amount) { return attempt(move, amount, gain_); });
    return gain_;
  }

  // Metropolis steps.
  float anneal(const Polish& polish, Random& random) {
    const float step = annealing_step(polish, gain_);
    for (int trial = 0; trial < polish.trials * Basis::kMoves; ++trial) {
      const float amount = step * short_step(random);
      const float to_beat = gain_ + polish.temperature * std::log(1 - random.unit());
      attempt(trial % Basis::kMoves, amount, max(to_beat, 0));
    }
    return gain_;
  }

  // Single steps of one parameter, or of a point along a diagonal, for as long as any helps.
  float walk_lattice(const Polish& polish) {
    for (int round = 0; round < polish.trials; ++round) {
      const float before = gain_;
      for (int i = 0; i < kParamCount<Basis>; ++i) {
        const char kind = Basis::kKinds[i];
        if (kind == 'w') continue;
        const int reach = kind == 'x';
        for (const float sign : {-1.f, 1.f}) {
          for (int aside = -reach; aside <= reach; ++aside) {
            Params moved = params_;
            moved[i] += sign * lattice_step(kind, polish.lattice);
            moved[i + reach] += aside * polish.lattice;
            if (kind != 'r' || moved[i] > polish.lattice / 2) attempt(moved, gain_);
          }
        }
      }
      if (gain_ == before) break;
    }
    return gain_;
  }

  float run(const Polish& polish, Random& random) {
    if (polish.lattice > 0) return walk_lattice(polish);
    return polish.temperature > 0 ? anneal(polish, random) : climb(polish, random);
  }

  // For when what is scored has changed.
  bool is_better_now() { return attempt(params_, gain_); }

  Limits limits;

 private:
  bool attempt(int move, float amount, float to_beat) {
    Params moved = params_;
    Basis::move(moved, move, amount);
    return attempt(moved, to_beat);
  }

  bool attempt(const Params& moved, float to_beat) {
    const float gain = scorer_.template score<Basis>(moved, to_beat).gain;
    if (!(gain > to_beat)) return false;
    if (!limits.allow<Basis>(moved)) return false;
    params_ = moved;
    gain_ = gain;
    return true;
  }

  const Scorer& scorer_;
  Params& params_;
  float gain_;
};

}  // namespace strokewise
