// Random proposals, for a basis that has no controller yet. They also teach its generator.
#pragma once

#include <algorithm>

#include "core/random.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

// In window units, where a window runs from -1 to 1.
struct Sampler {
  float spread;    // How far a shape's centre strays from the window's.
  float smallest;  // The range of a shape's longer radius.
  float largest;
  float thinnest;  // The least ratio of its shorter radius to that.
};

template <class Basis>
SW_HD Params sample(const Sampler& sampler, Random& random) {
  constexpr int points = std::count(Basis::kKinds, Basis::kKinds + kParamCount<Basis>, 'x');
  const float cx = random.between(-sampler.spread, sampler.spread);
  const float cy = random.between(-sampler.spread, sampler.spread);
  const float size = random.unit();  // Squared, since small shapes need more tries to be hit.
  const float longer = sampler.smallest + (sampler.largest - sampler.smallest) * size * size;
  const float shorter = longer * random.between(sampler.thinnest, 1);

  if (points == 1) return {{cx, cy, longer, shorter, random.between(0, 180)}};
  if (points == 2) {
    const bool wide = random.unit() < 0.5f;
    const float rx = wide ? longer : shorter, ry = wide ? shorter : longer;
    return {{cx - rx, cy - ry, cx + rx, cy + ry}};
  }
  if constexpr (points == 3 && kParamCount<Basis> > 2 * points) {  // A curve, and its width.
    const Turn tilt(random.between(-90, 90));  // From left to right, as the controller's are.
    const Point u{longer * tilt.cos, longer * tilt.sin};
    const float bend = random.between(-0.8f, 0.8f), slide = random.between(-0.3f, 0.3f);
    const Point control{slide * u.x - bend * u.y, slide * u.y + bend * u.x};
    const float width = Basis::kKinds[2 * points] == 'w' ? kFixedWidth : shorter;
    return {{cx - u.x, cy - u.y, cx + control.x, cy + control.y, cx + u.x, cy + u.y, width}};
  }
  // Corners go in order around an ellipse, so that most polygons are convex.
  const Turn tilt(random.between(0, 180)), step(360.f / points), first(random.between(0, 360));
  Point spoke{first.cos, first.sin};
  Params params{};
  for (int i = 0; i < points; ++i) {
    const float u = longer * (spoke.x + random.between(-0.3f, 0.3f));
    const float v = shorter * (spoke.y + random.between(-0.3f, 0.3f));
    params[2 * i] = cx + u * tilt.cos - v * tilt.sin;
    params[2 * i + 1] = cy + u * tilt.sin + v * tilt.cos;
    spoke = {spoke.x * step.cos - spoke.y * step.sin, spoke.x * step.sin + spoke.y * step.cos};
  }
  return params;
}

inline Params sample(const Shape& basis, const Sampler& sampler, Random& random) {
  Params params{};
  if (basis.family) {
    const Params disc = sample<Circle>(sampler, random);
    const float variant = static_cast<float>(random.below(basis.family->size()));
    return {{disc[0], disc[1], 2 * disc[2], random.between(-180, 180), variant}};
  }
  Bases::visit(basis.basis, [&]<class Basis>(Basis) { params = sample<Basis>(sampler, random); });
  return params;
}

}  // namespace strokewise
