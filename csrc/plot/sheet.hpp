// One pen's ink on paper, and the error of its tone. Lengths are in nibs, and a tone of 1 is a
// full layer of the ink.
#pragma once

#include <span>

#include "plot/blurred.hpp"

namespace strokewise::plotting {

using Line = std::vector<Point>;

// About one value for each square nib, over the whole sheet.
struct Tones {
  const uint8_t* levels;
  int width, height;
};

// The error is that of the residual after a blur at which lines merge, plus some after a finer one,
// which keeps edges and parts the lines. So its slope is the residual, blurred twice.
class Sheet {
 public:
  // `passed` is the share of the light that one layer lets through.
  Sheet(Point size, Tones tones, float passed);

  // Each gives the squared error that it removes, less the price of the ink.
  float lay(std::span<const Point> line) { return change<true>(line); }
  float lift(std::span<const Point> line) { return change<false>(line); }

  // The same for each nib of a long line that passes there. `reserve` is tone to leave unfilled.
  float gain_at(Point p, Point heading, float reserve) const {
    const Point side = 0.35f * outward(heading);
    const float ink =
        (darkening_at(p - side) + darkening_at(p) + darkening_at(p + side)) * (1.f / 3);
    return ink * (2 * (slope_at(p) - reserve) - ink * on_own_line_) - kInkPrice;
  }
  // Whether a line's middle may be there.
  bool holds(Point p) const {
    return p.x >= 0.5f && p.y >= 0.5f && p.x <= size.x - 0.5f && p.y <= size.y - 0.5f;
  }

  const Point size;

 private:
  static constexpr float kMergingBlur = 2, kFineBlur = 1, kFineWorth = 0.11f;
  static constexpr float kInkPrice = 0.003f;  // So that no line runs along another for nothing.
  static constexpr int kDotsPerNib = 3;

  float slope_at(Point p) const { return merged_.at(p) + kFineWorth * fine_.at(p); }
  float darkening_at(Point p) const {
    return darkenings_[layers_[static_cast<int>(p.y * kDotsPerNib) * stride_ +
                               static_cast<int>(p.x * kDotsPerNib)]];
  }
  template <bool kLays>
  float change(std::span<const Point> line);

  Blurred merged_, fine_;
  const float on_own_line_;
  const size_t stride_;
  std::vector<uint8_t> layers_;  // Of ink, on each dot.
  float darkenings_[256];        // By one more layer on so many.
};

}  // namespace strokewise::plotting
