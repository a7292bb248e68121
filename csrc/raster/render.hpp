// Replays commands onto bytes.
#pragma once

#include <optional>
#include <span>

#include "shapes/command.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

// Writes four bytes a pixel: RGB and straight alpha, which is 255 where there is a background. The
// raster is cut into bands, and this call draws every `part_count`th of them, starting with band
// `part`.
void render(std::span<const Command> commands, const std::optional<Paint>& background, Blend blend,
            const Grid& grid, int part, int part_count, uint32_t* out);

// The squared error in levels after none of the commands, after the first, and so on to all of
// them. It is half of what pixel_error() gives.
std::vector<double> running_errors(std::span<const Command> commands,
                                   const std::optional<Paint>& background, Blend blend,
                                   const Grid& grid, Pixels target);

}  // namespace strokewise
