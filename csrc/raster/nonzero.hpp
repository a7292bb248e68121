// The nonzero rule: of chords that may cross and overlap, the parts that have the inside on one
// side only.
#pragma once

#include <span>
#include <vector>

#include "shapes/path.hpp"

namespace strokewise {

// In pixels. It runs down where the inside starts, and up where it ends. Only the rows from `top`
// to `bottom` are kept.
std::vector<Chord> nonzero_boundary(std::span<const Chord> chords, float top, float bottom);

}  // namespace strokewise
