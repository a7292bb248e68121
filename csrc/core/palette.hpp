// Palettes that a fit chooses for itself.
#pragma once

#include <span>
#include <vector>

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

  void add(const Moments& moments, const Paint& paint) {
    Vote& vote = votes_[nearest_entry(palette_, paint.color)];
    for (int c = 0; c < kChannels; ++c) {
      vote.wanted[c] += paint.alpha * (moments.residual[c] + paint.alpha * moments.canvas[c]);
    }
    vote.weight += paint.alpha * paint.alpha * moments.area;
  }

  Palette moved() const {
    std::vector<Color> colors;
    for (int k = 0; k < palette_.size; ++k) {
      Color& color = colors.emplace_back(color_of(palette_, k));
      for (int c = 0; c < kChannels && votes_[k].weight > kLeastArea; ++c) {
        color[c] += kStep * static_cast<float>(votes_[k].wanted[c] / votes_[k].weight - color[c]);
      }
    }
    return make_palette(colors);
  }

 private:
  // Overlapping commands of one colour all vote for the same change, so a whole step overshoots.
  static constexpr float kStep = 0.8f;

  const Palette& palette_;
  struct Vote {
    double wanted[kChannels], weight;
  } votes_[kMostColors] = {};
};

}  // namespace strokewise
