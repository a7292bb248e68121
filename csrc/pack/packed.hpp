// A packed picture: the integers that are stored, and what they mean. docs/formats.md specifies it.
// All that decoding depends on is whole-number arithmetic, so every decoder agrees.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace strokewise::packing {

constexpr int kLayers = 3, kRadii = 32, kAngles = 64, kMostBlobs = 2000, kMostBytes = 4000;
constexpr int kFinenesses = 24, kOctaves = 10, kMostLevel = 99;
constexpr std::array kSoftnesses{30, 75};  // In hundredths, as are the next.
// Only a transparent picture has more than the first few, since there a shadow needs its own alpha.
constexpr std::array kOpacities{100, 72, 40, 55, 29, 21, 15, 10, 6, 3};
constexpr int kUsualOpacities = 3, kFaintOpacities = kOpacities.size() - kUsualOpacities + 1;
constexpr std::array kColorSteps{2, 3, 4, 6, 8, 10, 13, 17};
// Luma, orange and green, in quarters of a step. They are at right angles.
constexpr int kAxes[3][3] = {{8, 8, 8}, {7, 0, -7}, {-3, 6, -3}};

// In sixteenths of a cell, to where coverage is a half.
constexpr auto kRadius = [] {
  std::array<int, kRadii> radii{13};
  for (int i = 1; i < kRadii; ++i) radii[i] = radii[i - 1] * 9 / 7 + 10;
  return radii;
}();
// In 256ths. The angles divide half a turn.
inline const auto kCosine = [] {
  std::array<int, kAngles + kAngles / 2> cosines;
  for (int i = 0; i < std::ssize(cosines); ++i)
    cosines[i] = std::lround(256 * std::cos((i - kAngles / 2) * std::acos(-1.0) / kAngles));
  return cosines;
}();

using Color = std::array<int, 3>;  // Steps along each axis, from mid grey.

// A soft ellipse, centred on a cell.
struct Blob {
  int layer = 0, x = 0, y = 0, major = 0, minor = 0, angle = 0, softness = 0, opacity = 0;
  Color color{};
  float gain = 0,
        bits = 0;  // Not stored: the error that it removed and its cost, when last solved.

  int cos() const { return kCosine[angle + kAngles / 2]; }
  int sin() const { return kCosine[angle]; }
  // Painting follows the order of the layers and of the cells, so the order costs no bits.
  int64_t place() const { return int64_t{layer} << 40 | int64_t{y} << 20 | x; }
  // A longer, thinner one can take more angles. A circle has only one.
  int angle_bits() const {
    int bits = major == minor ? 0 : 2;
    while (bits && bits < 6 && kRadius[major] - kRadius[minor] > 9 << bits) ++bits;
    return bits;
  }
};

struct Aspect {
  int width, height;
  bool operator==(const Aspect&) const = default;
};
constexpr Aspect kUsualAspects[] = {{1, 1}, {4, 3}, {3, 4}, {3, 2}, {2, 3}, {16, 9}, {9, 16}};
constexpr int kAspectSteps = 128;  // For each doubling of any other, whose short side is this.

// The nearest that can be stored.
inline Aspect aspect_of(double width, double height) {
  for (const Aspect usual : kUsualAspects) {
    if (std::abs(width * usual.height / (height * usual.width) - 1) < 0.5 / kAspectSteps)
      return usual;
  }
  const double ratio = std::max(width / height, height / width);
  const int octave = std::min(std::ilogb(ratio), kOctaves - 1);
  const int steps = std::min(std::round(std::ldexp(ratio, -octave) * kAspectSteps),
                             2.0 * kAspectSteps - (octave == kOctaves - 1));
  return width > height ? Aspect{steps << octave, kAspectSteps}
                        : Aspect{kAspectSteps, steps << octave};
}

// The side of a square of as many cells.
inline int cells_across(int fineness) { return (4 + fineness % 4) << (fineness / 4 + 2); }

struct Packed {
  Aspect aspect{1, 1};
  bool transparent = false;
  int fineness = 0, color_step = 0;
  Color background{};
  std::vector<Blob> blobs{};

  int columns() const { return cells_along(aspect.width, aspect.height); }
  int rows() const { return cells_along(aspect.height, aspect.width); }

  // Red, green and blue, from 0 to 255.
  std::array<int, 3> levels(const Color& color) const {
    std::array<int, 3> out;
    for (int c = 0; c < 3; ++c) {
      const int quarters = color[0] * kAxes[0][c] + color[1] * kAxes[1][c] + color[2] * kAxes[2][c];
      out[c] = std::clamp(128 + (kColorSteps[color_step] * quarters >> 2), 0, 255);
    }
    return out;
  }

  // What a colour is stored as a difference from: about what the first `count` show at that cell.
  Color expected_color(size_t count, int x, int y) const {
    Color seen{256 * background[0], 256 * background[1], 256 * background[2]};
    for (const Blob& under : std::span(blobs).first(count)) {
      const int64_t dx = x - under.x, dy = y - under.y, major = kRadius[under.major];
      if (std::abs(dx) * 12 > major || std::abs(dy) * 12 > major) continue;  // It has no weight.
      const int64_t u = 16 * (dx * under.cos() + dy * under.sin()) / major;
      const int64_t v = 16 * (dy * under.cos() - dx * under.sin()) / kRadius[under.minor];
      const int64_t weight = std::clamp<int64_t>(98304 - u * u - v * v, 0, 65536);
      for (int c = 0; c < 3; ++c)
        seen[c] += (256 * under.color[c] - seen[c]) * weight * kOpacities[under.opacity] / 6553600;
    }
    // A blob is mostly there to differ from what is under it, and tends back to the background.
    return {(seen[0] + 256 * background[0] + 256) >> 9, (seen[1] + 128) >> 8, (seen[2] + 128) >> 8};
  }

 private:
  int cells_along(int side, int other) const {
    const int64_t across = cells_across(fineness);
    return std::max<int>(std::sqrt(static_cast<double>(across * across * side / other)), 1);
  }
};

}  // namespace strokewise::packing
