// A pulse's edges, counted in samples.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "signals/waves.hpp"

namespace strokewise {

// The samples that a pulse covers.
inline std::pair<int, int> covered(const Term& pulse, int length) {
  const auto within = [](double t, int low, int high) {  // NaN gives `low`.
    return t > low ? static_cast<int>(std::min<double>(std::ceil(t), high)) : low;
  };
  const int begin = within(pulse.shift, 0, length - 1);
  return {begin, within(pulse.shift + pulse.scale, begin + 1, length)};
}

// A running sum scores every nearby place of a pulse's edge, so it needs no search. Gives the gain.
inline float snap_edges(Term& pulse, std::span<const float> residual) {
  const int length = residual.size();
  auto [begin, end] = covered(pulse, length);
  double total = std::accumulate(&residual[begin], residual.data() + end, 0.0), best = 0;
  const auto gain = [&](double sum, double width) {
    return width < (1 - kLeastVariance) * length ? sum * sum * length / (width * (length - width))
                                                 : 0;
  };
  const auto slide = [&](int& edge, int low, int high, int outward) {
    const int reach = 3 + (end - begin) / 6, start = edge, width = end - begin;
    const double before = total;
    for (const int step : {-1, 1}) {
      double sum = before;
      for (int at = start; at >= low && at <= high && std::abs(at - start) <= reach; at += step) {
        if (at != start) sum += step * outward * residual[step > 0 ? at - 1 : at];
        if (const double found = gain(sum, width + outward * (at - start)); found > best) {
          best = found;
          edge = at;
          total = sum;
        }
      }
    }
  };
  slide(begin, 0, end - 1, -1);
  slide(end, begin + 1, length, 1);
  pulse.shift = begin;
  pulse.scale = end - begin;
  return static_cast<float>(best);
}

}  // namespace strokewise
