// What the controller sees of a window.
#pragma once

#include "windows.hpp"

namespace strokewise {

constexpr int kWindowSize = kWindowCells * kWindowCells;
// The mean of each of the eight moments in a cell, then how much of the cell is in the image.
constexpr int kMomentPlanes = kLanes + 1;
// The residual along its two main colour axes, the canvas along the first, and what is outside.
constexpr int kFeaturePlanes = 4;

void read_window(const Table<false>& table, const Window& window, float* moments);

// The features do not change with the window's contrast or hue, so the controller need not learn
// either.
void window_features(const float* moments, float* features);

}  // namespace strokewise
