// A command: alone, in a drawing and in a fit.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/grid.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

struct Command {
  Shape shape;
  Paint paint;
};

// The level of a command's colour that the kernels hold as zero.
SW_HD inline float zero_level(Blend blend) { return blend == Blend::kAdd ? 128 : 255 * kHalf; }

// From levels of 0 to 255.
template <class Level>
SW_HD Paint to_paint(const Level* levels, float alpha, Blend blend = Blend::kOver) {
  Paint paint{{}, alpha};
  for (int c = 0; c < kChannels; ++c) paint.color[c] = (levels[c] - zero_level(blend)) / 255;
  return paint;
}
SW_HD inline Channels<float> levels_of(const Paint& paint, Blend blend = Blend::kOver) {
  Channels<float> levels;
  for (int c = 0; c < kChannels; ++c) levels[c] = 255 * paint.color[c] + zero_level(blend);
  return levels;
}

// A drawing, and the raster that it is drawn on.
struct DisplayList {
  std::vector<Command> commands;
  Paint background;  // With an alpha of zero there is none.
  Blend blend;
  Grid grid;
  std::shared_ptr<const UserBasis> paths{};  // What its paths, pens and soft ellipses point to.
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

}  // namespace strokewise
