#include "optimise/sweep.hpp"
#include "refit/refit.hpp"

namespace strokewise {

std::vector<bool> refit_over(std::span<Command> commands, const bool* frozen,
                             const Paint& background, Pixels target, const Grid& grid,
                             const RefitGoal& goal) {
  Painting painting(target, grid, {}, {background});
  std::vector<Entry> entries;
  for (size_t k = 0; k < commands.size(); ++k) entries.push_back({commands[k], frozen[k]});
  painting.restore(entries);
  std::vector<Layer>& layers = painting.layers;
  const size_t flattened = commands.size() - layers.size();
  std::vector<bool> kept(commands.size(), true);
  Descent descent;
  run_refit({goal.colors, goal.alpha, 0}, painting.squared_error(), goal.sparsity,
            goal.error_per_command, commands.size(), [&](const RefitStep& step) {
              goal.poll();
              descent.walk(painting, [&](Layer& layer, auto scene_at) {
                const size_t k = flattened + (&layer - layers.data());
                if (kept[k])
                  kept[k] =
                      step.apply(painting.moments(layer.coverage, scene_at), layer.command.paint);
              });
              painting.repaint();
              return painting.squared_error();
            });
  for (size_t k = 0; k < layers.size(); ++k) commands[flattened + k] = layers[k].command;
  return kept;
}

}  // namespace strokewise
