// What a shape is painted into, and the terms of the sums that solve() takes. T is a float for one
// pixel, or a vector for several.
#pragma once

#include <cstdint>

#include "core/solve.hpp"

namespace strokewise {

template <class T>
struct Channels {
  T channel[kChannels];
  SW_HD T& operator[](int c) { return channel[c]; }
  SW_HD const T& operator[](int c) const { return channel[c]; }
};

template <class T>
SW_HD inline T dot(const Channels<T>& a, const Channels<T>& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// A transparent picture is held as it looks over mid grey, with its transmittance: one less its
// alpha. The mean of its squared errors over black and over white is then the squared error over
// grey, plus this times that of the transmittance.
constexpr float kTransmittanceWorth = kChannels * kHalf * kHalf;

// The bytes of a target: RGB, then perhaps alpha, by which RGB is premultiplied, then perhaps a
// weight.
constexpr int kAlphaByte = 3, kWeightByte = 4, kMostBytes = 5;

// Error where the target is empty counts this many times, since no later command can erase a
// spill there. On cut-outs of the training images, less leaves more error, and more gains nothing.
constexpr float kEmptyWorth = 24;

template <class T>
struct TargetPixelOf {
  Channels<T> color;
  T transmittance = 0.f, importance = 1.f;  // Error counts by the square of its importance.

  // level_of takes the number of a byte.
  template <class LevelOf>
  SW_HD TargetPixelOf(int bytes, LevelOf level_of) {
    if (bytes > kAlphaByte) {
      const T alpha = level_of(kAlphaByte);
      transmittance = (255.f - alpha) * (1.f / 255);
      const T weight = bytes > kWeightByte ? level_of(kWeightByte) * (1.f / 255) : 1.f;
      importance = sqrt(weight * max(kEmptyWorth * (1.f - alpha), 1.f));
    }
    for (int c = 0; c < kChannels; ++c)
      color[c] = level_of(c) * (1.f / 255) - kHalf * (1.f - transmittance);
  }
  SW_HD TargetPixelOf(const uint8_t* bytes, int count)
      : TargetPixelOf(count, [=](int byte) -> float { return bytes[byte]; }) {}
};
using TargetPixel = TargetPixelOf<float>;

// Twice the squared error of a rendered pixel, in levels: that over black plus that over white.
SW_HD inline int pixel_error(const uint8_t* rgba, const uint8_t* target, int bytes) {
  const int alpha = rgba[kAlphaByte];
  const int too_opaque = alpha - (bytes > kAlphaByte ? target[kAlphaByte] : 255);
  int total = 0;
  for (int c = 0; c < kChannels; ++c) {
    const int over_black = (rgba[c] * alpha + 127) / 255 - target[c];
    total += over_black * over_black + (over_black - too_opaque) * (over_black - too_opaque);
  }
  return total;
}

template <class T>
struct SceneOf {
  Channels<T> residual;  // The target less the picture without the shape.
  Channels<T> canvas;    // What lies under the shape.
  T weight;              // How much of the shape would show.
  bool transparent = false;
  T transmittance_residual = 0.f, transmittance = 0.f;  // As the first two, for transmittance.

  // These two are called in this order.
  SW_HD void take_transmittance(const T& of_target, const T& of_canvas) {
    transparent = true;
    transmittance = of_canvas;
    transmittance_residual = of_target - weight * of_canvas;
  }
  SW_HD void take_importance(const T& importance) {
    for (int c = 0; c < kChannels; ++c) residual[c] = residual[c] * importance;
    transmittance_residual = transmittance_residual * importance;
    weight = weight * importance;
  }

  SW_HD T squared_error() const {
    return dot(residual, residual) +
           kTransmittanceWorth * transmittance_residual * transmittance_residual;
  }
  // The squared error that a paint removes where it covers a whole pixel.
  SW_HD T gain_of(const Paint& paint) const {
    const Channels<T> change{
        {paint.color[0] - canvas[0], paint.color[1] - canvas[1], paint.color[2] - canvas[2]}};
    T slope = dot(change, residual), curvature = dot(change, change);
    if (transparent) {
      slope -= kTransmittanceWorth * transmittance * transmittance_residual;
      curvature += kTransmittanceWorth * transmittance * transmittance;
    }
    const T shown = weight * paint.alpha;
    return shown * (slope + slope - shown * curvature);
  }
  // Above zero where the error over white is more than that over black.
  SW_HD T white_excess() const {
    return transmittance_residual * (residual[0] + residual[1] + residual[2]);
  }
  // As a controller is shown it: opaque, over a matte of -kHalf or kHalf.
  SW_HD SceneOf over_matte(float matte) const {
    SceneOf seen{residual, canvas, 1.f};
    for (int c = 0; c < kChannels; ++c) {
      seen.residual[c] += matte * transmittance_residual;
      seen.canvas[c] += matte * transmittance;
    }
    return seen;
  }
};

constexpr int kMomentTerms = 8;

// The terms of all but the last field of Moments. Every paint has a transmittance of zero, so
// transparency needs no sums of its own.
template <class T>
SW_HD inline void moment_terms(const SceneOf<T>& scene, const T& weight, T (&terms)[kMomentTerms]) {
  const T squared = weight * weight;
  for (int c = 0; c < kChannels; ++c) {
    terms[c] = weight * scene.residual[c];
    terms[4 + c] = squared * scene.canvas[c];
  }
  T cross = dot(scene.residual, scene.canvas), square = dot(scene.canvas, scene.canvas);
  if (scene.transparent) {
    cross += kTransmittanceWorth * scene.transmittance * scene.transmittance_residual;
    square += kTransmittanceWorth * scene.transmittance * scene.transmittance;
  }
  terms[3] = weight * cross;
  terms[7] = squared * square;
}

template <class Sums>
SW_HD inline Moments to_moments(const Sums& s, float area) {
  return {{s[0], s[1], s[2]}, s[3], {s[4], s[5], s[6]}, s[7], area};
}

template <class T>
SW_HD inline void paint_over(Channels<T>& canvas, const T& coverage, const Paint& paint) {
  const T weight = coverage * paint.alpha;
  for (int c = 0; c < kChannels; ++c) canvas[c] += weight * (paint.color[c] - canvas[c]);
}

template <class T>
SW_HD inline void paint_add(Channels<T>& canvas, const T& coverage, const Paint& paint) {
  for (int c = 0; c < kChannels; ++c) canvas[c] += coverage * (paint.alpha * paint.color[c]);
}

// Zero, not ever smaller, under many layers: subnormal numbers are slow.
template <class T>
SW_HD inline T let_through(const T& light, const T& coverage, const Paint& paint) {
  return max(light - light * (paint.alpha * coverage) - 1e-7f, 0.f);
}

// One step of a walk down the commands with `over`. `remaining` is the target less what the
// commands above contribute, and `through` is what they let through.
template <class T>
SW_HD inline void pass_under(Channels<T>& remaining, T& through, const T& coverage,
                             const Paint& paint) {
  const T shown = through * (paint.alpha * coverage);
  for (int c = 0; c < kChannels; ++c) remaining[c] -= shown * paint.color[c];
  through = let_through(through, coverage, paint);
}

template <class T>
SW_HD inline SceneOf<T> scene_between(const Channels<T>& remaining, const T& through,
                                      const Channels<T>& canvas) {
  const Channels<T>&r = remaining, &b = canvas;
  return {{{r[0] - through * b[0], r[1] - through * b[1], r[2] - through * b[2]}}, b, through};
}

// `shown` is 1 with `over`, and 0 with `add`, which has no use for the canvas.
template <class T>
SW_HD inline SceneOf<T> scene_on_top(const Channels<T>& target, const Channels<T>& canvas,
                                     const T& shown) {
  const Channels<T>&t = target, &b = canvas;
  return {
      {{t[0] - b[0], t[1] - b[1], t[2] - b[2]}}, {{shown * b[0], shown * b[1], shown * b[2]}}, 1.f};
}

}  // namespace strokewise
