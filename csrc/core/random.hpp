// A seeded generator (SplitMix64) that gives the same numbers on every platform.
#pragma once

#include <cstdint>

#include "core/scalar.hpp"

namespace strokewise {

class Random {
 public:
  SW_HD explicit Random(uint64_t seed) : state_(seed) {}

  // In [0, 1).
  SW_HD float unit() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15ull;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return static_cast<float>(static_cast<int32_t>(z >> 40)) * 0x1p-24f;
  }
  SW_HD float between(float low, float high) { return low + (high - low) * unit(); }
  SW_HD int below(int count) { return static_cast<int>(unit() * static_cast<float>(count)); }

 private:
  uint64_t state_;
};

}  // namespace strokewise
