// How one command is polished and solved again, on either processor.
#pragma once

#include "core/pattern_search.hpp"
#include "shapes/command.hpp"

namespace strokewise {

// Where a shape's map of gains lies, and the steps that it takes there.
struct MapPlan {
  Rect area;
  Polish polish;

  // For a shape that gains so much, among so many layers.
  SW_HD static MapPlan of(const Shape& shape, float gain, Polish polish, const Grid& grid,
                          size_t layers) {
    // Most of a round's steps are far shorter than its longest.
    constexpr float kLongerSteps = 2.2f;
    // The margin, as a share of the shape's size. More costs time, and few shapes go further.
    constexpr float kLeastGrowth = 0.15f;
    constexpr float kLeastMargin = 2;  // In pixels, beyond that.
    // In spacings of the commands. A larger shape moves no further, and its map would be huge.
    constexpr float kLargestSize = 4;

    polish.step = polish.temperature > 0 ? annealing_step(polish, gain)
                                         : min(kLongerSteps * polish.step, kLargestStep);
    const Box box = outline_bounds(shape);
    const float commands = layers + 1;
    const float spacing = max(sqrt(grid.width * grid.height / commands),
                              std::max(grid.width, grid.height) / commands);
    const float longest = max((box.x1 - box.x0) * grid.scale_x, (box.y1 - box.y0) * grid.scale_y);
    const float share = min(kLargestSize * spacing / longest, 1);
    if (polish.temperature == 0) polish.step *= share;
    const float growth = max(kLeastGrowth * share, polish.step);
    const auto margin = [&](float side, float scale) {
      return (growth * side + polish.lattice) * scale + kLeastMargin;
    };
    return {grid.pixels(box, margin(box.x1 - box.x0, grid.scale_x),
                        margin(box.y1 - box.y0, grid.scale_y)),
            polish};
  }
};

// A new shape may move far, and its best paint changes as it does. So it takes turns at
// move(solution, polish) and solve_again(), with ever shorter steps.
template <class Move, class SolveAgain>
SW_HD void polish_in_turns(Solution now, Polish polish, Move move, SolveAgain solve_again) {
  constexpr int kTrialsPerPaint = 6;
  constexpr float kLaterStep = 0.6f;
  const int paints = (polish.trials + kTrialsPerPaint - 1) / kTrialsPerPaint;
  for (int done = 0; done < paints; ++done, polish.step *= kLaterStep) {
    if (done) now = solve_again();
    move(now, Polish{polish.trials / paints, polish.step, polish.temperature, polish.lattice});
  }
}

// A temperature is given relative to the error that is left for each command.
SW_HD inline float absolute_temperature(float relative, double squared_error, size_t layers) {
  return relative * (static_cast<float>(squared_error) / layers);
}

// Finds the best shape and paint for a layer that has been lifted off the canvas, where it has
// those sums. move(shape, solution) polishes a shape, and measure(shape) gives its exact sums. True
// if the layer has moved, and then `moments` are its new ones.
template <class Move, class Measure>
SW_HD bool improve(Entry& layer, Moments& moments, const Rules& rules, const Polish& polish,
                   Move move, Measure measure) {
  // In temperatures. A move that loses more owes it to an error of the map.
  constexpr float kWorstLoss = 6;
  Solution best = solve(moments, rules);
  Shape shape = layer.command.shape;
  if (polish.trials > 0) move(shape, best);
  bool has_moved = shape.variant != layer.command.shape.variant;
  for (int i = 0; i < most_params(Bases{}); ++i)
    has_moved |= shape.params[i] != layer.command.shape.params[i];
  if (has_moved) {
    // Polishing goes by an estimate, so the exact coverage has the last word.
    const Moments after = measure(shape);
    const Solution moved = solve(after, rules);
    has_moved = moved.gain > max(best.gain - kWorstLoss * polish.temperature, 0);
    if (has_moved) {
      best = moved;
      moments = after;
      layer.command.shape = shape;
    }
  }
  if (!(best.gain > 0)) best = {};
  layer.gain = best.gain;
  layer.command.paint = best.paint;
  return has_moved;
}

}  // namespace strokewise
