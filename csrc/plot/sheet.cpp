#include "plot/sheet.hpp"

namespace strokewise::plotting {

Sheet::Sheet(Point size, Tones tones, float passed)
    : size(size),
      merged_(size, sqrt(2.f) * kMergingBlur),
      fine_(size, sqrt(2.f) * kFineBlur),
      on_own_line_(merged_.on_own_line() + kFineWorth * fine_.on_own_line()),
      stride_(static_cast<size_t>(size.x * kDotsPerNib) + 1),
      layers_(stride_ * (static_cast<size_t>(size.y * kDotsPerNib) + 1)) {
  float darkening = 1;
  for (float& each : darkenings_)
    each = std::exchange(darkening, darkening > 1e-6f ? darkening * passed : 0);
  const Point cell{size.x / tones.width, size.y / tones.height};
  const auto for_each_tone = [&](auto action) {
    for (int y = 0; y < tones.height; ++y) {
      for (int x = 0; x < tones.width; ++x)
        action(Point{(x + 0.5f) * cell.x, (y + 0.5f) * cell.y},
               tones.levels[static_cast<size_t>(y) * tones.width + x] / 255.f);
    }
  };
  for_each_tone([&](Point p, float tone) { merged_.add(p, tone * cell.x * cell.y); });
  // The finer term aims at a sharpened picture, which draws lines to the dark side of an edge.
  constexpr float kSharpening = 2.5f;
  for_each_tone([&](Point p, float tone) {
    fine_.add(p, (tone + kSharpening * (tone - merged_.at(p))) * cell.x * cell.y);
  });
}

// A piece inks the dots within its own rectangle, and is one spot in the blurs.
template <bool kLays>
SW_HOT float Sheet::change(std::span<const Point> line) {
  constexpr float kSign = kLays ? 1 : -1, kDotArea = 1.f / (kDotsPerNib * kDotsPerNib);
  constexpr float kCap = kPi / 8;  // The length that has a round end's area.
  const float on_itself =
      (1 / (merged_.sigma * merged_.sigma) + kFineWorth / (fine_.sigma * fine_.sigma)) / (2 * kPi);
  const int last_row = layers_.size() / stride_ - 1;
  float gain = 0;
  for (size_t k = 1; k < line.size(); ++k) {
    Point along = unit(line[k] - line[k - 1]);
    const Point from = line[k - 1] - (k == 1) * kCap * along,
                to = line[k] + (k + 1 == line.size()) * kCap * along;
    const Point middle = 0.5f * (from + to), centre = kDotsPerNib * middle;
    const float span = length(to - from);
    along = {std::copysign(max(std::abs(along.x), 1e-4f), along.x),
             std::copysign(max(std::abs(along.y), 1e-4f), along.y)};
    const float half_length = kDotsPerNib * span / 2, half_width = kDotsPerNib / 2.f;
    const float reach = std::abs(along.y) * half_length + std::abs(along.x) * half_width;
    // On a row, each pair of its sides allows a range of columns.
    const float end_slope = -along.y / along.x, end_reach = half_length / std::abs(along.x);
    const float side_slope = along.x / along.y, side_reach = half_width / std::abs(along.y);
    float ink = 0;
    const int bottom = std::min(static_cast<int>(centre.y + reach + 0.5f), last_row + 1);
    for (int row = static_cast<int>(max(centre.y - reach + 0.5f, 0)); row < bottom; ++row) {
      const float y = row + 0.5f - centre.y;
      const float left = max(y * end_slope - end_reach, y * side_slope - side_reach),
                  right = min(y * end_slope + end_reach, y * side_slope + side_reach);
      uint8_t* const dots = &layers_[row * stride_];
      const int end = static_cast<int>(clamp(centre.x + right + 0.5f, 0, stride_));
      for (int x = static_cast<int>(clamp(centre.x + left + 0.5f, 0, stride_)); x < end; ++x)
        ink += darkenings_[kLays ? dots[x]++ : --dots[x]];
    }
    ink *= kSign * kDotArea;
    gain += ink * (2 * slope_at(middle) - ink * on_itself) - kSign * kInkPrice * span;
    merged_.add(middle, -ink);
    fine_.add(middle, -ink);
  }
  return gain;
}
template float Sheet::change<true>(std::span<const Point>);
template float Sheet::change<false>(std::span<const Point>);

}  // namespace strokewise::plotting
