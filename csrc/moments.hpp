// The terms of the sums that solve() takes, a block at a time.
#pragma once

#include "image.hpp"

namespace strokewise {

// What a shape would be painted into, for one block.
struct Scene {
  Block residual;  // The target less the picture without the shape.
  Block canvas;    // What lies under the shape.
  F8 weight;       // How much of the shape would show.
};

// Fills one vector for each of the first eight fields of Moments.
inline void moment_terms(const Scene& scene, const F8& weight, F8 (&terms)[kLanes]) {
  const F8 squared = weight * weight;
  for (int c = 0; c < kChannels; ++c) {
    terms[c] = weight * scene.residual[c];
    terms[4 + c] = squared * scene.canvas[c];
  }
  terms[3] = weight * dot(scene.residual, scene.canvas);
  terms[7] = squared * dot(scene.canvas, scene.canvas);
}

inline Moments to_moments(const F8& s, float area) {
  return {{s[0], s[1], s[2]}, s[3], {s[4], s[5], s[6]}, s[7], area};
}

class MomentSums {
 public:
  MomentSums() {
    for (F8& s : sums_) s = 0.f;
  }
  void add(const Scene& scene, const F8& coverage) {
    const F8 weight = coverage * scene.weight;
    F8 terms[kLanes];
    moment_terms(scene, weight, terms);
    for (int k = 0; k < kLanes; ++k) sums_[k] += terms[k];
    area_ += weight * weight;
  }
  Moments total() const {
    F8 sums[kLanes];
    for (int k = 0; k < kLanes; ++k) sums[k] = sums_[k];
    transpose(sums);
    for (int k = 1; k < kLanes; ++k) sums[0] += sums[k];
    return to_moments(sums[0], sum(area_));
  }

 private:
  F8 sums_[kLanes], area_ = 0.f;
};

}  // namespace strokewise
