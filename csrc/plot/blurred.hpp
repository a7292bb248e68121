// A field that is a sum of Gaussian spots, on a grid as coarse as they allow.
#pragma once

#include <vector>

#include "core/geometry.hpp"
#include "core/simd.hpp"

namespace strokewise::plotting {

class Blurred {
 public:
  Blurred(Point size, float sigma)
      : sigma(sigma),
        per_cell_(kSigmaCells / sigma),
        limit_(per_cell_ * size),
        stride_(static_cast<int>(limit_.x) + 2 * kLanes),
        values_(stride_ * (static_cast<size_t>(limit_.y) + 2 * kLanes)) {
    for (int phase = 0; phase < kPhases; ++phase) {
      float weights[kLanes];
      for (int i = 0; i < kLanes; ++i) {
        const float distance = (i - kBefore - (phase + 0.5f) / kPhases) / kSigmaCells;
        weights[i] = std::exp(-distance * distance / 2);
      }
      spots_[phase] = F8::load(weights) * (per_cell_ / sum(F8::load(weights)));
    }
  }

  void add(Point p, float amount) {
    const auto [x, y] = in_cells(p);
    const int across = static_cast<int>(x * kPhases), down = static_cast<int>(y * kPhases);
    const F8 row = spots_[across % kPhases] * amount;
    float* next = &values_[down / kPhases * stride_ + across / kPhases];
    for (int i = 0; i < kLanes; ++i, next += stride_)
      (F8::load(next) + row * spots_[down % kPhases][i]).store(next);
  }

  float at(Point p) const {
    const auto [x, y] = in_cells(p);
    const int column = static_cast<int>(x), row = static_cast<int>(y);
    const float* above = &values_[(row + kBefore) * stride_ + column + kBefore];
    const auto along = [&](const float* pair) {
      return pair[0] + (x - column) * (pair[1] - pair[0]);
    };
    return along(above) + (y - row) * (along(above + stride_) - along(above));
  }

  // What an endless line of one unit a length adds at itself.
  float on_own_line() const { return 1 / (sqrt(2 * kPi) * sigma); }

  const float sigma;

 private:
  // A spot is a vector wide, and starts so many cells before its middle.
  static constexpr int kBefore = kLanes / 2 - 1, kPhases = 32;
  static constexpr float kSigmaCells = 1.45f;

  Point in_cells(Point p) const {
    return {clamp(p.x * per_cell_, 0, limit_.x), clamp(p.y * per_cell_, 0, limit_.y)};
  }

  const float per_cell_;
  const Point limit_;
  const size_t stride_;
  std::vector<float> values_;
  F8 spots_[kPhases];
};

}  // namespace strokewise::plotting
