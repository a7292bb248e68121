#include "signals/anchors.hpp"

#include <algorithm>
#include <vector>

#include "core/scalar.hpp"

namespace strokewise {
namespace {

using Complex = std::complex<float>;

// Harmonics tell a square from a sawtooth, and place their edges. Three bins of each are shown.
constexpr int kHarmonics = 5;
// A stretch is shown in the middle third of this many cells.
constexpr int kCells = kAnchorFeatures - 2;
constexpr float kWidthRatio = 1.5f;  // Polishing finds the widths between.
// A stretch that overlaps a stronger one by more than this share of their union is the same one.
constexpr float kMostOverlap = 0.4f;

// std::complex's own product is slowed by its care for infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// Between bins. The spectrum is smooth there, because it is padded and its time origin is central.
inline Complex interpolate(std::span<const Complex> spectrum, int bin, float offset) {
  const int last = static_cast<int>(spectrum.size()) - 1;
  const auto at = [&](int k) {
    return k < 0 ? std::conj(spectrum[std::min(-k, last)]) : k > last ? Complex{} : spectrum[k];
  };
  const int whole = static_cast<int>(std::floor(offset + 0.5f));
  const float f = offset - whole;
  const Complex before = at(bin + whole - 1), middle = at(bin + whole), after = at(bin + whole + 1);
  return middle + (0.5f * f) * ((after - before) + f * (after + before - 2.f * middle));
}

// Keeps the strongest few, in order.
template <class Item, int kCount>
struct Strongest {
  Item items[kCount]{};
  float weakest() const { return items[kCount - 1].strength; }
  void replace(int place, const Item& item) {
    for (; place > 0 && items[place - 1].strength < item.strength; --place)
      items[place] = items[place - 1];
    items[place] = item;
  }
};

void find_peaks(std::span<const Complex> spectrum, int length, float rms, float* rows) {
  const int bins = static_cast<int>(spectrum.size());
  std::vector<float> power(bins + 1);
  for (int k = 0; k < bins; ++k) {
    power[k] = spectrum[k].real() * spectrum[k].real() + spectrum[k].imag() * spectrum[k].imag();
  }
  power[bins] = power[bins - 2];
  struct Peak {
    float strength = 0;
    int bin = 1;
  };
  Strongest<Peak, kPeakAnchors> peaks;
  for (int k = 1; k < bins; ++k) {
    if (power[k] > peaks.weakest() && power[k] > power[k - 1] && power[k] >= power[k + 1]) {
      peaks.replace(kPeakAnchors - 1, {power[k], k});
    }
  }

  const float size = 2.f * (bins - 1), half_cycle = 0.5f * size / length;
  for (const auto [strength, bin] : peaks.items) {
    const float before = sqrt(power[bin - 1]), middle = sqrt(power[bin]),
                after = sqrt(power[bin + 1]);
    const float offset =
        clamp(0.5f * (after - before) / max(2 * middle - before - after, 1e-20f), -0.5f, 0.5f);
    const Complex peak = interpolate(spectrum, bin, offset);
    const float height = sqrt(peak.real() * peak.real() + peak.imag() * peak.imag()) + 1e-12f;
    const float period = size / (bin + offset);
    // Where a sine of this phase rises through zero.
    *rows++ = period;
    *rows++ = length / 2 - period * (std::atan2(peak.imag(), peak.real()) / (2 * kPi) + 0.25f);
    *rows++ = min(4 * period / length, 6);
    *rows++ = 4 * height * size / (rms * length);
    const Complex unwind = std::conj(peak) / height;
    Complex turn = 1 / height;
    for (int harmonic = 1; harmonic <= kHarmonics; ++harmonic) {
      turn = times(turn, unwind);
      for (int side = -1; side <= 1; ++side) {
        const float at = harmonic * offset + side * half_cycle;
        const Complex value = times(interpolate(spectrum, harmonic * bin, at), turn);
        *rows++ = clamp(harmonic * value.real(), -4, 4);
        *rows++ = clamp(harmonic * value.imag(), -4, 4);
      }
    }
  }
}

// `sums` are the residual's running sums, where sample t lasts from t to t + 1.
void find_stretches(std::span<const float> sums, int length, float rms, float largest_square,
                    float* rows) {
  const auto integral = [&](float position) {
    position = clamp(position, 0, length);
    const int t = static_cast<int>(position);
    return sums[t] + (position - t) * (sums[t + 1] - sums[t]);
  };
  struct Stretch {
    float strength = 0;
    int begin = 0, width = 1;
  };
  Strongest<Stretch, kStretchAnchors> best;
  const auto offer = [&](const Stretch& found) {
    int place = 0;
    for (; place < kStretchAnchors - 1; ++place) {
      const Stretch& other = best.items[place];
      const int shared = std::min(found.begin + found.width, other.begin + other.width) -
                         std::max(found.begin, other.begin);
      if (shared > kMostOverlap * (found.width + other.width - shared)) break;
    }
    if (found.strength > best.items[place].strength) best.replace(place, found);
  };
  // Wide ones first: they are usually stronger, and then few narrow ones need a second look.
  for (int width = length * 2 / 3; width >= 1; width = static_cast<int>(width / kWidthRatio)) {
    const float per_sample = 1 / (width * (1 - static_cast<float>(width) / length));
    if (width * largest_square * per_sample * width <= best.weakest()) break;
    const int stride = (width + 2) / 3;
    for (int begin = 0; begin < length - width + stride; begin += stride) {
      const int from = std::min(begin, length - width);
      const float total = sums[from + width] - sums[from];
      const float strength = total * total * per_sample;
      if (strength > best.weakest()) offer({strength, from, width});
    }
  }

  for (const auto [strength, begin, width] : best.items) {
    const float mean = (sums[begin + width] - sums[begin]) / width, cell = 3.f * width / kCells;
    const float scale = std::copysign(1 / (cell * (std::abs(mean) + 0.3f * rms)), mean);
    *rows++ = width;
    *rows++ = begin + 0.5f * (width - 1);
    *rows++ = 4.f * width / length;
    *rows++ = 3 * sqrt(strength / length) / rms;
    float before = integral(begin - width);
    for (int i = 1; i <= kCells; ++i) {
      const float after = integral(begin - width + i * cell);
      *rows++ = clamp((after - before) * scale, -4, 4);
      before = after;
    }
  }
}

}  // namespace

void find_anchors(std::span<const float> residual, std::span<const Complex> spectrum, float* rows) {
  const int length = static_cast<int>(residual.size());
  std::vector<float> sums(length + 2);
  double total = 0, energy = 0;
  float largest = 0;
  for (int t = 0; t < length; ++t) {
    sums[t + 1] = static_cast<float>(total += residual[t]);
    energy += residual[t] * residual[t];
    largest = max(largest, residual[t] * residual[t]);
  }
  sums[length + 1] = sums[length];
  const float rms = static_cast<float>(std::sqrt(energy / length)) + 1e-12f;
  find_peaks(spectrum, length, rms, rows);
  find_stretches(sums, length, rms, largest, rows + kPeakAnchors * kAnchorRow);
}

}  // namespace strokewise
