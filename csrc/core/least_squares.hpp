// Joint least squares for a sum of commands, with an optional L1 penalty. Images with the `add`
// blend and signals both use it. It sees the problem only through a System, which has:
//
//   Value            one command's unknowns, with +, - and * by a double, and dot(Value, Value)
//   kRidge           a share of the diagonal that outweighs the rounding in apply()
//   kTolerance       the share of the error below which a few more steps are not worth it
//   energy           the squared error with no commands
//   correlations     each command's inner product with the target
//   norms            each command's inner product with itself
//   apply(x, out)    out = G x, where G holds the inner products of all pairs of commands
//   project(k, v)    the part of v that command k is free to change
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/scalar.hpp"

namespace strokewise {

inline double dot(double a, double b) { return a * b; }

// What one command costs in the L1 penalty at its least-squares strength. It is then dropped
// where it removes less than `sparsity` times the error that is left for each command.
SW_HD inline double command_cost(double sparsity, double error_per_command) {
  return 2 * sparsity * error_per_command;
}

template <class System>
class LeastSquares {
 public:
  using Value = typename System::Value;

  // `x` is the first guess, and then the solution. A frozen command has no norm, and stays.
  LeastSquares(const System& system, std::vector<Value>& x, const bool* frozen = nullptr)
      : system_(system), x_(x), frozen_(frozen), penalties_(x.size()), kept_(x.size(), true) {}

  // Returns which commands are kept. The others' values are zero.
  std::vector<bool> solve(double sparsity) {
    const double error = descend(kTolerance);
    if (sparsity > 0 && !x_.empty()) {
      drop_by_l1(command_cost(sparsity, error / x_.size()));
      descend(kTolerance);
    }
    return kept_;
  }

 private:
  // It stops when kPatience steps in a row remove less than this share of the squared error.
  static constexpr double kTolerance = System::kTolerance, kRoughTolerance = 1e-3;
  static constexpr int kPatience = 4, kMostSteps = 2000;  // The last guards against stalls.
  static constexpr int kReweightings = 16;  // Enough for a useless command to pass kVanished.
  // Reweighting only approaches zero. This share of a command's first strength counts as there.
  static constexpr double kVanished = 0.1;

  // Each |x| is weighted by its own first size, so useful commands are hardly shrunk, and their
  // neighbours have nothing to make up for. A round replaces it by the parabola that touches it.
  void drop_by_l1(double cost) {
    std::vector<double> first(x_.size());
    for (size_t k = 0; k < x_.size(); ++k) first[k] = std::sqrt(dot(x_[k], x_[k]));
    for (int round = 0; round <= kReweightings; ++round) {
      for (size_t k = 0; k < x_.size(); ++k) {
        if (frozen_ && frozen_[k]) continue;
        const double size = std::sqrt(dot(x_[k], x_[k]));
        kept_[k] = size > kVanished * first[k] && system_.norms[k] > 0;
        if (!kept_[k]) x_[k] = Value{};
        penalties_[k] = kept_[k] && round < kReweightings ? cost / (2 * size * first[k]) : 0;
      }
      if (round < kReweightings) descend(kRoughTolerance);
    }
  }

  // Conjugate gradients, scaled by the diagonal. Returns the squared error, with the penalties.
  double descend(double tolerance) {
    const size_t count = x_.size();
    std::vector<Value> gradient(count), scaled(count), direction(count), image(count);
    std::vector<double> diagonal(count), scale(count);
    system_.apply(x_, image);
    double error = system_.energy;
    for (size_t k = 0; k < count; ++k) {
      gradient[k] = system_.correlations[k] - image[k] - x_[k] * penalties_[k];
      error -= dot(x_[k], system_.correlations[k] + gradient[k]);
      // The ridge pulls towards the first guess, so duplicates cannot drift apart without bound.
      diagonal[k] = penalties_[k] + System::kRidge * system_.norms[k];
      scale[k] = kept_[k] && system_.norms[k] > 0 ? 1 / (system_.norms[k] + diagonal[k]) : 0;
    }

    double last_slope = 0, removed[kPatience];
    std::fill_n(removed, kPatience, INFINITY);
    for (int step = 0; step < kMostSteps; ++step) {
      double slope = 0, curvature = 0;
      for (size_t k = 0; k < count; ++k) {
        scaled[k] = system_.project(k, gradient[k]) * scale[k];
        slope += dot(scaled[k], gradient[k]);
      }
      if (!(slope > 1e-15 * system_.energy)) break;
      const double momentum = step ? slope / last_slope : 0;
      for (size_t k = 0; k < count; ++k) direction[k] = scaled[k] + direction[k] * momentum;
      system_.apply(direction, image);
      for (size_t k = 0; k < count; ++k) {
        image[k] = image[k] + direction[k] * diagonal[k];
        curvature += dot(direction[k], image[k]);
      }
      if (!(curvature > 0)) break;
      const double length = slope / curvature;
      for (size_t k = 0; k < count; ++k) {
        x_[k] = x_[k] + direction[k] * length;
        gradient[k] = gradient[k] - image[k] * length;
      }
      error -= removed[step % kPatience] = length * slope;
      last_slope = slope;
      double recently = 0;
      for (const double amount : removed) recently += amount;
      if (recently < tolerance * std::max(error, 1e-9 * system_.energy)) break;
    }
    return std::max(error, 1e-9 * system_.energy);
  }

  const System& system_;
  std::vector<Value>& x_;
  const bool* frozen_;
  std::vector<double> penalties_;  // Of x squared.
  std::vector<bool> kept_;
};

}  // namespace strokewise
