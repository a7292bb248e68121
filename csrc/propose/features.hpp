// What the controller sees of a window.
#pragma once

#include "propose/window_rules.hpp"

namespace strokewise {

constexpr int kWindowSize = kWindowCells * kWindowCells;
// The mean of each of the eight moments in a cell, then how much of the cell is in the image.
constexpr int kMomentPlanes = kMomentTerms + 1;
// The residual along its two main colour axes, the canvas along the first, and what is outside.
constexpr int kFeaturePlanes = 4;

// The rows of one row of cells that are read.
struct CellRows {
  int first, end, step;
  float per_sample;

  SW_HD CellRows(const Window& window, int j, const Grid& grid) {
    constexpr int kMostRows = 4;  // More would cost time and change little.
    step = std::max(window.cell / kMostRows, 1);
    first = std::max(window.y + j * window.cell, 0) + std::min(step, grid.height) / 2;
    end = std::min(window.y + (j + 1) * window.cell, grid.height);
    per_sample = static_cast<float>(step) / window.cell / window.cell;
  }
};

// The canvas varies several times as much as the residual does.
constexpr float kCanvasScale = 0.3f;
// Keeps one bright speck from swamping the network.
constexpr float kFeatureLimit = 4;

using Matrix = float[kChannels][kChannels];
using Axis = float[kChannels];

// Finds the main axis of a scatter matrix by power iteration, and takes it out of the matrix.
SW_HD inline void take_main_axis(Matrix& scatter, Axis& axis) {
  int widest = 0;
  for (int c = 1; c < kChannels; ++c) {
    if (scatter[c][c] > scatter[widest][widest]) widest = c;
  }
  for (int c = 0; c < kChannels; ++c) axis[c] = c == widest;
  float length = 0;
  for (int step = 0; step < 4; ++step) {
    const Axis next = {dot(scatter[0], axis), dot(scatter[1], axis), dot(scatter[2], axis)};
    length = sqrt(dot(next, next));
    for (int c = 0; c < kChannels; ++c) axis[c] = length > 1e-5f ? next[c] / length : 0;
  }
  for (int i = 0; i < kChannels; ++i) {
    for (int j = 0; j < kChannels; ++j) scatter[i][j] -= length * axis[i] * axis[j];
  }
}

// The features do not change with the window's contrast or hue, so the controller need not learn
// either. T is a float or a vector.
// The caller takes the cells from `first` in steps of `stride`, and sum_of(T) adds up all shares.
template <class T, class SumOf>
SW_HD void window_features(const float* moments, float* features, int first, int stride,
                           SumOf sum_of) {
  const auto plane = [&](int k, int i) { return load<T>(moments + k * kWindowSize + i); };
  const auto along = [&](const Axis& axis, int k, int i) {
    return axis[0] * plane(k, i) + axis[1] * plane(k + 1, i) + axis[2] * plane(k + 2, i);
  };
  const auto total = [&](auto term) {
    T sums = 0.f;
    for (int i = first; i < kWindowSize; i += stride) sums += term(i);
    return sum_of(sums);
  };

  Matrix scatter;
  for (int a = 0; a < kChannels; ++a) {
    for (int b = 0; b <= a; ++b) {
      scatter[a][b] = scatter[b][a] = total([&](int i) { return plane(a, i) * plane(b, i); });
    }
  }
  const float energy = scatter[0][0] + scatter[1][1] + scatter[2][2] + 1e-6f;
  for (Axis& row : scatter) {
    for (float& value : row) value /= energy;
  }
  Axis axes[2];
  for (Axis& axis : axes) {
    take_main_axis(scatter, axis);
    // Either sign is an axis. Take the one that makes the strongest residuals positive.
    const float skew = total([&](int i) {
      const T value = along(axis, 0, i);
      return value * value * value;
    });
    const float scale = std::copysign(sqrt(kWindowSize / energy), skew);
    for (float& value : axis) value *= scale;
  }

  const float mean_canvas = total([&](int i) { return along(axes[0], 4, i); }) /
                            max(total([&](int i) { return plane(kMomentTerms, i); }), 1e-6f);
  for (int i = first; i < kWindowSize; i += stride) {
    const T inside = plane(kMomentTerms, i);
    const T planes[kFeaturePlanes] = {along(axes[0], 0, i), along(axes[1], 0, i),
                                      kCanvasScale * (along(axes[0], 4, i) - mean_canvas * inside),
                                      inside - 1.f};
    for (int k = 0; k < kFeaturePlanes; ++k) {
      store(clamp(planes[k], -kFeatureLimit, kFeatureLimit), features + k * kWindowSize + i);
    }
  }
}

}  // namespace strokewise
