// Replays commands onto bytes.
#pragma once

#include <optional>
#include <span>

#include "figure.hpp"

namespace strokewise {

struct Command {
  Shape shape;
  Paint paint;
};

// Writes four bytes a pixel: RGB and straight alpha, which is 255 where there is a background. The
// raster is cut into bands, and this call draws every `part_count`th of them, starting with band
// `part`.
void render(std::span<const Command> commands, const std::optional<Paint>& background, Blend blend,
            const Grid& grid, int part, int part_count, uint32_t* out);

}  // namespace strokewise
