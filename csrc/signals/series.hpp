// Terms at uneven times: the sums that a joint least-squares fit of them is made of.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/pattern_search.hpp"
#include "signals/pulse_edges.hpp"
#include "signals/waves.hpp"

namespace strokewise {

// A column of the linearised problem.
struct Column {
  enum Kind {
    kOne,
    kResidual,
    kValue,    // B(u)
    kSlope,    // B'(u): how it changes as it slides
    kStretch,  // B'(u) times u, or for a periodic one times the time from the middle, in spans
    kKinds,
  } kind;
  Term term;
};

class Series {
 public:
  // Times rise from 0, in steps of about 1.
  explicit Series(std::vector<double> times) : times_(std::move(times)) {}
  size_t size() const { return times_.size(); }

  // Adds each column times its weight to `out`.
  void combine(std::span<const Column> columns, const double* weights, float* out) const {
    Samples samples;
    for (size_t begin = 0; begin < size(); begin += kBlock) {
      const size_t count = std::min<size_t>(kBlock, size() - begin);
      for (size_t k = 0; k < columns.size(); ++k) {
        const float weight = static_cast<float>(weights[k]);
        if (weight == 0 || !draw(columns[k], begin, samples)) continue;
        for (size_t t = 0; t < count; ++t) out[begin + t] += weight * samples[t];
      }
    }
  }

  // The inner product of each pair of columns. No column is held whole.
  void products(std::span<const Column> columns, std::span<const std::array<int, 2>> pairs,
                const float* residual, double* out) const {
    std::vector<Samples> samples(columns.size());
    std::vector<char> drawn(columns.size());
    std::fill_n(out, pairs.size(), 0.0);
    for (size_t begin = 0; begin < size(); begin += kBlock) {
      for (size_t k = 0; k < columns.size(); ++k) {
        const bool given = columns[k].kind == Column::kResidual;
        if (given) copy_padded(residual + begin, size() - begin, samples[k]);
        drawn[k] = given || draw(columns[k], begin, samples[k]);
      }
      for (size_t p = 0; p < pairs.size(); ++p) {
        const auto [a, b] = pairs[p];
        if (drawn[a] && drawn[b]) out[p] += inner(samples[a], samples[b]);
      }
    }
  }

  // Moves a term to where it removes most of a residual that has no mean. Returns that much.
  float polish(Term& term, const float* residual, const Polish& polish, Random& random) const {
    float best = gain(term, residual);
    if (polish.trials <= 0) return best;
    const int span = static_cast<int>(std::ceil(times_.back()));
    visit_wave(term, [&]<class Wave>(Wave) {
      if constexpr (std::is_same_v<Wave, Pulse>) {
        best = polish_pulse(term, residual);
      } else {
        best = climb<Wave>(term, best, span, polish, random,
                           [&](const Term& moved) { return gain(moved, residual); });
      }
    });
    return best;
  }

 private:
  // Float sums stay precise over a block, and the blocks of all columns stay in the cache.
  static constexpr int kBlock = 256;
  using Samples = std::array<float, kBlock>;

  static float inner(const Samples& a, const Samples& b) {
    F8 sums[4] = {0.f, 0.f, 0.f, 0.f};
    for (int t = 0; t < kBlock; t += 4 * kLanes) {
      for (int i = 0; i < 4; ++i)
        sums[i] += F8::load(&a[t + i * kLanes]) * F8::load(&b[t + i * kLanes]);
    }
    return sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  static void copy_padded(const float* from, size_t count, Samples& to) {
    std::fill(std::copy_n(from, std::min<size_t>(count, kBlock), to.begin()), to.end(), 0.f);
  }

  // False, with nothing written, where it is zero all through the block.
  bool draw(const Column& column, size_t begin, Samples& out) const {
    const int count = static_cast<int>(std::min<size_t>(kBlock, size() - begin));
    const double* times = &times_[begin];
    const double shift = column.term.shift, rate = 1 / column.term.scale;
    bool drawn = column.kind == Column::kOne;
    if (drawn) out.fill(1);
    if (column.kind >= Column::kValue) {
      visit_wave(column.term, [&]<class Wave>([[maybe_unused]] Wave wave) {
        if constexpr (!Wave::kPeriodic) {
          const double first = (times[0] - shift) * rate, last = (times[count - 1] - shift) * rate;
          if (!(last >= Wave::kFrom && first <= Wave::kTo)) return;
        }
        for (int t = 0; t < count; ++t) {
          const double u = (times[t] - shift) * rate;
          out[t] = static_cast<float>(Wave::kPeriodic ? u - std::floor(u) : u);
        }
        std::fill(out.begin() + count, out.end(), 0.f);
        const auto apply = [&](auto function) {
          for (int t = 0; t < kBlock; t += kLanes) function(F8::load(&out[t])).store(&out[t]);
          drawn = true;
        };
        if (column.kind == Column::kValue) return apply([&](const F8& u) { return wave.at(u); });
        if constexpr (requires { Wave::slope(F8(0.f)); }) {
          const bool stretched = column.kind == Column::kStretch;
          if (stretched && !Wave::kPeriodic)
            return apply([](const F8& u) { return u * Wave::slope(u); });
          apply([](const F8& u) { return Wave::slope(u); });
          const double per_span = 1 / times_.back();
          for (int t = 0; t < (stretched ? count : 0); ++t)
            out[t] *= static_cast<float>(times[t] * per_span - 0.5);
        }
      });
    }
    if (drawn) std::fill(out.begin() + count, out.end(), 0.f);
    return drawn;
  }

  float gain(const Term& term, const float* residual) const {
    if (!(term.scale > 0)) return 0;
    Samples samples, wanted, ones;
    ones.fill(1);
    double cross = 0, total = 0, squares = 0;
    for (size_t begin = 0; begin < size(); begin += kBlock) {
      if (!draw({Column::kValue, term}, begin, samples)) continue;
      copy_padded(residual + begin, size() - begin, wanted);
      cross += inner(samples, wanted);
      total += inner(samples, ones);
      squares += inner(samples, samples);
    }
    // A term that hardly reaches a sample, or hardly varies, would need a huge amplitude.
    const double norm = squares - total * total / size();
    return norm > std::max(0.25, kLeastVariance * squares)
               ? static_cast<float>(cross * cross / norm)
               : 0;
  }

  // Its edges end up halfway between samples, where rounding cannot move one across.
  float polish_pulse(Term& pulse, const float* residual) const {
    const auto place = [&](double time) {
      return 1. * (std::ranges::lower_bound(times_, time) - times_.begin());
    };
    const auto before = [&](double place) {
      const size_t i = static_cast<size_t>(place);
      return i == 0 ? -0.5 : i == size() ? times_.back() + 0.5 : (times_[i - 1] + times_[i]) / 2;
    };
    const double first = place(pulse.shift);
    Term by_place{pulse.basis, place(pulse.shift + pulse.scale) - first, first};
    const float found = snap_edges(by_place, {residual, size()});
    pulse.shift = before(by_place.shift);
    pulse.scale = before(by_place.shift + by_place.scale) - pulse.shift;
    return found;
  }

  std::vector<double> times_;
};

}  // namespace strokewise
