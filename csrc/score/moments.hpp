// The sums that solve() takes, a block at a time.
#pragma once

#include "core/image.hpp"

namespace strokewise {

// The moments of one pixel, or their sums over several.
using MomentVector = F8;
static_assert(sizeof(MomentVector) == kMomentTerms * sizeof(float));

class MomentSums {
 public:
  MomentSums() {
    for (Wide& s : sums_) s = 0.f;
  }
  void add(const Scene& scene, const Wide& coverage) {
    const Wide weight = coverage * scene.weight;
    Wide terms[kMomentTerms];
    moment_terms(scene, weight, terms);
    for (int k = 0; k < kMomentTerms; ++k) sums_[k] += terms[k];
    area_ += weight * weight;
  }
  Moments total() const {
    MomentVector rows[kStripRows];
    for (int k = 0; k < kMomentTerms; ++k) rows[k] = folded(sums_[k]);
    transpose(rows);
    const auto four = [&](int i) { return (rows[i] + rows[i + 1]) + (rows[i + 2] + rows[i + 3]); };
    return to_moments(four(0) + four(4), sum(area_));
  }

 private:
  Wide sums_[kMomentTerms], area_ = 0.f;
};

}  // namespace strokewise
