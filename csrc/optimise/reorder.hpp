// Moves commands down the order of painting, where that lowers the error. A new command is placed
// on top, though it may be the ground for details that were there first.
#pragma once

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

  // Finds the best place for a layer that is lifted off, among those under it. All paints stay.
  template <class SceneAt>
  void consider(std::span<const Layer> layers, size_t place, SceneAt scene_at) {
    const Layer& layer = layers[place];
    const Paint paint = layer.command.paint;
    make_room(blocks_, layer.coverage.values.size());
    layer.coverage.for_each_block(
        [&, to = blocks_.data(), values = layer.coverage.values.data()](size_t i, size_t at) {
          const Scene scene = scene_at(at);
          const Wide shown = to[i].shown = scene.weight * values[i] * paint.alpha;
          for (int c = 0; c < kChannels; ++c)
            to[i].residual[c] = scene.residual[c] - shown * (paint.color[c] - scene.canvas[c]);
        });
    const Rect box = boxes_[place];
    float gain = 0, most = 0;
    size_t best = place;
    for (size_t lower = place, met = 0; lower-- > 0 && met < kMostMet;) {
      const Rect& other = boxes_[lower];
      if ((other.x0 >= box.x1) | (other.x1 <= box.x0) | (other.y0 >= box.y1) | (other.y1 <= box.y0))
        continue;
      ++met;
      gain += pass_under(layer, layers[lower]);
      if (gain > most) std::tie(most, best) = std::pair(gain, lower);
      if (gain < -kHopeless * layer.gain) break;
    }
    if (best < place) moves_.emplace_back(place, best);
  }

  // After the walk.
  void apply(std::vector<Layer>& layers) const {
    for (auto move = moves_.rbegin(); move != moves_.rend(); ++move) {
      const auto from = layers.begin() + move->first, to = layers.begin() + move->second;
      // Its order must stay above those of a start, which are -1 or less.
      const double floor = to->order - 1e-3;
      from->order =
          (to->order + (to == layers.begin() ? floor : std::max(floor, to[-1].order))) / 2;
      std::rotate(to, from, from + 1);
    }
  }

 private:
  // A command that has lost this share of its gain on the way down, or has passed this many others,
  // seldom finds a better place.
  static constexpr float kHopeless = 0.1f;
  static constexpr size_t kMostMet = 32;

  // The gain from going under `other`.
  float pass_under(const Layer& layer, const Layer& other) {
    const Paint paint = layer.command.paint, over = other.command.paint;
    Wide gain = 0.f;
    layer.coverage.for_each_shared_block(
        other.coverage, [&, blocks = blocks_.data()](size_t i, const Wide& covered) {
          const Wide hidden = blocks[i].shown * covered * over.alpha;
          blocks[i].shown -= hidden;
          for (int c = 0; c < kChannels; ++c) {
            const Wide change = hidden * (over.color[c] - paint.color[c]),
                       before = blocks[i].residual[c];
            gain += change * (before + (blocks[i].residual[c] = before - change));
          }
        });
    return sum(gain);
  }

  struct Seen {
    Block residual;  // With the layer at the depth that it has reached.
    Wide shown;      // Its share of the picture there.
  };
  Buffer<Seen> blocks_;
  std::vector<Rect> boxes_;
  std::vector<std::pair<size_t, size_t>> moves_;
};

}  // namespace strokewise
