// Polishing: a shape moves, within an `allowed` box, to where it gains more.
#pragma once

#include "optimise/outline_search.hpp"
#include "optimise/single_search.hpp"
#include "score/painting.hpp"

namespace strokewise {

// A shape of a user's basis may also become another variant.
template <class SceneAt>
void polish_variant(VariantScorer<SceneAt> scorer, Shape& shape, const Polish& polish,
                    const Box& allowed, Random& random) {
  scorer.hold_columns(shape.params);
  SingleSearch<Pose, VariantScorer<SceneAt>> search(scorer, allowed, shape.params);
  for (int trial = 0; trial < polish.trials && shape.own->size() > 1; ++trial) {
    const std::vector<int>& others = shape.own->neighbours[shape.variant];
    if (others.empty()) continue;
    const int other = std::clamp(others[random.below(others.size())], 0, shape.own->size() - 1);
    scorer.choose(other);
    if (search.is_better_now()) shape.variant = other;
    scorer.choose(shape.variant);
  }
  search.run(polish, random);
}

class Polisher {
 public:
  // For a shape that is about to be painted. `now` is its solution.
  void polish_new(Shape& shape, Solution now, Painting& painting, Polish polish, const Box& allowed,
                  Random& random) {
    if (shape.own) return polish_variant(painting.scorer(shape), shape, polish, allowed, random);
    Bases::visit(shape.basis, [&]<class Basis>(Basis) {
      // It may move far, and its best paint changes as it does. The painting's table solves that
      // for every trial. A map is the better use of time only where it is very quick to read: for
      // few corners, with the widest vectors.
      if constexpr (!kIsItsCorners<Basis> || Wide::kSize == kLanes) {
        const auto climb = [&]<class Table>(const Table& table) {
          SingleSearch<Basis, Table>(table, allowed, shape.params).climb(polish, random);
        };
        painting.is_plain() ? climb(painting.view()) : climb(painting.weighted_table());
      } else {
        const int paints = (polish.trials + kTrialsPerPaint - 1) / kTrialsPerPaint;
        polish.trials /= paints;
        for (int done = 0; done < paints; ++done, polish.step *= kLaterStep) {
          if (done) now = painting.score(shape);
          this->polish(shape, now, painting, painting.top_scene(), polish, allowed, random);
        }
      }
    });
  }

  // For a shape at any depth, which keeps the paint of `now`. scene_at takes a block's place.
  template <class SceneAt>
  void polish(Shape& shape, const Solution& now, const Painting& painting, SceneAt scene_at,
              Polish polish, const Box& allowed, Random& random) {
    const Grid& grid = painting.grid;
    if (shape.own) {
      return polish_variant(VariantScorer(shape, grid, painting.rules, scene_at), shape, polish,
                            allowed, random);
    }
    polish.step = polish.temperature > 0 ? annealing_step(polish, now.gain)
                                         : min(kLongerSteps * polish.step, kLargestStep);
    const Box box = outline_bounds(shape);
    const float commands = painting.layers.size() + 1;
    const float spacing = max(sqrt(grid.width * grid.height / commands),
                              std::max(grid.width, grid.height) / commands);
    const float longest = max((box.x1 - box.x0) * grid.scale_x, (box.y1 - box.y0) * grid.scale_y);
    const float share = min(kLargestSize * spacing / longest, 1);
    if (polish.temperature == 0) polish.step *= share;
    const float growth = max(kLeastGrowth * share, polish.step);
    const auto margin = [&](float side, float scale) {
      return (growth * side + polish.lattice) * scale + kRegionMargin;
    };
    const Rect area = grid.pixels(box, margin(box.x1 - box.x0, grid.scale_x),
                                  margin(box.y1 - box.y0, grid.scale_y));
    if (area.empty() || !(now.gain > 0)) return;
    map_.build(area, grid, now, scene_at);
    Bases::visit(shape.basis, [&]<class Basis>(Basis) {
      if (polish.lattice == 0)
        return search_outline<Basis>(map_, shape.params, polish, allowed, random);
      const MapScorer scorer{map_, shape.params};
      SingleSearch<Basis, MapScorer>(scorer, allowed, shape.params).walk_lattice(polish);
    });
  }

 private:
  // A new shape has its paint solved again after this many, and goes on with shorter steps.
  static constexpr int kTrialsPerPaint = 6;
  static constexpr float kLaterStep = 0.6f;
  // Most of a round's steps are far shorter than its longest.
  static constexpr float kLongerSteps = 2.2f;
  // The map's margin, as a share of the shape's size. More costs time, and few shapes go further.
  static constexpr float kLeastGrowth = 0.15f;

  // In spacings of the commands. A larger shape moves no further, and its map would be huge.
  static constexpr float kLargestSize = 4;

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
