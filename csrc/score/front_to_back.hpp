#pragma once

#include "score/painting.hpp"

namespace strokewise {

// With `over`, the picture is A + t B, where A is what the commands above contribute, t what they
// let through and B the canvas below. This walks down the commands, and keeps A and t up to
// date. With `add`, order does not matter, and A is all the other commands.
class FrontToBack {
 public:
  // Calls change(layer, scene_at) with each layer that is not frozen lifted off. The canvas then
  // needs repainting.
  template <class Change>
  void walk(Painting& painting, Change change) {
    remaining_ = painting.target.colors;
    through_.assign(remaining_.size(), 1.f);
    if (painting.rules.blend == Blend::kAdd) return walk_add(painting, change);

    const Block* const canvas = painting.canvas.data();
    Block* const remaining = remaining_.data();
    Wide* const through = through_.data();
    const auto scene_at = painting.complete(
        [=](size_t at) { return scene_between(remaining[at], through[at], canvas[at]); });
    for (auto layer = painting.layers.rbegin(); layer != painting.layers.rend(); ++layer) {
      painting.lift(*layer);
      if (!layer->frozen) change(*layer, scene_at);
      const Paint paint = layer->command.paint;
      const Wide* coverage = layer->coverage.values.data();
      layer->coverage.for_each_block(
          [&](size_t i, size_t at) { pass_under(remaining[at], through[at], coverage[i], paint); });
    }
  }

  // After a walk, the sums for the background.
  Moments background_moments(const Painting& painting) const {
    return painting.whole_moments(painting.complete(
        [&](size_t at) { return Scene{remaining_[at], {{0.f, 0.f, 0.f}}, through_[at]}; }));
  }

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
        remaining_[at][c] -= painting.canvas[at][c] - painting.background.paint.color[c];
      }
    }
  }

  Buffer<Block> remaining_;  // The target less A.
  Buffer<Wide> through_;     // t
};

}  // namespace strokewise
