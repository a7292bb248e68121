// The order in which a sweep takes the layers, on either processor.
#pragma once

#include "shapes/command.hpp"

namespace strokewise {

// With `over`, the picture is A + t B, where A is what the commands above contribute, t what they
// let through and B the canvas below. So the walk goes down, and put_back() takes each layer into A
// and t. With `add`, order does not matter, and put_back() paints it again.
template <class Layer, class Lift, class Change, class PutBack>
SW_HD void walk_layers(Layer* layers, size_t count, Blend blend, Lift lift, Change change,
                       PutBack put_back) {
  const bool adds = blend == Blend::kAdd;
  for (size_t step = 0; step < count; ++step) {
    Layer& layer = layers[adds ? step : count - 1 - step];
    const bool frozen = layer.frozen;
    if (adds && frozen) continue;
    lift(layer);
    if (!frozen) change(layer);
    put_back(layer);
  }
}

}  // namespace strokewise
