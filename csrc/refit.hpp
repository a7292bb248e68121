// Step 5: least-squares paints for a finished drawing, whose geometry stays as it is.
#pragma once

#include <functional>

#include "render.hpp"

namespace strokewise {

struct RefitGoal {
  bool colors = true;  // Otherwise only the alphas change.
  float sparsity = 0;
  // What sparsity is relative to. A tile is given that of its whole image.
  std::optional<double> error_per_command;
  std::function<void()> poll = [] {};  // Called often. It throws to stop the work.
};

// Both change the paints, and return which commands are kept.

// The exact joint solution.
std::vector<bool> refit_add(std::span<Command> commands, const Paint& background,
                            const uint8_t* rgb, const Grid& grid, const RefitGoal& goal);

// One command at a time, within the bounds of alpha and colour. No step raises the error.
std::vector<bool> refit_over(std::span<Command> commands, const bool* frozen,
                             const Paint& background, const uint8_t* rgb, const Grid& grid,
                             const RefitGoal& goal);

}  // namespace strokewise
