// Palettes that a fit chooses for itself.
#pragma once

#include <span>

#include "core/grid.hpp"

namespace strokewise {

using Color = Channels<float>;

Palette make_palette(std::span<const Color> colors);
// The clusters of the target's colours.
Palette first_palette(Pixels target, size_t pixels, int size);

inline Color color_of(const Palette& palette, int entry) {
  return {{palette.channel[0][entry], palette.channel[1][entry], palette.channel[2][entry]}};
}

int nearest_entry(const Palette& palette, const float (&color)[kChannels]);

inline void snap_to(const Palette& palette, float (&color)[kChannels]) {
  std::ranges::copy(color_of(palette, nearest_entry(palette, color)).channel, color);
}

// Gathers what each entry's commands would rather be, and moves the entry towards that.
class PaletteVotes {
 public:
  explicit PaletteVotes(const Palette& palette) : palette_(palette) {}

  void add(const Moments& moments, const Paint& paint);
  Palette moved() const;

 private:
  const Palette& palette_;
  struct Vote {
    double wanted[kChannels], weight;
  } votes_[kMostColors] = {};
};

}  // namespace strokewise
