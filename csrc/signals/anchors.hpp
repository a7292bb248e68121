// What the controller sees of a signal's residual. Gradients find a frequency or a narrow feature
// poorly from afar, so each proposal is tied to an anchor: a peak of the spectrum, or a stretch of
// samples that stands out. An anchor's row is its scale, its position, and then its features.
#pragma once

#include <complex>
#include <span>

namespace strokewise {

constexpr int kPeakAnchors = 4, kStretchAnchors = 4;  // Bundles are trained for these.
constexpr int kAnchorFeatures = 32, kAnchorRow = 2 + kAnchorFeatures;

// `spectrum` is the real FFT of the residual, with sample length / 2 moved to the start, and with
// zeros between its two ends, divided by its size. Writes the peaks' rows and then the stretches'.
void find_anchors(std::span<const float> residual, std::span<const std::complex<float>> spectrum,
                  float* rows);

}  // namespace strokewise
