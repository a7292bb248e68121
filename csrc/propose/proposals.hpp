// Proposals: a controller's, and random ones, which teach the generator and stand in until then.
#pragma once

#include "propose/extraction.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

// In window units, where a window runs from -1 to 1.
struct Sampler {
  float spread;    // How far a shape's centre strays from the window's.
  float smallest;  // The range of a shape's longer radius.
  float largest;
  float thinnest;  // The least ratio of its shorter radius to that.
};

// `shape` is any shape of the basis.
inline Shape sample(Shape shape, const Sampler& sampler, Random& random) {
  Frame frame;
  frame.centre.x = random.between(-sampler.spread, sampler.spread);
  frame.centre.y = random.between(-sampler.spread, sampler.spread);
  const float size = random.unit();  // Squared, since small shapes need more tries to be hit.
  frame.longer = sampler.smallest + (sampler.largest - sampler.smallest) * size * size;
  frame.shorter = frame.longer * random.between(sampler.thinnest, 1);
  frame.heading = random.unit();
  if (shape.own) shape.variant = random.below(shape.own->size());
  visit_basis(shape, [&](auto basis) {
    std::ranges::copy(basis.sample(frame, random), shape.params.values);
  });
  return shape;
}

// A controller gives a shape's parameters and then, for a user's basis, its variant.
inline int proposal_width(const Shape& basis) {
  return param_count(basis) + (basis.own != nullptr);
}

inline Shape read_proposal(Shape shape, const float* row) {
  visit_basis(shape, [&]<class Basis>(Basis) {
    std::copy_n(row, kParamCount<Basis>, shape.params.values);
  });
  if (shape.own) shape.variant = clamp(row[kParamCount<Pose>] + 0.5f, 0, shape.own->size() - 1);
  return shape;
}

// From window units to those of the drawing.
inline Shape placed(const Placement& placement, Shape shape) {
  visit_basis(shape,
              [&]<class Basis>(Basis) { shape.params = placement.apply<Basis>(shape.params); });
  if (shape.own && !shape.own->rotates) shape.params[3] = 0;
  return shape;
}

}  // namespace strokewise
