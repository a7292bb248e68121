// Whether an image's alpha is worth keeping. A transparent fit has no background, so every pixel
// that its commands miss is a hole. That is too high a price for alpha that nobody can see.
#pragma once

#include "core/scalar.hpp"

namespace strokewise {

// Within 2% of opaque, which is what rounding and lossy codecs leave.
constexpr int kNearlyOpaque = 250;
// Resizing and exporting blend the outermost pixels. In a smaller image, they are part of the art.
constexpr int kLeastBlendedSide = 32;
// Editors leave a few clear pixels, and people add one so that a site keeps their PNG.
constexpr double kMostStrayPixels = 4, kMostStrayShare = 1.0 / 2500;

SW_HD inline bool shows_through(int alpha, int x, int y, int width, int height) {
  const bool blended = alpha > 0 && (x == 0 || y == 0 || x == width - 1 || y == height - 1) &&
                       width >= kLeastBlendedSide && height >= kLeastBlendedSide;
  return alpha < kNearlyOpaque && !blended;
}

inline bool is_transparent(double showing_through, double area) {
  return showing_through > kMostStrayPixels || showing_through > kMostStrayShare * area;
}

inline bool has_transparency(const unsigned char* alpha, int width, int height) {
  const double area = static_cast<double>(width) * height;
  double count = 0;
  for (int y = 0; y < height && !is_transparent(count, area); ++y) {
    int in_row = 0;
    for (int x = 0; x < width; ++x) in_row += shows_through(*alpha++, x, y, width, height);
    count += in_row;
  }
  return is_transparent(count, area);
}

}  // namespace strokewise
