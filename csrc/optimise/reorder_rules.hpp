// Moves commands down the order of painting, where that lowers the error, on either processor. A
// new command is placed on top, though it may be the ground for details that were there first.
#pragma once

#include "core/pattern_search.hpp"
#include "shapes/command.hpp"

namespace strokewise {

// It pays only where later sweeps have time to fit the shapes to their new places.
SW_HD inline bool reorders(const Polish& polish, const Rules& rules) {
  return polish.temperature > 0 && rules.blend == Blend::kOver;
}

// A pixel of a layer that is on its way down. All paints stay.
template <class T>
struct Sinking {
  Channels<T> residual;  // With the layer at the depth that it has reached.
  T shown;               // Its share of the picture there.

  SW_HD static Sinking of(const SceneOf<T>& scene, const T& coverage, const Paint& paint) {
    Sinking pixel;
    pixel.shown = scene.weight * coverage * paint.alpha;
    for (int c = 0; c < kChannels; ++c)
      pixel.residual[c] = scene.residual[c] - pixel.shown * (paint.color[c] - scene.canvas[c]);
    return pixel;
  }

  // Adds the gain from going under a layer that covers so much of it.
  SW_HD void pass_under(const Paint& paint, const Paint& over, const T& covered, T& gain) {
    const T hidden = shown * covered * over.alpha;
    shown -= hidden;
    for (int c = 0; c < kChannels; ++c) {
      const T change = hidden * (over.color[c] - paint.color[c]), before = residual[c];
      gain += change * (before + (residual[c] = before - change));
    }
  }
};

// For a layer that gains so much. meets(k) says whether a lower one may overlap it, and
// pass_under(k) gives the gain from going under that one.
template <class Meets, class PassUnder>
SW_HD size_t best_place(size_t place, float its_gain, Meets meets, PassUnder pass_under) {
  // A command that has lost this share of its gain on the way down, or has passed this many others,
  // seldom finds a better place.
  constexpr float kHopeless = 0.1f;
  constexpr size_t kMostMet = 32;
  float gain = 0, most = 0;
  size_t best = place;
  for (size_t lower = place, met = 0; lower-- > 0 && met < kMostMet;) {
    if (!meets(lower)) continue;
    ++met;
    gain += pass_under(lower);
    if (gain > most) {
      most = gain;
      best = lower;
    }
    if (gain < -kHopeless * its_gain) break;
  }
  return best;
}

// Moves must be made from the lowest layer up.
template <class Layer>
SW_HD void move_down(Layer* layers, size_t from, size_t to) {
  // Its order must stay above those of a start, which are -1 or less.
  const double floor = layers[to].order - 1e-3;
  layers[from].order =
      (layers[to].order + (to == 0 ? floor : std::max(floor, layers[to - 1].order))) / 2;
  Layer moved = std::move(layers[from]);
  for (; from > to; --from) layers[from] = std::move(layers[from - 1]);
  layers[to] = std::move(moved);
}

}  // namespace strokewise
