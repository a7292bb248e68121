// The `add` blend as a system for LeastSquares. A subclass fills in the sums, and has apply().
#pragma once

#include <span>

#include "refit/rules.hpp"
#include "shapes/command.hpp"

namespace strokewise {

// Red, green, blue and a spare lane. The sums along a row cancel too much for floats. It is no
// vector type, since nvcc refuses containers of those.
struct alignas(32) Rgb {
  double lanes[4]{};
};
template <class Operation>
Rgb each_lane(Rgb a, const Rgb& b, Operation operation) {
  for (int c = 0; c < 4; ++c) a.lanes[c] = operation(a.lanes[c], b.lanes[c]);
  return a;
}
inline Rgb operator+(const Rgb& a, const Rgb& b) { return each_lane(a, b, std::plus()); }
inline Rgb operator-(const Rgb& a, const Rgb& b) { return each_lane(a, b, std::minus()); }
inline Rgb operator*(const Rgb& a, double b) {
  return each_lane(a, {b, b, b, b}, std::multiplies());
}
inline double dot(const Rgb& a, const Rgb& b) {
  const Rgb product = each_lane(a, b, std::multiplies());
  return product.lanes[0] + product.lanes[1] + product.lanes[2];
}
inline Rgb to_rgb(const Paint& paint) { return {paint.color[0], paint.color[1], paint.color[2]}; }

class SumSystem {
 public:
  using Value = Rgb;
  static constexpr double kTolerance = 1e-4;  // Well within a thousandth of the least error.

  SumSystem(std::span<const Command> commands, const RefitGoal& goal)
      : correlations(commands.size()), norms(commands.size()) {
    for (size_t k = 0; k < commands.size() && !goal.colors; ++k) {
      const Rgb color = to_rgb(commands[k].paint);
      const double length = std::sqrt(dot(color, color));
      hues_.push_back(color * (length > 0 ? 1 / length : 0));
    }
  }

  Rgb project(size_t k, const Rgb& value) const {
    return hues_.empty() ? value : hues_[k] * dot(hues_[k], value);
  }

  double energy = 0;
  std::vector<Rgb> correlations;
  std::vector<double> norms;

 private:
  std::vector<Rgb> hues_;  // Where colours are fixed, each one's direction.
};

// Changes the paints, and returns which commands are kept.
template <class System>
std::vector<bool> solve_sum(System& system, std::span<Command> commands, const bool* frozen,
                            const RefitGoal& goal) {
  // A sliver that hardly shows would get a wild alpha, which would show at a larger size.
  for (size_t k = 0; k < commands.size(); ++k) {
    if (frozen[k] || system.norms[k] < 1e-3) system.norms[k] = 0;
  }
  std::vector<Rgb> x;
  for (const Command& command : commands) {
    // Alphas far past any use would cost the sums their precision.
    x.push_back(to_rgb(command.paint) *
                (std::abs(command.paint.alpha) < 100 ? command.paint.alpha : 0));
  }
  const std::vector<bool> kept = LeastSquares(system, x, frozen).solve(goal.sparsity);
  for (size_t k = 0; k < commands.size(); ++k) {
    Paint& paint = commands[k].paint;
    const Rgb color = to_rgb(paint);
    if (system.norms[k] == 0) continue;
    if (goal.colors) {
      for (int c = 0; c < kChannels; ++c) paint.color[c] = static_cast<float>(x[k].lanes[c]);
      paint.alpha = 1;
    } else if (dot(color, color) > 0) {
      paint.alpha = static_cast<float>(dot(x[k], color) / dot(color, color));
    }
  }
  return kept;
}

}  // namespace strokewise
