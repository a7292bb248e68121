// The processor's side of reorder_rules.hpp.
#pragma once

#include "optimise/reorder_rules.hpp"
#include "score/painting.hpp"

namespace strokewise {

class Reorderer {
 public:
  // Before a walk down the layers.
  void begin(const Painting& painting) {
    moves_.clear();
    boxes_.clear();
    for (const Layer& layer : painting.layers)
      boxes_.push_back(painting.grid.pixels(bounds(layer.command.shape)));
  }

  // Finds the best place for a layer that is lifted off, among those under it.
  template <class SceneAt>
  void consider(std::span<const Layer> layers, size_t place, SceneAt scene_at) {
    const Layer& layer = layers[place];
    const Paint paint = layer.command.paint;
    make_room(blocks_, layer.coverage.values.size());
    layer.coverage.for_each_block(
        [&, to = blocks_.data(), values = layer.coverage.values.data()](size_t i, size_t at) {
          to[i] = Sinking<Wide>::of(scene_at(at), values[i], paint);
        });
    const auto meets = [&, box = boxes_[place]](size_t lower) {
      const Rect& other = boxes_[lower];
      return (other.x0 < box.x1) & (other.x1 > box.x0) & (other.y0 < box.y1) & (other.y1 > box.y0);
    };
    const size_t best = best_place(place, layer.gain, meets, [&](size_t lower) {
      const Paint over = layers[lower].command.paint;
      Wide gain = 0.f;
      layer.coverage.for_each_shared_block(
          layers[lower].coverage, [&, blocks = blocks_.data()](size_t i, const Wide& covered) {
            blocks[i].pass_under(paint, over, covered, gain);
          });
      return sum(gain);
    });
    if (best < place) moves_.emplace_back(place, best);
  }

  // After the walk.
  void apply(std::vector<Layer>& layers) const {
    for (auto move = moves_.rbegin(); move != moves_.rend(); ++move)
      move_down(layers.data(), move->first, move->second);
  }

 private:
  Buffer<Sinking<Wide>> blocks_;
  std::vector<Rect> boxes_;
  std::vector<std::pair<size_t, size_t>> moves_;
};

}  // namespace strokewise
