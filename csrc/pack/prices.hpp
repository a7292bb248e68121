// Weighs the error that a blob removes against the bits that it takes, and picks its paint.
#pragma once

#include "pack/syntax.hpp"
#include "shapes/command.hpp"

namespace strokewise::packing {

inline Paint paint_of(const Packed& picture, const Color& color, int opacity = 0) {
  return to_paint(picture.levels(color).data(), kOpacities[opacity] / 100.f);
}

// How many steps along an axis come nearest to a colour.
inline float steps_along(int axis, const float* color, const Packed& picture) {
  float along = 0, length = 0;
  for (int c = 0; c < kChannels; ++c) {
    along += kAxes[axis][c] * (255 * color[c] - 0.5f);
    length += kAxes[axis][c] * kAxes[axis][c];
  }
  return along * 4 / (length * kColorSteps[picture.color_step]);
}

inline Color nearest_color(const float* color, const Packed& picture) {
  Color nearest;
  for (int axis = 0; axis < 3; ++axis)
    nearest[axis] = std::lrint(steps_along(axis, color, picture));
  return nearest;
}

class Prices {
 public:
  static constexpr float kWorthless = -1e30f;

  float per_bit = 0;     // The error that a bit must remove.
  float crisp_bits = 0;  // A crisp blob must earn so many more than it takes.

  explicit Prices(const Packed& picture) : picture_(picture) {}

  // From the tables before and after the picture. A blob is not given the benefit of its own use.
  void update(const Tables& before, const Tables& after) {
    for (int table = 0; table < kTableCount; ++table) {
      const Weights first = before[table], last = after[table];
      const float total = std::max(total_of(last) - kWeightOfUse, total_of(first));
      const int size = first.size();
      float* const bits = bits_[table];
      for (int i = 0; i < size; ++i)
        bits[i] = std::log2(total / std::max(last[i] - kWeightOfUse / 2, first[i]));
      const float more = bits[size - 1];
      for (int i = size - 1; is_open(table) && i < kPriced; ++i)
        bits[i] = more + bits[i - size + 1];
    }
    const float cells = picture_.columns() * picture_.rows();
    for (int layer = 0; layer < kLayers; ++layer)
      place_bits_[layer] =
          std::log2(cells / (std::ranges::count(picture_.blobs, layer, &Blob::layer) + 0.5f));
  }

  float worth(const Blob& blob) const {
    return blob.gain - per_bit * (blob.bits + crisp_bits * (blob.softness == 0));
  }

  // Sets the gain and the bits of a blob as it is.
  void price(Blob& blob, const Moments& moments, float pixel_area, const Color& expected) const {
    blob.bits = shape_bits(blob) + paint_bits(blob, expected);
    const Paint paint = paint_of(picture_, blob.color, blob.opacity);
    blob.gain = pixel_area * AlphaResponse(moments, paint.color).gain(paint.alpha);
  }

  // Gives it the best paint, and gives its worth, unless that cannot be more than `to_beat`.
  SW_HOT float solve(Blob& blob, const Moments& moments, float pixel_area, const Color& expected,
                     float to_beat) const {
    if (!(moments.area > kLeastArea / 16)) return kWorthless;
    const float bits = shape_bits(blob), step = kColorSteps[picture_.color_step] / 255.f;
    float best = kWorthless;
    const int opacities = picture_.transparent ? kOpacities.size() : kUsualOpacities;
    for (int opacity = 0; opacity < opacities; ++opacity) {
      const float alpha = kOpacities[opacity] / 100.f;
      float ideal[kChannels], shown[kChannels];
      for (int c = 0; c < kChannels; ++c) {
        const float level = (moments.residual[c] / alpha + moments.canvas[c]) / moments.area;
        ideal[c] = clamp(level, -kHalf - step, kHalf + step);  // So that it can reach pure white.
        shown[c] = clamp(level, -kHalf, kHalf);
      }
      const float most = pixel_area * AlphaResponse(moments, shown).gain(alpha);
      if (most - per_bit * (bits + kLeastPaintBits) < max(to_beat, best)) continue;
      Blob painted = blob;
      painted.opacity = opacity;
      const float stiffness = alpha * alpha * moments.area * pixel_area * step * step / per_bit;
      for (int axis = 0; axis < 3; ++axis) {
        const float wanted = steps_along(axis, ideal, picture_) - expected[axis];
        painted.color[axis] = expected[axis] + cheapest(axis, opacity, wanted, stiffness);
      }
      painted.bits = bits + paint_bits(painted, expected);
      painted.gain =
          pixel_area * AlphaResponse(moments, paint_of(picture_, painted.color).color).gain(alpha);
      if (worth(painted) > best) best = worth(blob = painted);
    }
    return best;
  }

 private:
  static constexpr int kPriced = 64;  // Larger numbers are rare, and are priced as the last.
  static constexpr float kLeastPaintBits = 3;

  float bits_of(int table, int value) const { return bits_[table][std::min(value, kPriced - 1)]; }

  // Stands for a coder. Its counts are powers of two.
  struct Bill {
    const Prices& prices;
    float bits;
    int number(int table, int value) { return bits += prices.bits_of(table, value), value; }
    int uniform(int count, int value) { return bits += std::countr_zero(1u * count), value; }
  };

  float shape_bits(Blob blob) const {
    Bill bill{*this, place_bits_[blob.layer]};
    code_shape(blob, bill);
    return bill.bits;
  }

  float paint_bits(Blob blob, const Color& expected) const {
    Bill bill{*this, 0};
    code_opacity(blob, picture_.transparent, bill);
    float bits = bill.bits;
    for (int axis = 0; axis < 3; ++axis)
      bits +=
          bits_of(color_table(axis, blob.opacity), to_natural(blob.color[axis] - expected[axis]));
    return bits;
  }

  // The difference along an axis whose error and bits are least together.
  int cheapest(int axis, int opacity, float wanted, float stiffness) const {
    const int* along = kAxes[axis];
    stiffness *= (along[0] * along[0] + along[1] * along[1] + along[2] * along[2]) / 16.f;
    const auto cost = [&](int steps) {
      return stiffness * (wanted - steps) * (wanted - steps) +
             bits_of(color_table(axis, opacity), to_natural(steps));
    };
    const int below = static_cast<int>(std::floor(wanted));
    const int near = cost(below) < cost(below + 1) ? below : below + 1;
    return cost(0) < cost(near) ? 0 : near;
  }

  const Packed& picture_;
  float bits_[kTableCount][kPriced] = {}, place_bits_[kLayers] = {};
};

}  // namespace strokewise::packing
