#include "refit/refit.hpp"
#include "score/front_to_back.hpp"

namespace strokewise {
namespace {

// A gradient acts as its flat colour would over a canvas that is as much the other way.
template <class SceneAt>
Moments moments_of(const Coverage& coverage, SceneAt scene_at) {
  MomentSums sums;
  coverage.for_each_block([&](size_t i, size_t at) {
    Scene scene = scene_at(at);
    for (int c = 0; c < kChannels && !coverage.ramp.empty(); ++c)
      scene.canvas[c] -= coverage.ramp[i] * coverage.change[c];
    sums.add(scene, coverage.values[i]);
  });
  return sums.total();
}

}  // namespace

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
      if (kept[k]) kept[k] = step.apply(moments_of(layer.coverage, scene_at), layer.command.paint);
    });
    painting.repaint();
  }
  for (size_t k = 0; k < layers.size(); ++k) commands[flattened + k] = layers[k].command;
  return kept;
}

}  // namespace strokewise
