// Sweeps: each command is solved again, given all those above and below it.
#pragma once

#include "painting.hpp"
#include "polish.hpp"

namespace strokewise {

// With `over`, the picture is A + t B, where A is what the commands above contribute, t what they
// let through and B the canvas below. A descent walks down the commands, and keeps A and t up to
// date. With `add`, order does not matter, and A is all the other commands.
class Descent {
 public:
  // Calls change(layer, scene_at) with each layer that is not frozen lifted off. The canvas then
  // needs repainting.
  template <class Change>
  void walk(Painting& painting, Change change) {
    remaining_ = painting.target;
    through_.assign(remaining_.size(), 1.f);
    if (painting.blend == Blend::kAdd) return walk_add(painting, change);

    const Block* const canvas = painting.canvas.data();
    Block* const remaining = remaining_.data();
    F8* const through = through_.data();
    const auto scene_at = [=](size_t at) {
      const Block &r = remaining[at], &b = canvas[at];
      const F8 t = through[at];
      return Scene{{{r[0] - t * b[0], r[1] - t * b[1], r[2] - t * b[2]}}, b, t};
    };
    for (auto layer = painting.layers.rbegin(); layer != painting.layers.rend(); ++layer) {
      painting.lift(*layer);
      if (!layer->frozen) change(*layer, scene_at);
      const Paint paint = layer->command.paint;
      const F8* coverage = layer->coverage.values.data();
      layer->coverage.for_each_block(painting.grid.blocks_across(), [&](size_t i, size_t at) {
        const F8 shown = through[at] * (paint.alpha * coverage[i]);
        for (int c = 0; c < kChannels; ++c) remaining[at][c] -= shown * paint.color[c];
        // Zero, not ever smaller, under many layers: subnormal numbers are slow.
        through[at] = max(through[at] - shown - 1e-7f, 0.f);
      });
    }
  }

  // After a walk, solves the background as the lowest layer.
  void fit_background(Painting& painting) const;

 private:
  template <class Change>
  void walk_add(Painting& painting, Change change) {
    for (Layer& layer : painting.layers) {
      if (layer.frozen) continue;
      painting.lift(layer);
      change(layer, painting.top_scene());
      painting.paint(layer);
    }
    for (size_t at = 0; at < remaining_.size(); ++at) {
      for (int c = 0; c < kChannels; ++c) {
        remaining_[at][c] -= painting.canvas[at][c] - painting.background.color[c];
      }
    }
  }

  std::vector<Block> remaining_;  // The target less A.
  std::vector<F8> through_;       // t
};

class Sweeper {
 public:
  // Solves every paint and the background, and drops the commands that no longer help. With trials,
  // it also polishes every shape. The temperature is relative to the error left for each command.
  void sweep(Painting& painting, Polish polish, const Box& allowed, Random& random);

 private:
  template <class SceneAt>
  void improve(Painting& painting, Layer& layer, SceneAt scene_at, const Polish& polish,
               const Box& allowed, Random& random);

  Descent descent_;
  Table<true> table_;
  Coverage moved_;
};

// Removes the least useful commands until `count` are left, besides the frozen ones.
void prune(Painting& painting, size_t count);

}  // namespace strokewise
