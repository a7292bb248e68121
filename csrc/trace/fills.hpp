// The colours and gradients of an image, and the pixels that plainly have each.
#pragma once

#include "shapes/path.hpp"
#include "trace/picture.hpp"

namespace strokewise::tracing {

// What is too small or too faint to keep.
struct Tolerance {
  float noise;         // In levels.
  float coarseness;    // 1 by default. Squared errors are weighed against it.
  float least_pixels;  // Of a region, however strong.
  bool allows_gradients;
  int most_regions;
};

struct Fill {
  Tone tone, change = 0.f;  // At the start of its gradient, and along it.
  Shade axis{};
  float area = 0;

  bool is_flat() const { return dot(change, change) == 0; }
  Tone at(Point p) const { return tone + change * axis.ramp(p.x, p.y); }
  Tone mean() const { return tone + change * 0.5f; }
  float alpha() const;  // Exactly 0 or 1 where it is nearly that.
};

// Only so many are searched for one that suits. More are of a photo, and would take long.
constexpr int kMostFills = 256;

struct Filling {
  std::vector<Fill> fills;
  Labels labels;  // Places in `fills`, or kNone.
};

// Whether a pixel is on the slope of an edge, and so has no colour of its own.
bool is_blend(const Picture& picture, Pixel p, float noise);

// Labels only the areas that are a few pixels wide.
Filling find_fills(const Picture& picture, const Tolerance& tolerance);

// The same, for opaque black on nothing.
Filling stencil_fills(const Picture& picture);

// Whether the fills leave much of the image unexplained, as they do of a photo.
bool explains_little(const Filling& filling, const Picture& picture);

// For each fill, the one of at most `most` that stands for it. Those become their means.
std::vector<int> reduce_fills(std::vector<Fill>& fills, int most);

}  // namespace strokewise::tracing
