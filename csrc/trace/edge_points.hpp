// From a loop of pixels' sides to a first spline, placed to a small part of a pixel.
#pragma once

#include "trace/spline.hpp"
#include "trace/stacking.hpp"

namespace strokewise::tracing {

// What the position of an edge of that contrast is worth, from 0 to 1.
inline float trust_in(float squared_contrast, float noise) {
  constexpr float kHalfTrusted = 30, kNoiseWorth = 10;  // In levels.
  return squared_contrast / (squared_contrast + squared(kHalfTrusted + kNoiseWorth * noise));
}

// A hidden edge may stray by a few pixels, or under a thin cover by a part of one.
inline float hidden_trust(Point p, const Prices& prices) {
  constexpr float kNearEdge = 0.15f, kDeep = 0.005f;
  return prices.line * (prices.exposure(p) > 0 ? kNearEdge : kDeep);
}

struct EdgeFinder {
  const Picture& picture;
  const Filling& filling;
  const Stacking& stacking;
  float noise;

  Spline first_spline(const Loop& loop, int region, const Prices& prices) const;

 private:
  Sample visible_sample(const Crack& crack) const;
  std::vector<Sample> visible_samples(const Loop& run, bool is_closed) const;
};

}  // namespace strokewise::tracing
