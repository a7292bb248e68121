// A command: alone, in a drawing and in a fit.
#pragma once

#include <span>
#include <vector>

#include "core/grid.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

struct Command {
  Shape shape;
  Paint paint;
};

// A drawing, and the raster that it is drawn on.
struct DisplayList {
  std::vector<Command> commands;
  Paint background;  // With an alpha of zero there is none.
  Blend blend;
  Grid grid;
};

// A tile of a large image also holds its neighbours' commands, frozen.
struct Entry {
  Command command;
  bool frozen = false;
  double order = NAN;     // Its place among the commands of all tiles, once it has one.
  float gain = INFINITY;  // The error that it removed when it was last solved.
};

struct Background {
  Paint paint{};  // With an alpha of zero there is none, and the fit is transparent.
  bool fitted = false;

  SW_HD bool transparent() const { return paint.alpha == 0; }

  Rules adapt(Rules rules) const {
    if (transparent()) rules.least_alpha = kLeastBareAlpha;
    return rules;
  }

  // The moments are those of a layer under all others, on a canvas of zero.
  SW_HD void solve(const Moments& moments, float color_step) {
    for (int c = 0; c < kChannels && moments.area > kLeastArea; ++c) {
      paint.color[c] =
          rounded_color(clamp(moments.residual[c] / moments.area, -kHalf, kHalf), color_step);
    }
  }
};

// Less than this is rounding: it is the error of one pixel that is half a level out.
constexpr float kLeastGain = kChannels * (0.5f / 255) * (0.5f / 255);
// In pixels. The region in which a shape is polished has this, beyond a share of the shape's size.
constexpr float kRegionMargin = 2;

}  // namespace strokewise
