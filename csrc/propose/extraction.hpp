// Step 4: from a controller's output to the parameters of a shape.
#pragma once

#include "propose/window_rules.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

// In window units, or degrees.
constexpr float kFarthest = 360;

// A fixed width grows with the pyramid level up to this share of the spacing of the commands. Wider
// marks would merge like paint, and thinner ones could not colour the picture in.
constexpr float kWidest = 0.3f;

// In pixels of the input. Renderers disagree on thinner lines, and many draw them as hairlines.
constexpr float kThinnest = 1.1f;

// Where a window lies in the drawing.
struct Placement {
  Point centre, radius;
  float length, fixed_width;

  SW_HD Placement(const Window& window, const Grid& grid, float spacing) {
    const float half = 0.5f * kWindowCells * window.cell;
    centre = {(window.x + half) / grid.scale_x, (window.y + half) / grid.scale_y};
    radius = {half / grid.scale_x, half / grid.scale_y};
    length = max(radius.x, radius.y);
    fixed_width = max(min(kFixedWidth * length, kWidest * spacing), kThinnest);
  }

  template <class Basis>
  SW_HD Params apply(Params params) const {
    constexpr auto kinds = std::to_array(Basis::kKinds);  // A GPU cannot read the member itself.
    for (int i = 0; i < kParamCount<Basis>; ++i) {
      // A user's bundle may output anything, NaN included.
      params[i] = clamp(params[i], -kFarthest, kFarthest);
      if (kinds[i] == 'x') params[i] = centre.x + radius.x * params[i];
      if (kinds[i] == 'y') params[i] = centre.y + radius.y * params[i];
      if (kinds[i] == 'r') params[i] = length * std::abs(params[i]);
      if (kinds[i] == 'w') params[i] = fixed_width;
    }
    if constexpr (requires { Basis::settle(params); }) Basis::settle(params);
    return params;
  }
};

}  // namespace strokewise
