// Fits a packed picture to an image and a budget.
#pragma once

#include <functional>

#include "core/grid.hpp"
#include "pack/syntax.hpp"

namespace strokewise::packing {

struct Goal {
  Aspect aspect;
  bool transparent;
  int bytes;
  int sweeps;
  float trials;      // For each blob in each sweep.
  float births;      // Likewise.
  float resolution;  // Pixels along a cell in the last sweeps.
  uint64_t seed;
};

struct Result {
  Bytes data;
  float error;    // The mean squared error, to compare attempts by.
  Tables tables;  // As they are after it.
};

// How many cells a budget has.
float cells_for(int bytes);

// `report` is told the share that is done, and may throw.
Result pack(Pixels pixels, int width, int height, const Goal& goal, const Tables& tables,
            const std::function<void(float)>& report);

}  // namespace strokewise::packing
