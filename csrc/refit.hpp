// The top-down refit: each command is solved again, given all those above and below it.
#pragma once

#include "painting.hpp"
#include "polish.hpp"

namespace strokewise {

// The picture is A + t B, where A is what the commands above contribute, t what they let through
// and B the canvas below. A sweep walks down the commands and keeps A and t up to date. With `add`,
// order does not matter, and A is all the other commands.
class Refit {
 public:
  // Solves every paint, and the background. With trials, it also polishes every shape.
  // polish.temperature is relative to the error that is left for each command.
  void sweep(Painting& painting, Polish polish, Random& random);

 private:
  void sweep_over(Painting& painting, const Polish& polish, Random& random);
  void sweep_add(Painting& painting, const Polish& polish, Random& random);
  template <class SceneAt>
  void improve(Painting& painting, Layer& layer, SceneAt scene_at, const Polish& polish,
               Random& random);
  void fit_background(Painting& painting) const;

  std::vector<Block> remaining_;  // The target less A.
  std::vector<F8> through_;       // t
  Table<true> table_;
  Coverage moved_;
};

// Removes the least useful commands until `count` are left.
void prune(Painting& painting, size_t count);

}  // namespace strokewise
