#include "features.hpp"

namespace strokewise {
namespace {

// Rows sampled in a cell: more would cost time and change little.
constexpr int kMostRows = 4;
// The canvas varies several times as much as the residual does.
constexpr float kCanvasScale = 0.3f;
// Keeps one bright speck from swamping the network.
constexpr float kFeatureLimit = 4;

using Matrix = float[kChannels][kChannels];
using Axis = float[kChannels];

// Finds the main axis of a scatter matrix by power iteration, and takes it out of the matrix.
void take_main_axis(Matrix& scatter, Axis& axis) {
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

}  // namespace

void read_window(const Table<false>& table, const Window& window, float* moments) {
  const Grid& grid = table.grid();
  int columns[kWindowCells + 1];
  float widths[kWindowCells];
  for (int i = 0; i <= kWindowCells; ++i) {
    columns[i] = std::clamp(window.x + i * window.cell, 0, grid.width);
    if (i > 0) widths[i - 1] = static_cast<float>(columns[i] - columns[i - 1]);
  }
  const int step = std::max(window.cell / kMostRows, 1);
  const float per_sample = static_cast<float>(step) / window.cell / window.cell;
  for (int j = 0; j < kWindowCells; ++j) {
    const int top = std::max(window.y + j * window.cell, 0);
    const int bottom = std::min(window.y + (j + 1) * window.cell, grid.height);
    for (int i = 0; i < kWindowCells; i += kLanes) {
      F8 sums[kLanes + 1], cells[kLanes];
      for (F8& s : sums) s = 0.f;
      int rows = 0;
      for (int y = top + step / 2; y < bottom; y += step, ++rows) {
        for (int k = 0; k <= kLanes; ++k) sums[k] += table.at(y, columns[i + k]);
      }
      for (int k = 0; k < kLanes; ++k) cells[k] = (sums[k + 1] - sums[k]) * per_sample;
      transpose(cells);
      float* out = moments + j * kWindowCells + i;
      for (int k = 0; k < kLanes; ++k) cells[k].store(out + k * kWindowSize);
      (F8::load(widths + i) * (rows * per_sample)).store(out + kLanes * kWindowSize);
    }
  }
}

void window_features(const float* moments, float* features) {
  const auto plane = [&](int k, int i) { return F8::load(moments + k * kWindowSize + i); };
  const auto along = [&](const Axis& axis, int k, int i) {
    return axis[0] * plane(k, i) + axis[1] * plane(k + 1, i) + axis[2] * plane(k + 2, i);
  };
  const auto total = [](auto term) {
    F8 sums = 0.f;
    for (int i = 0; i < kWindowSize; i += kLanes) sums += term(i);
    return sum(sums);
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
      const F8 value = along(axis, 0, i);
      return value * value * value;
    });
    const float scale = std::copysign(sqrt(kWindowSize / energy), skew);
    for (float& value : axis) value *= scale;
  }

  const float mean_canvas = total([&](int i) { return along(axes[0], 4, i); }) /
                            max(total([&](int i) { return plane(kLanes, i); }), 1e-6f);
  for (int i = 0; i < kWindowSize; i += kLanes) {
    const F8 inside = plane(kLanes, i);
    const F8 planes[kFeaturePlanes] = {along(axes[0], 0, i), along(axes[1], 0, i),
                                       kCanvasScale * (along(axes[0], 4, i) - mean_canvas * inside),
                                       inside - 1.f};
    for (int k = 0; k < kFeaturePlanes; ++k) {
      clamp(planes[k], -kFeatureLimit, kFeatureLimit).store(features + k * kWindowSize + i);
    }
  }
}

}  // namespace strokewise
