// The bases of the function task. Each has a value at u = (t - shift) / scale, for a double or a
// vector. A periodic one is given u from 0 to 1. The others are zero outside kFrom to kTo.
// One that has a slope, B'(u), is moved by least squares where samples have times.
// One that has kSmoothScale changes little over four samples, where its scale is at least that.
#pragma once

#include <numbers>
#include <span>
#include <vector>

#include "core/pattern_search.hpp"
#include "core/simd.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

// A term that varies less than this is nearly an offset, and would need a huge amplitude.
constexpr double kLeastVariance = 0.01;

// A user's basis: its values at even steps of u from 0 to 1, with that at 1 repeated.
struct Samples {
  std::vector<float> values;
  bool periodic;
};

struct Term {
  int basis;
  double scale, shift;
  const Samples* samples = nullptr;
};

inline double sine_of_turns(double u) { return std::sin(2 * std::numbers::pi * u); }
inline F8 sine_of_turns(const F8& u) {
  // A least-squares polynomial for sin(2 pi x) on -1/2 to 1/2, good to 1e-6.
  const F8 x = 0.5f - u, s = x * x, s2 = s * s;
  return x * ((6.28318279f - 41.3414193f * s) +
              s2 * ((81.5961361f - 76.5796602f * s) + s2 * (41.2036209f - 12.2686635f * s)));
}

inline double bell(double u) { return std::exp(-u * u); }
inline F8 bell(const F8& u) {
  // exp(-s) is 1 / exp(s / 8)^8, and a short series gives that small power.
  const F8 s = min(u * u, 40.f) * 0.125f, s2 = s * s;
  F8 power = (1.f + s) + s2 * ((1.f / 2 + s * (1.f / 6)) +
                               s2 * ((1.f / 24 + s * (1.f / 120)) + s2 * (1.f / 650)));
  for (int i = 0; i < 3; ++i) power = power * power;
  return 1.f / power;
}

struct Periodic {
  static constexpr bool kPeriodic = true;
  static constexpr int kMoves = 2;

  // Move 0 slides it. Move 1 stretches it about the middle of the signal, so that its ends slide.
  static void move(Term& term, int move, double amount, int length) {
    const double slide = 0.25 * amount * std::min<double>(term.scale, length),
                 middle = 0.5 * length;
    if (move == 0) {
      term.shift += slide;
    } else {
      const double stretch = 1 + 1.5 * slide / middle;
      term.scale *= stretch;
      term.shift = middle + (term.shift - middle) * stretch;
    }
  }
};

struct Sine : Periodic {
  static constexpr char kName[] = "sine";
  static constexpr double kSmoothScale = 24;
  static auto at(auto u) { return sine_of_turns(u); }
  static F8 slope(const F8& u) { return 2 * kPi * sine_of_turns(u - 0.75f + below(u, 0.75f)); }
};

struct Square : Periodic {
  static constexpr char kName[] = "square";
  static auto at(auto u) { return 2.f * below(u, 0.5f) - 1.f; }
};

struct Sawtooth : Periodic {
  static constexpr char kName[] = "sawtooth";
  static auto at(auto u) { return 2.f * u - 1.f; }
};

struct Bump {
  static constexpr char kName[] = "bump";
  static constexpr double kSmoothScale = 10;
  static constexpr bool kPeriodic = false;
  static constexpr int kMoves = 2;
  static constexpr double kFrom = -3.8, kTo = 3.8;  // Past here it is under 1e-6.
  static auto at(auto u) { return bell(u); }
  static F8 slope(const F8& u) { return -2.f * u * bell(u); }
  static void move(Term& term, int move, double amount, int) {
    (move == 0 ? term.shift : term.scale) += amount * term.scale;
  }
};

struct Pulse {
  static constexpr char kName[] = "pulse";
  static constexpr bool kPeriodic = false;
  static constexpr double kFrom = 0, kTo = 1;
  static auto at(auto u) { return below(u, 1.f) - below(u, 0.f); }
};

struct Ramp {
  static constexpr char kName[] = "ramp";
  static constexpr bool kPeriodic = false;
  static constexpr int kMoves = 1;  // Its scale does nothing that its amplitude does not.
  static constexpr double kFrom = 0, kTo = INFINITY;
  static double at(double u) { return std::max(u, 0.0); }
  static F8 at(const F8& u) { return max(u, 0.f); }
  static F8 slope(const F8& u) { return below(0.f, u); }
  static void move(Term& term, int, double amount, int length) { term.shift += amount * length; }
};

template <bool kIsPeriodic>
struct Sampled {
  static constexpr bool kPeriodic = kIsPeriodic;
  static constexpr int kMoves = 2;
  static constexpr double kFrom = 0, kTo = 1;
  const float* values;
  int steps;

  template <class Real>
  Real at(Real u) const {
    if constexpr (std::is_same_v<Real, F8>) {
      float lanes[kLanes];
      for (int i = 0; i < kLanes; ++i) lanes[i] = at(u[i]);
      return F8::load(lanes);
    } else {
      if (!(u >= 0 && (kPeriodic ? u <= 1 : u < 1))) return 0;
      const int i = static_cast<int>(u * steps);
      return values[i] + (u * steps - i) * (values[i + 1] - values[i]);
    }
  }

  static void move(Term& term, int move, double amount, int length) {
    if (kPeriodic) return Periodic::move(term, move, amount, length);
    term.shift += (move == 0 ? 0.4 : -0.5) * amount * term.scale;
    if (move == 1) term.scale *= 1 + amount;
  }
};

using Waves = BasisList<Sine, Square, Sawtooth, Bump, Pulse, Ramp>;

template <class Action>
void visit_wave(const Term& term, Action&& action) {
  if (!term.samples) return Waves::visit(term.basis, action);
  const float* values = term.samples->values.data();
  const int steps = static_cast<int>(term.samples->values.size()) - 2;
  if (term.samples->periodic) return action(Sampled<true>{values, steps});
  action(Sampled<false>{values, steps});
}

// The bases of a fit. Users' have the numbers after the built-in ones.
struct WaveSet {
  std::vector<Samples> own;
  // For each number, the others that a term of it may turn into.
  std::vector<std::vector<int>> alternatives;

  Term term(int basis, double scale, double shift) const {
    return {basis, scale, shift, basis < Waves::kCount ? nullptr : &own[basis - Waves::kCount]};
  }
};

// Calls `offer` with the terms of other bases that have most in common with this one.
template <class Offer>
void for_each_lookalike(const Term& term, const WaveSet& waves, Offer offer) {
  enum { kSawtooth = 2, kBump, kPulse };
  constexpr double kBumpsWide = 2;  // The width of the pulse that is most like a bump of scale 1.
  const auto [basis, scale, shift, samples] = term;
  for (const int other : waves.alternatives[basis]) {
    if (other == kPulse) {
      offer({kPulse, kBumpsWide * scale, shift - kBumpsWide * scale / 2});
    } else if (other == kBump) {
      offer({kBump, scale / kBumpsWide, shift + scale / 2});
    } else {
      offer(waves.term(other, scale, shift));
      if (other == kSawtooth) offer({other, scale, shift + scale / 2});
    }
  }
}

// Polishes a term whose gain is `best`, and returns its new gain.
template <class Wave, class Score>
float climb(Term& term, float best, int length, const Polish& polish, Random& random, Score score) {
  pattern_search<Wave::kMoves>(polish, random, [&](int move, float amount) {
    Term moved = term;
    Wave::move(moved, move, amount, length);
    const float found = score(moved);
    if (!(found > best)) return false;
    best = found;
    term = moved;
    return true;
  });
  return best;
}

// The argument of Wave::at for sample t, exactly as the function format defines it.
template <class Wave>
double argument(const Term& term, double t) {
  const double u = (t - term.shift) / term.scale;
  return Wave::kPeriodic ? u - std::floor(u) : u;
}

// Adds a term to the sums at those times, exactly as the function format defines it.
inline void add_term(const Term& term, double amplitude, std::span<const double> times,
                     double* sums) {
  visit_wave(term, [&]<class Wave>(Wave wave) {
    for (const double t : times) *sums++ += amplitude * wave.at(argument<Wave>(term, t));
  });
}

}  // namespace strokewise
