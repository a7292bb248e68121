// Sweeps: each command is solved again, given all those above and below it.
#pragma once

#include <optional>

#include "optimise/polish.hpp"
#include "optimise/rules.hpp"
#include "score/front_to_back.hpp"

namespace strokewise {

class Sweeper {
 public:
  // Solves every paint and the background, and drops the commands that no longer help. With trials,
  // it also polishes every shape. The temperature is relative to the error left for each command.
  // `adapted` is the rules' palette, where the fit may change it.
  void sweep(Painting& painting, Polish polish, const Box& allowed, Random& random,
             Palette* adapted);

 private:
  template <class SceneAt>
  Moments improve(Painting& painting, Layer& layer, SceneAt scene_at, const Polish& polish,
                  const Box& allowed, Random& random);

  FrontToBack front_to_back_;
  Table<true> table_;
  Coverage moved_;
};

}  // namespace strokewise
