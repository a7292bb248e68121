#include "core/palette.hpp"

#include "core/random.hpp"

namespace strokewise {
namespace {

constexpr int kSamples = 768, kRounds = 5;  // A rough start will do: every sweep moves it.
// Translucent paint has to be stronger than the colour that it makes.
constexpr float kStretch = 1.25f;

float distance(const Color& a, const float (&b)[kChannels]) {
  const Color difference{{a[0] - b[0], a[1] - b[1], a[2] - b[2]}};
  return dot(difference, difference);
}

}  // namespace

Palette make_palette(std::span<const Color> colors) {
  Palette palette{static_cast<int>(colors.size()), {}};
  for (int k = 0; k < kMostColors; ++k) {
    for (int c = 0; c < kChannels; ++c) {
      const float value = colors[std::min(k, palette.size - 1)][c];
      palette.channel[c][k] = rounded_color(clamp(value, -kHalf, kHalf), 1.f / 255);
    }
  }
  return palette;
}

int nearest_entry(const Palette& palette, const float (&color)[kChannels]) {
  int nearest = 0;
  float least = INFINITY;
  for (int k = 0; k < palette.size; ++k) {
    const float found = distance(color_of(palette, k), color);
    nearest = found < least ? k : nearest;
    least = min(found, least);
  }
  return nearest;
}

Palette first_palette(Pixels target, size_t pixels, int size) {
  struct Sample {
    Color color;
    float weight, distance = 1;
  };
  Random random(0);
  std::vector<Sample> samples;
  Color mean{};
  float total = 1e-9f;
  for (int i = 0; i < kSamples; ++i) {
    const size_t at = std::min<size_t>((i + random.unit()) * double(pixels) / kSamples, pixels - 1);
    const TargetPixel pixel(target.at(at), target.bytes);
    const float alpha = 1 - pixel.transmittance;
    Sample& sample = samples.emplace_back(Sample{{}, alpha * pixel.importance * pixel.importance});
    for (int c = 0; c < kChannels; ++c) {
      sample.color[c] = pixel.color[c] / max(alpha, 1e-3f);
      mean[c] += sample.weight * sample.color[c];
    }
    total += sample.weight;
  }

  // Each colour starts as far as it can from those before it.
  std::vector<Color> colors;
  while (std::ssize(colors) < size) {
    colors.push_back(
        std::ranges::max(samples, {}, [](auto& s) { return s.weight * s.distance; }).color);
    for (Sample& s : samples)
      s.distance = min(s.distance, distance(s.color, colors.back().channel));
  }
  for (int round = 0; round < kRounds; ++round) {
    const Palette palette = make_palette(colors);
    std::vector<Sample> sums(size, Sample{{}, 0});
    for (const Sample& sample : samples) {
      Sample& cluster = sums[nearest_entry(palette, sample.color.channel)];
      for (int c = 0; c < kChannels; ++c) cluster.color[c] += sample.weight * sample.color[c];
      cluster.weight += sample.weight;
    }
    for (int k = 0; k < size; ++k) {
      for (int c = 0; c < kChannels && sums[k].weight > 0; ++c) {
        colors[k][c] = sums[k].color[c] / sums[k].weight;
      }
    }
  }
  if (size == 1 && target.bytes == kChannels) {  // The background is the mean, so this is the ink.
    colors[0] = std::ranges::min(samples, {}, [](auto& s) {
                  return s.color[0] + s.color[1] + s.color[2];
                }).color;
  }
  for (Color& color : colors) {
    for (int c = 0; c < kChannels; ++c) color[c] += (kStretch - 1) * (color[c] - mean[c] / total);
  }
  return make_palette(colors);
}

}  // namespace strokewise
