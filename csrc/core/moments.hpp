// The sums that solve() takes, a block at a time.
#pragma once

#include "core/image.hpp"

namespace strokewise {

using Scene = SceneOf<F8>;
static_assert(kMomentTerms == kLanes);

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
