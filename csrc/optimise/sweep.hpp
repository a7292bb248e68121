// Sweeps: each command is solved again, given all those above and below it.
#pragma once

#include <optional>

#include "optimise/polish.hpp"
#include "optimise/reorder.hpp"
#include "optimise/rules.hpp"
#include "score/front_to_back.hpp"

namespace strokewise {

class Sweeper {
 public:
  // Solves every paint and the background, and drops the commands that no longer help. With trials,
  // it also polishes every shape, and with a temperature it may reorder them. The temperature is
  // relative to the error left for each command. `adapted` is the rules' palette, where the fit may
  // change it. The canvas then needs repainting.
  void sweep(Painting& painting, Polish polish, const Limits& limits, Random& random,
             Palette* adapted) {
    if (polish.temperature > 0 && painting.count() > 0) {
      polish.temperature = absolute_temperature(polish.temperature, painting.squared_error(),
                                                painting.layers.size());
    }
    std::optional<PaletteVotes> votes;
    if (adapted) votes.emplace(*adapted);
    const bool reorders = strokewise::reorders(polish, painting.rules);
    if (reorders) reorderer_.begin(painting);
    front_to_back_.walk(painting, [&](Layer& layer, auto scene_at) {
      const auto move = [&](Shape& shape, const Solution& now) {
        polisher_.polish(shape, now, painting, scene_at, polish, limits, random);
      };
      const auto measure = [&](const Shape& shape) {
        painting.rasterizer.cover(shape, painting.grid, moved_);
        return painting.moments(moved_, scene_at);
      };
      Moments moments = painting.moments(layer.coverage, scene_at);
      if (improve(layer, moments, painting.rules, polish, move, measure))
        std::swap(layer.coverage, moved_);
      if (votes) votes->add(moments, layer.command.paint);
      if (reorders && layer.gain > 0)
        reorderer_.consider(painting.layers, &layer - painting.layers.data(), scene_at);
    });
    if (reorders) reorderer_.apply(painting.layers);
    std::erase_if(painting.layers, [](const Layer& layer) { return layer.gain == 0; });

    std::vector<Paint*> of_palette;
    if (painting.background.fitted) {
      const Moments moments = front_to_back_.background_moments(painting);
      painting.solve_background(moments);
      if (votes && painting.background_is_of_palette()) {
        votes->add(moments, painting.background.paint);
        of_palette.push_back(&painting.background.paint);
      }
    }
    if (votes) {
      for (Layer& layer : painting.layers) {
        if (!layer.frozen) of_palette.push_back(&layer.command.paint);
      }
      const Palette moved = votes->moved();
      for (Paint* paint : of_palette) {
        std::ranges::copy(color_of(moved, nearest_entry(*adapted, paint->color)).channel,
                          paint->color);
      }
      *adapted = moved;
    }
  }

 private:
  FrontToBack front_to_back_;
  Polisher polisher_;
  Coverage moved_;
  Reorderer reorderer_;
};

}  // namespace strokewise
