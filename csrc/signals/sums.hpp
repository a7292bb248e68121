// Sums over evenly spaced samples, which are padded with zeros to whole vectors.
#pragma once

#include "signals/waves.hpp"

namespace strokewise {

// Float sums and phases stay precise over this many samples.
constexpr int kRun = 512;

inline double inner(const std::vector<float>& a, const std::vector<float>& b) {
  double total = 0;
  for (size_t begin = 0; begin < a.size(); begin += kRun) {
    F8 even = 0.f, odd = 0.f;
    for (size_t t = begin, end = std::min(begin + kRun, a.size()); t < end; t += 2 * kLanes) {
      even += F8::load(&a[t]) * F8::load(&b[t]);
      odd += F8::load(&a[t + kLanes]) * F8::load(&b[t + kLanes]);
    }
    total += sum(even + odd);
  }
  return total;
}

inline void add_scaled(std::vector<float>& to, const std::vector<float>& from, float factor) {
  float* out = to.data();
  const float* in = from.data();
  for (size_t t = 0, end = to.size(); t < end; t += kLanes) {
    (F8::load(out + t) + factor * F8::load(in + t)).store(out + t);
  }
}

inline double remove_mean(std::vector<float>& samples, int length) {
  double total = 0;
  for (size_t begin = 0; begin < samples.size(); begin += kRun) {
    F8 run = 0.f;
    for (size_t t = begin; t < std::min(begin + kRun, samples.size()); t += kLanes)
      run += F8::load(&samples[t]);
    total += sum(run);
  }
  const float mean = static_cast<float>(total / length);
  for (int t = 0; t < length; ++t) samples[t] -= mean;
  return mean;
}

// The samples where a term may not be zero, from the start of a vector.
template <class Wave>
std::pair<int, int> support(const Term& term, int length) {
  if constexpr (Wave::kPeriodic) {
    return {0, length};
  } else {
    const auto within = [&](double t) {
      return static_cast<int>(t > 0 ? std::min<double>(t, length) : 0);
    };
    return {within(term.shift + Wave::kFrom * term.scale) / kLanes * kLanes,
            within(term.shift + Wave::kTo * term.scale + 2)};
  }
}

template <class Wave>
float gain_on(const Wave& wave, const Term& term, const float* residual, int length) {
  const auto [first, end] = support<Wave>(term, length);
  const float rate = static_cast<float>(1 / term.scale);
  double cross = 0, total = 0, squares = 0;
  for (int begin = first; begin < end; begin += kRun) {
    const float start = static_cast<float>(argument<Wave>(term, begin));
    F8 crosses = 0.f, totals = 0.f, squared = 0.f, u = start + F8::iota() * rate;
    const F8 stride = kLanes * rate - (Wave::kPeriodic ? std::floor(kLanes * rate) : 0);
    const auto value = [&] { return wave.at(Wave::kPeriodic ? u - floor(u) : u); };
    const auto take = [&](const F8& values, int t) {
      crosses += values * F8::load(residual + t);
      totals += values;
      squared += values * values;
    };
    const int stop = std::min(begin + kRun, end);
    int t = begin;
    for (; t + kLanes <= stop; t += kLanes, u += stride) take(value(), t);
    if (t < stop) take(value() * below(F8::iota(), stop - t), t);
    cross += sum(crosses);
    total += sum(totals);
    squares += sum(squared);
  }
  const double norm = squares - total * total / length;
  const double least = Wave::kPeriodic ? length : std::min<double>(term.scale, length);
  // A ramp's scale is only its unit, and one that starts late is small on all the samples.
  const double enough = kLeastVariance * (std::is_same_v<Wave, Ramp> ? squares : least);
  return norm > enough ? static_cast<float>(cross * cross / norm) : 0;
}

// Such a term is scored on a quarter of the samples.
template <class Wave>
bool is_smooth(const Term& term, int length) {
  if constexpr (requires { Wave::kSmoothScale; })
    return term.scale >= Wave::kSmoothScale && length >= 256;
  return false;
}

}  // namespace strokewise
