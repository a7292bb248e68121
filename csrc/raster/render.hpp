// Replays commands onto bytes.
#pragma once

#include "shapes/command.hpp"
#include "shapes/user_basis.hpp"

namespace strokewise {

// Writes four bytes a pixel: RGB and straight alpha, which is 255 where there is a background. The
// raster is cut into bands, and this call draws every `part_count`th of them, starting with band
// `part`.
void render(const DisplayList& drawing, int part, int part_count, uint32_t* out);

// The squared error in levels after none of the commands, after the first, and so on to all of
// them. It is half of what pixel_error() gives.
std::vector<double> running_errors(const DisplayList& drawing, Pixels target);

}  // namespace strokewise
