// Polishing: a shape moves, within its limits, to where it gains more.
#pragma once

#include "optimise/improve.hpp"
#include "optimise/single_search.hpp"
#include "optimise/vector_trials.hpp"
#include "score/painting.hpp"

namespace strokewise {

// A shape of a user's basis may also become another variant.
template <class SceneAt>
void polish_variant(VariantScorer<SceneAt> scorer, Shape& shape, const Polish& polish,
                    const Limits& limits, Random& random) {
  scorer.hold_columns(shape.params);
  SingleSearch<Pose, VariantScorer<SceneAt>> search(
      scorer, limits.for_variant(shape.own->variant(shape.variant)), shape.params);
  for (int trial = 0; trial < polish.trials && shape.own->size() > 1; ++trial) {
    const std::vector<int>& others = shape.own->neighbours[shape.variant];
    if (others.empty()) continue;
    const int other = std::clamp(others[random.below(others.size())], 0, shape.own->size() - 1);
    scorer.choose(other);
    search.limits = limits.for_variant(shape.own->variant(other));
    if (search.is_better_now()) shape.variant = other;
    search.limits = limits.for_variant(shape.own->variant(shape.variant));
    scorer.choose(shape.variant);
  }
  search.run(polish, random);
}

class Polisher {
 public:
  // For a shape that is about to be painted. `now` is its solution.
  void polish_new(Shape& shape, Solution now, Painting& painting, Polish polish,
                  const Limits& limits, Random& random) {
    if (shape.own) return polish_variant(painting.scorer(shape), shape, polish, limits, random);
    Bases::visit(shape.basis, [&]<class Basis>(Basis) {
      // The painting's table solves the paint for every trial. A map is the better use of time only
      // where it is very quick to read: for few corners, with the widest vectors.
      if constexpr (!kIsItsCorners<Basis> || Wide::kSize == kLanes) {
        const auto climb = [&]<class Table>(const Table& table) {
          SingleSearch<Basis, Table>(table, limits, shape.params).climb(polish, random);
        };
        painting.is_plain() ? climb(painting.view()) : climb(painting.weighted_table());
      } else {
        const auto move = [&](const Solution& its, const Polish& turn) {
          this->polish(shape, its, painting, painting.top_scene(), turn, limits, random);
        };
        polish_in_turns(now, polish, move, [&] { return painting.score(shape); });
      }
    });
  }

  // For a shape at any depth, which keeps the paint of `now`. scene_at takes a block's place.
  template <class SceneAt>
  void polish(Shape& shape, const Solution& now, const Painting& painting, SceneAt scene_at,
              Polish polish, const Limits& limits, Random& random) {
    const Grid& grid = painting.grid;
    if (shape.own) {
      return polish_variant(VariantScorer(shape, grid, painting.rules, scene_at), shape, polish,
                            limits, random);
    }
    const MapPlan plan = MapPlan::of(shape, now.gain, polish, grid, painting.layers.size());
    if (plan.area.empty() || !(now.gain > 0)) return;
    map_.build(plan.area, grid, now, scene_at);
    Bases::visit(shape.basis, [&]<class Basis>(Basis) {
      if (polish.lattice == 0)
        return search_outline<Basis>(VectorTrials{map_}, shape.params, plan.polish, limits, random);
      const MapScorer scorer{map_, shape.params};
      SingleSearch<Basis, MapScorer>(scorer, limits, shape.params).walk_lattice(plan.polish);
    });
  }

 private:
  // Scores one shape, against where it started.
  struct MapScorer {
    const GainMap& map;
    const Params start;

    template <class Basis>
    [[gnu::noinline]] Solution score(const float* params, float = 0) const {
      Wide both[kParamCount<Basis>];
      for (int i = 0; i < kParamCount<Basis>; ++i)
        both[i] = start[i] + (params[i] - start[i]) * min(Wide::iota(), 1.f);
      return {map.compare<Basis>(both)[1]};
    }
  };

  GainMap map_;
};

}  // namespace strokewise
