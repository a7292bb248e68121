// Checked conversions of the bases and terms of signals.
#pragma once

#include "bindings/arrays.hpp"
#include "signals/waves.hpp"

namespace strokewise {

using SampleArrays = std::vector<std::pair<Array<float>, bool>>;  // Values, and if they repeat.

inline WaveSet to_waves(const SampleArrays& arrays) {
  WaveSet waves;
  for (const auto& [values, periodic] : arrays) {
    require(values.size() > 0 && values.size() <= kLongestSide,
            "a basis has no samples or too many");
    Samples& samples =
        waves.own.emplace_back(Samples{{values.data(), values.data() + values.size()}, periodic});
    samples.values.insert(samples.values.end(), 2, values.data()[periodic ? 0 : values.size() - 1]);
  }
  return waves;
}

inline Term checked_term(const WaveSet& waves, double basis, double scale, double shift) {
  require(basis >= 0 && basis < Waves::kCount + waves.own.size(), "no basis has that number");
  return waves.term(static_cast<int>(basis), scale, shift);
}

}  // namespace strokewise
