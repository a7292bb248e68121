#include <utility>

#include "least_squares.hpp"
#include "refit.hpp"
#include "sweep.hpp"

namespace strokewise {
namespace {

// It stops when a sweep removes less than this share of the squared error.
constexpr double kTolerance = 3e-4;
constexpr int kMostSweeps = 30, kPenalisedSweeps = 4;

}  // namespace

std::vector<bool> refit_over(std::span<Command> commands, const bool* frozen,
                             const Paint& background, const uint8_t* rgb, const Grid& grid,
                             const RefitGoal& goal) {
  Painting painting(rgb, grid, Blend::kOver, background);
  std::vector<Entry> entries;
  for (size_t k = 0; k < commands.size(); ++k) entries.push_back({commands[k], frozen[k]});
  painting.restore(entries, background);
  std::vector<Layer>& layers = painting.layers;
  const size_t flattened = commands.size() - layers.size();
  std::vector<bool> kept(layers.size(), true);
  std::vector<float> penalties(layers.size());
  Descent descent;
  const auto sweep = [&] {
    goal.poll();
    descent.walk(painting, [&](Layer& layer, auto scene_at) {
      const size_t k = &layer - layers.data();
      if (!kept[k]) return;
      const Moments moments = painting.moments(layer.coverage, scene_at);
      Paint& paint = layer.command.paint;
      if (goal.colors && penalties[k] == 0) {
        const Solution free = solve(moments, Blend::kOver);
        if (free.gain > max(gain_of(moments, paint), 0)) paint = free.paint;
      }
      paint.alpha = solve_alpha(moments, paint, penalties[k]);
    });
    painting.repaint();
  };
  const auto converge = [&] {
    double error = painting.squared_error();
    for (int i = 0; i < kMostSweeps; ++i) {
      sweep();
      const double before = std::exchange(error, painting.squared_error());
      if (before - error <= kTolerance * error) break;
    }
    return error;
  };

  const double error = converge();
  if (goal.sparsity > 0 && !commands.empty()) {
    const double cost =
        max(command_cost(goal.sparsity, goal.error_per_command.value_or(error / commands.size())),
            1e-12f);
    for (int i = 0; i < kPenalisedSweeps; ++i) {
      for (size_t k = 0; k < layers.size(); ++k) {
        penalties[k] = cost / max(layers[k].command.paint.alpha, 1e-6f);
      }
      sweep();
      for (size_t k = 0; k < layers.size(); ++k)
        kept[k] = layers[k].frozen || layers[k].command.paint.alpha > 0;
      std::fill(penalties.begin(), penalties.end(), 0.f);
      sweep();
    }
    converge();
  }
  for (size_t k = 0; k < layers.size(); ++k) commands[flattened + k] = layers[k].command;
  kept.insert(kept.begin(), flattened, true);
  return kept;
}

}  // namespace strokewise
