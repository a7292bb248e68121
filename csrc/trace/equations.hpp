// The normal equations of a few consecutive pieces, in the control points that may move.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "core/geometry.hpp"

namespace strokewise::tracing {

constexpr int kMostPieces = 4, kMostUnknowns = 2 * (3 * kMostPieces - 1);

class Equations {
 public:
  explicit Equations(int count) : count_(count) {}

  void clear() {
    for (int i = 0; i < count_; ++i) std::fill_n(matrix_[i], i + 1, right_[i] = 0);
  }

  // Places below zero are fixed.
  void add(int row, int column, double value) {
    if (column >= 0 && column <= row) matrix_[row][column] += value;
  }
  void add(int row, double value) {
    if (row >= 0) right_[row] += value;
  }
  // A residual that each point lowers by moving along its direction.
  void add(std::span<const std::pair<int, Point>> terms, float residual, float weight) {
    for (const auto& [i, a] : terms) {
      add(i, weight * a.x * residual), add(i + 1, weight * a.y * residual);
      for (const auto& [j, b] : terms) {
        add(i, j, weight * a.x * b.x), add(i, j + 1, weight * a.x * b.y);
        add(i + 1, j, weight * a.y * b.x), add(i + 1, j + 1, weight * a.y * b.y);
      }
    }
  }

  // By LDL decomposition, within the band.
  void solve(double damping, double* steps) const {
    constexpr int kBand = 9;
    double lower[kMostUnknowns][kMostUnknowns], per_pivot[kMostUnknowns];
    for (int i = 0; i < count_; ++i) {
      const int first = std::max(i - kBand, 0);
      double scaled[kMostUnknowns], pivot = matrix_[i][i] + damping;
      steps[i] = right_[i];
      for (int j = first; j < i; ++j) {
        double value = matrix_[i][j];
        for (int k = first; k < j; ++k) value -= scaled[k] * lower[j][k];
        lower[i][j] = (scaled[j] = value) * per_pivot[j];
        pivot -= value * lower[i][j];
        steps[i] -= lower[i][j] * steps[j];
      }
      per_pivot[i] = 1 / std::max(pivot, damping);
    }
    for (int i = count_; i--;) {
      steps[i] *= per_pivot[i];
      for (int j = i + 1; j < std::min(i + kBand + 1, count_); ++j)
        steps[i] -= lower[j][i] * steps[j];
    }
  }

 private:
  int count_;
  double matrix_[kMostUnknowns][kMostUnknowns], right_[kMostUnknowns];
};

}  // namespace strokewise::tracing
