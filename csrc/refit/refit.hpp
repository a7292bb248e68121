// Step 5: least-squares paints for a finished drawing, whose geometry stays as it is.
#pragma once

#include "raster/render.hpp"
#include "refit/rules.hpp"

namespace strokewise {

// Both change the paints, and return which commands are kept.

// The exact joint solution.
std::vector<bool> refit_add(DisplayList& drawing, const bool* frozen, Pixels target,
                            const RefitGoal& goal);

// One command at a time, within the bounds of alpha and colour. No step raises the error.
std::vector<bool> refit_over(DisplayList& drawing, const bool* frozen, Pixels target,
                             const RefitGoal& goal);

}  // namespace strokewise
