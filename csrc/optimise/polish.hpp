// Local search on one shape's geometry, scored on a table.
#pragma once

#include "core/pattern_search.hpp"
#include "score/table.hpp"
#include "score/variant_scorer.hpp"
#include "shapes/rounding.hpp"

namespace strokewise {

template <class Basis, class Table>
class Polisher {
 public:
  Polisher(const Table& table, const Box& allowed, Params& params)
      : table_(table),
        allowed_(allowed),
        params_(params),
        gain_(table.template score<Basis>(params).gain) {}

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

 private:
  bool attempt(int move, float amount, float to_beat) {
    Params moved = params_;
    Basis::move(moved, move, amount);
    return attempt(moved, to_beat);
  }

  bool attempt(const Params& moved, float to_beat) {
    const float gain = table_.template score<Basis>(moved, to_beat).gain;
    if (!(gain > to_beat)) return false;
    if (!allowed_.holds(Basis::bounds(moved))) return false;
    params_ = moved;
    gain_ = gain;
    return true;
  }

  const Table& table_;
  const Box allowed_;
  Params& params_;
  float gain_;
};

// Moves `shape` within `allowed`.
template <class Table>
void polish_shape(const Table& table, Shape& shape, const Polish& polish, const Box& allowed,
                  Random& random) {
  Bases::visit(shape.basis, [&]<class Basis>(Basis) {
    Polisher<Basis, Table>(table, allowed, shape.params).run(polish, random);
  });
}

// The same for a user's basis, whose shape may also become another variant.
template <class SceneAt>
void polish_variant(VariantScorer<SceneAt> scorer, Shape& shape, const Polish& polish,
                    const Box& allowed, Random& random) {
  scorer.hold_rows(shape.params);
  Polisher<Pose, VariantScorer<SceneAt>> polisher(scorer, allowed, shape.params);
  for (int trial = 0; trial < polish.trials && shape.own->size() > 1; ++trial) {
    const std::vector<int>& others = shape.own->neighbours[shape.variant];
    if (others.empty()) continue;
    const int other = std::clamp(others[random.below(others.size())], 0, shape.own->size() - 1);
    scorer.choose(other);
    if (polisher.is_better_now()) shape.variant = other;
    scorer.choose(shape.variant);
  }
  polisher.run(polish, random);
}

}  // namespace strokewise
