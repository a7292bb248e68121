// Work on a finished drawing. A block takes one tile of the raster.
#pragma once

#include "cuda/image.hpp"
#include "refit/rules.hpp"
#include "shapes/command.hpp"

namespace strokewise::gpu {

// RGB and straight alpha.
Image render(const SharedStream& stream, const DisplayList& drawing);

// The sum of pixel_error(), each pixel counted by its weight in 255ths, or else 255 times.
double squared_error(const Image& picture, const Image& target, bool weighted);

// A whole drawing, or one tile of it.
struct RefitPart {
  DisplayList drawing;
  const bool* frozen;
  Image target;
  RefitGoal goal;
};

// Changes the paints, and returns which commands are kept.
std::vector<std::vector<bool>> refit(std::span<RefitPart> parts);

}  // namespace strokewise::gpu
