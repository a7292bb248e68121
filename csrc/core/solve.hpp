// The least-squares colour and alpha of one shape, from sums over its pixels.
#pragma once

#include "core/scalar.hpp"

namespace strokewise {

constexpr int kChannels = 3;

// Colours run from -kHalf to kHalf: centring them keeps float sums precise.
constexpr float kHalf = 0.5f;

// `over` is SVG's blend. `add` sums alpha * coverage * colour, and has no use for the canvas.
enum class Blend { kOver, kAdd };

// With r the residual, B the canvas under the shape and w how much of the shape shows:
struct Moments {
  float residual[kChannels];  // sum of w r
  float cross;                // sum of w r.B
  float canvas[kChannels];    // sum of w^2 B
  float canvas_squared;       // sum of w^2 B.B
  float area;                 // sum of w^2
};

struct Paint {
  float color[kChannels];
  float alpha;
};

struct Solution {
  float gain = 0;  // The squared error that the shape removes.
  Paint paint{};
};

constexpr int kMostColors = 256;

// A plane for each channel, padded with its last colour to a multiple of kPaletteRun.
struct Palette {
  int size;
  float channel[kChannels][kMostColors];
};
constexpr int kPaletteRun = 8;  // One vector of floats.

// A fainter shape could not reach a useful colour later, when the refit changes what is under it.
constexpr float kLeastAlpha = 0.1f;
// With no background, alpha is part of the picture, and a shadow may be one level deep.
constexpr float kLeastBareAlpha = 1.f / 255;

// What a paint may be. All but the blend are for `over` alone.
struct Rules {
  Blend blend = Blend::kOver;
  float alpha = 0;       // Above zero, the only alpha.
  float color_step = 0;  // Above zero, each channel is a whole number of these above black.
  const Palette* palette = nullptr;
  float least_alpha = kLeastAlpha;
};

// Smaller shapes are invisible, and their sums are mostly rounding.
constexpr float kLeastArea = 0.05f;
// Keeps alpha defined over a flat canvas.
constexpr float kVarianceFloor = 1e-4f;

SW_HD inline float dot(const float (&a)[kChannels], const float (&b)[kChannels]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// With `over` and a fixed colour, alpha removes 2 alpha slope - alpha^2 curvature of error.
struct AlphaResponse {
  float slope, curvature;

  SW_HD AlphaResponse(const Moments& m, const float (&color)[kChannels])
      : slope(dot(color, m.residual) - m.cross),
        curvature(m.area * dot(color, color) - 2 * dot(color, m.canvas) + m.canvas_squared) {}

  SW_HD float gain(float alpha) const { return alpha * (2 * slope - alpha * curvature); }
};

SW_HD inline float rounded_color(float value, float step) {
  return step > 0 ? std::floor((value + kHalf) / step + 0.5f) * step - kHalf : value;
}

SW_HD inline Solution best_of_palette(const Moments& m, const Rules& rules) {
  const auto& planes = rules.palette->channel;
  const float least = rules.alpha > 0 ? rules.alpha : rules.least_alpha;
  const float most = rules.alpha > 0 ? rules.alpha : 1;
  Solution best;
  for (int first = 0; first < rules.palette->size; first += kPaletteRun) {
    float gains[kPaletteRun], alphas[kPaletteRun];
    for (int i = 0; i < kPaletteRun; ++i) {  // With no branch, so that it becomes one vector.
      const int k = first + i;
      const AlphaResponse response(m, {planes[0][k], planes[1][k], planes[2][k]});
      const float curvature = max(response.curvature, 0) + kVarianceFloor * m.area;
      alphas[i] = clamp(response.slope / curvature, least, most);
      gains[i] = response.gain(alphas[i]);
    }
    int winner = 0;
    for (int i = 1; i < kPaletteRun; ++i) winner = gains[i] > gains[winner] ? i : winner;
    const int k = first + winner;
    if (gains[winner] > best.gain) {
      best = {gains[winner], {{planes[0][k], planes[1][k], planes[2][k]}, alphas[winner]}};
    }
  }
  return best;
}

// Gives no gain, early, for a shape that cannot remove more than `to_beat`.
SW_HD inline Solution solve(const Moments& m, const Rules& rules, float to_beat = 0) {
  if (!(m.area > kLeastArea)) return {};
  const float per_pixel = 1 / m.area;
  const float flat_gain = dot(m.residual, m.residual) * per_pixel;
  if (rules.blend == Blend::kAdd) {
    const float (&r)[kChannels] = m.residual;
    return {flat_gain, {{r[0] * per_pixel, r[1] * per_pixel, r[2] * per_pixel}, 1}};
  }
  // These two are times the area, so that alpha need not wait for the division above.
  const float whole_covariance = m.cross * m.area - dot(m.residual, m.canvas);
  const float whole_variance = max(m.canvas_squared * m.area - dot(m.canvas, m.canvas), 0);
  const float covariance = whole_covariance * per_pixel, variance = whole_variance * per_pixel;
  const auto gain_at = [&](float a) { return flat_gain - a * (2 * covariance + a * variance); };

  const bool fixed = rules.alpha > 0;
  float alpha = fixed
                    ? rules.alpha
                    : clamp(-whole_covariance / (whole_variance + kVarianceFloor * m.area * m.area),
                            rules.least_alpha, 1);
  if (gain_at(alpha) <= to_beat) return {};
  if (rules.palette) return best_of_palette(m, rules);

  // A channel that is out of range costs (need - alpha headroom)^2, which pulls alpha up. Each
  // round solves for the channels that still are.
  for (int round = 0; round < kChannels && !fixed; ++round) {
    float pull = 0, stiffness = 0;
    for (int c = 0; c < kChannels; ++c) {
      const float need = std::abs(m.residual[c]);
      const float headroom = kHalf * m.area - std::copysign(1.f, m.residual[c]) * m.canvas[c];
      const float out = need > 1.001f * alpha * headroom ? headroom * per_pixel : 0;
      pull += out * need;
      stiffness += out * headroom;
    }
    if (!(pull > 0)) break;
    alpha = clamp((pull - covariance) / (stiffness + variance + kVarianceFloor * m.area), alpha, 1);
  }
  Solution best{gain_at(alpha), {{}, alpha}};
  const float per_weight = per_pixel / alpha;
  for (int c = 0; c < kChannels; ++c) {
    const float wanted = (m.residual[c] + alpha * m.canvas[c]) * per_weight;
    best.paint.color[c] = rounded_color(clamp(wanted, -kHalf, kHalf), rules.color_step);
    const float miss = alpha * (wanted - best.paint.color[c]);
    best.gain -= m.area * miss * miss;
  }
  return best;
}

}  // namespace strokewise
