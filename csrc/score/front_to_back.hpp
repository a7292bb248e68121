#pragma once

#include "score/painting.hpp"
#include "score/walk.hpp"

namespace strokewise {

// Takes the walk of walk.hpp on a painting, and keeps its A and t.
class FrontToBack {
 public:
  // Calls change(layer, scene_at) with each layer that is not frozen lifted off. The canvas then
  // needs repainting.
  template <class Change>
  void walk(Painting& painting, Change change) {
    remaining_ = painting.target.colors;
    through_.assign(remaining_.size(), 1.f);
    if (painting.rules.blend == Blend::kAdd) return walk_add(painting, change);

    Block* const remaining = remaining_.data();
    Wide* const through = through_.data();
    const auto scene_at = painting.complete(Between{remaining, through, painting.canvas.data()});
    each_lifted(painting, change, scene_at, [&](const Layer& layer) {
      const Paint paint = layer.command.paint;
      const Wide* coverage = layer.coverage.values.data();
      layer.coverage.for_each_shade([&](size_t i, size_t at, int c, const Wide& added) {
        remaining[at][c] -= through[at] * coverage[i] * paint.alpha * added;
      });
      layer.coverage.for_each_block(
          [&](size_t i, size_t at) { pass_under(remaining[at], through[at], coverage[i], paint); });
    });
  }

  // After a walk, the sums for the background.
  Moments background_moments(const Painting& painting) const {
    return painting.whole_moments(painting.complete(
        [&](size_t at) { return Scene{remaining_[at], {{0.f, 0.f, 0.f}}, through_[at]}; }));
  }

 private:
  // Not a lambda of walk(), whose every use would then compile all of polishing again.
  struct Between {
    const Block* remaining;
    const Wide* through;
    const Block* canvas;
    Scene operator()(size_t at) const {
      return scene_between(remaining[at], through[at], canvas[at]);
    }
  };

  template <class Change, class SceneAt, class PutBack>
  static void each_lifted(Painting& painting, Change change, SceneAt scene_at, PutBack put_back) {
    walk_layers(
        painting.layers.data(), painting.layers.size(), painting.rules.blend,
        [&](Layer& layer) { painting.lift(layer); }, [&](Layer& layer) { change(layer, scene_at); },
        put_back);
  }

  template <class Change>
  void walk_add(Painting& painting, Change change) {
    each_lifted(painting, change, painting.top_scene(),
                [&](Layer& layer) { painting.paint(layer); });
    for (size_t at = 0; at < remaining_.size(); ++at) {
      for (int c = 0; c < kChannels; ++c) {
        remaining_[at][c] -= painting.canvas[at][c] - painting.background.paint.color[c];
      }
    }
  }

  Buffer<Block> remaining_;  // The target less A.
  Buffer<Wide> through_;     // t
};

}  // namespace strokewise
