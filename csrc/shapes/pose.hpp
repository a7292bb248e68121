#pragma once

#include "shapes/basis.hpp"

namespace strokewise {

// How any figure is placed: cx, cy, its long side, degrees, and which variant of its family it is.
// Its coverage comes from the figure, so it has no outline here.
struct Stamp {
  static constexpr char kKinds[] = "xyrad";
  static constexpr int kMoves = 4;

  // Of any figure at any angle.
  SW_HD static Box bounds(const Params& p) {
    const float reach = 0.75f * p[2];
    return {p[0] - reach, p[1] - reach, p[0] + reach, p[1] + reach};
  }

  // Moves 0 and 1 slide it along its own axes, 2 scales it and 3 turns it.
  SW_HD static void move(Params& p, int move, float amount) {
    if (move < 2) {
      const Turn turn(p[3] + 90 * move);
      p[0] += 0.3f * amount * p[2] * turn.cos;
      p[1] += 0.3f * amount * p[2] * turn.sin;
    } else if (move == 2) {
      p[2] *= 1 + 0.6f * amount;
    } else {
      p[3] += 45 * amount;
    }
  }
};

}  // namespace strokewise
