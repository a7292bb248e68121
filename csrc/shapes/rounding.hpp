// How geometry is quantised: on a lattice during a fit, and as it is saved.
#pragma once

#include "shapes/registry.hpp"

namespace strokewise {

// A degree is finer than a step of any lattice, and would only cost trials.
constexpr float kLatticeDegrees = 2;

inline float lattice_step(char kind, float lattice) {
  return kind == 'a' ? kLatticeDegrees : lattice;
}

inline void snap_to_lattice(Shape& shape, float lattice) {
  visit_basis(shape, [&]<class Basis>(Basis) {
    for (int i = 0; i < kParamCount<Basis>; ++i) {
      const char kind = Basis::kKinds[i];
      const float step = lattice_step(kind, lattice), steps = std::round(shape.params[i] / step);
      shape.params[i] = step * (kind == 'r' || kind == 'w' ? max(steps, 1) : steps);
    }
  });
}

// To whole multiples of `lattice` and whole degrees. With none, to 1 / `per_unit` and tenths.
template <class Basis>
SW_HD void round_as_saved(double* p, double per_unit, double lattice) {
  constexpr auto kinds = std::to_array(Basis::kKinds);  // A GPU cannot read the member itself.
  if constexpr (requires { Basis::normalise(p); }) Basis::normalise(p);
  for (int i = 0; i < kParamCount<Basis>; ++i) {
    const char kind = kinds[i];
    if (lattice > 0 && kind != 'a') {
      const double steps = std::rint(p[i] / lattice);
      p[i] = lattice * (kind == 'r' || kind == 'w' ? std::max(steps, 1.0) : steps);
    } else {
      const double scale = kind != 'a' ? per_unit : lattice > 0 ? 1 : 10;
      p[i] = std::rint(p[i] * scale) / scale;
    }
  }
}

}  // namespace strokewise
