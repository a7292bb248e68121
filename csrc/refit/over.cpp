#include "refit/refit.hpp"
#include "score/front_to_back.hpp"

namespace strokewise {

std::vector<bool> refit_over(DisplayList& drawing, const bool* frozen, Pixels target,
                             const RefitGoal& goal) {
  std::vector<Command>& commands = drawing.commands;
  Painting painting(target, drawing.grid, {}, {drawing.background});
  std::vector<Entry> entries;
  for (size_t k = 0; k < commands.size(); ++k) entries.push_back({commands[k], frozen[k]});
  painting.restore(entries);
  std::vector<Layer>& layers = painting.layers;
  const size_t flattened = commands.size() - layers.size();
  std::vector<bool> kept(commands.size(), true);
  FrontToBack front_to_back;
  for (RefitSchedule schedule(goal, commands.size()); schedule.advance(painting.squared_error());) {
    goal.poll();
    const RefitStep step = schedule.step();
    front_to_back.walk(painting, [&](Layer& layer, auto scene_at) {
      const size_t k = flattened + (&layer - layers.data());
      if (kept[k])
        kept[k] = step.apply(painting.moments(layer.coverage, scene_at), layer.command.paint);
    });
    painting.repaint();
  }
  for (size_t k = 0; k < layers.size(); ++k) commands[flattened + k] = layers[k].command;
  return kept;
}

}  // namespace strokewise
