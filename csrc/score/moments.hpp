// The sums that solve() takes, a block at a time.
#pragma once

#include "core/image.hpp"

namespace strokewise {

// The moments of one pixel, or their sums over several.
using MomentVector = F8;
static_assert(sizeof(MomentVector) == kMomentTerms * sizeof(float));

// From a vector of pixels for each moment to a vector of moments for each pixel. A build with more
// lanes than moments needs another transposition here.
inline MomentVector (&by_pixel(F8 (&terms)[kMomentTerms])) [kLanes] {
  transpose(terms);
  return terms;
}

class MomentSums {
 public:
  MomentSums() {
    for (F8& s : sums_) s = 0.f;
  }
  void add(const Scene& scene, const F8& coverage) {
    const F8 weight = coverage * scene.weight;
    F8 terms[kMomentTerms];
    moment_terms(scene, weight, terms);
    for (int k = 0; k < kMomentTerms; ++k) sums_[k] += terms[k];
    area_ += weight * weight;
  }
  Moments total() const {
    F8 terms[kMomentTerms];
    std::ranges::copy(sums_, terms);
    auto& sums = by_pixel(terms);
    for (int lane = 1; lane < kLanes; ++lane) sums[0] += sums[lane];
    return to_moments(sums[0], sum(area_));
  }

 private:
  F8 sums_[kMomentTerms], area_ = 0.f;
};

}  // namespace strokewise
