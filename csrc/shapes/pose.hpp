#pragma once

#include "shapes/basis.hpp"

namespace strokewise {

// How a variant of a user's basis is placed: cx, cy, its long side and degrees. Its coverage comes
// from the variant, so it has no outline here.
struct Pose {
  static constexpr char kKinds[] = "xyra";
  static constexpr int kMoves = 4;

  // Of any variant at any angle.
  SW_HD static Box bounds(const float* p) {
    const float reach = 0.75f * p[2];
    return {p[0] - reach, p[1] - reach, p[0] + reach, p[1] + reach};
  }
  static float extent(const float* p) { return p[2]; }  // Times its variant's diameter.

  static std::array<float, 4> sample(const Frame& f, Random& random) {
    return {f.centre.x, f.centre.y, 2 * f.longer, random.between(-180, 180)};
  }
  SW_HD static void normalise(double* p) { p[3] = wrapped(p[3], 360); }

  // Moves 0 and 1 slide it along its own axes, 2 scales it and 3 turns it.
  SW_HD static void move(float* p, int move, float amount) {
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
