// Work on finished drawings. A block takes one tile of a raster.
#pragma once

#include "cuda/fit_state.hpp"
#include "cuda/image.hpp"
#include "shapes/saved.hpp"

namespace strokewise::gpu {

// RGB, and with 4 bytes straight alpha. The drawings' rasters have one size.
Images render(const SharedStream& stream, std::span<const DisplayList> drawings, int width,
              int height, int bytes);

// For each image, the sum of pixel_error(), each pixel counted by its weight in 255ths, or else 255
// times.
std::vector<unsigned long long> squared_errors(std::span<const DisplayList> drawings,
                                               const Images& targets, bool weighted);

// How a fit is rounded, and what it is then measured against.
struct Ending {
  Precision precision;
  Grid grid;
  Pixels reference;
};

struct MeasuredDrawings : SavedDrawings {
  std::vector<unsigned long long> squared_errors;
};

// Ends fits that have at most `longest` commands, with one download.
MeasuredDrawings save(const SharedStream& stream, const Fits& fits, std::span<const Ending> endings,
                      size_t longest);

// A whole drawing, or one tile of it.
struct RefitPart {
  const bool* frozen;
  Images target;  // One image.
  RefitGoal goal;
};

// Changes the paints, and returns which commands are kept, end to end.
std::vector<bool> refit(const SharedStream& stream, std::span<DisplayList> drawings,
                        std::span<const RefitPart> parts);

}  // namespace strokewise::gpu
