#include "signals/fitter.hpp"

#include <algorithm>
#include <queue>

#include "core/least_squares.hpp"
#include "signals/pulse_edges.hpp"

namespace strokewise {
namespace {

// Float sums and phases stay precise over this many samples.
constexpr int kRun = 512;
// In samples. A shorter period is an alias of a longer one, and a narrower term is one sample.
constexpr double kShortestPeriod = 2, kNarrowest = 0.3;

// A lookalike is polished if it starts with this share of the term's gain.
constexpr float kPromising = 0.85f;

double inner(const std::vector<float>& a, const std::vector<float>& b) {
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

void add_scaled(std::vector<float>& to, const std::vector<float>& from, float factor) {
  float* out = to.data();
  const float* in = from.data();
  for (size_t t = 0, end = to.size(); t < end; t += kLanes) {
    (F8::load(out + t) + factor * F8::load(in + t)).store(out + t);
  }
}

double remove_mean(std::vector<float>& samples, int length) {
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

double rounded(double value, double per_unit) { return std::round(value * per_unit) / per_unit; }

struct TermSystem {
  using Value = double;
  static constexpr double kRidge = 1e-6, kTolerance = 1e-7;  // It sums floats, and may be exact.

  TermSystem(const std::vector<SignalFitter::Atom>& atoms, const std::vector<float>& target)
      : atoms(atoms), energy(inner(target, target)), total(target.size()) {
    for (const auto& atom : atoms) {
      correlations.push_back(inner(atom.samples, target));
      norms.push_back(atom.norm);
    }
  }
  void apply(const std::vector<double>& x, std::vector<double>& out) const {
    std::ranges::fill(total, 0.f);
    for (size_t k = 0; k < x.size(); ++k) add_scaled(total, atoms[k].samples, x[k]);
    for (size_t k = 0; k < x.size(); ++k) out[k] = inner(atoms[k].samples, total);
  }
  double project(size_t, double value) const { return value; }

  const std::vector<SignalFitter::Atom>& atoms;
  double energy;
  std::vector<double> correlations, norms;
  mutable std::vector<float> total;
};

}  // namespace

SignalFitter::SignalFitter(std::span<const float> signal, uint64_t seed)
    : length_(signal.size()), target_(signal.begin(), signal.end()), random_(seed) {
  target_.resize((signal.size() + 2 * kLanes - 1) / (2 * kLanes) * (2 * kLanes));
  mean_ = remove_mean(target_, length_);
  residual_ = target_;
  least_gain_ = 1e-11 * inner(target_, target_);  // Less is rounding.
}

// The squared error that a term would remove from the residual, with its best amplitude.
template <class Wave>
float SignalFitter::gain(const Wave& wave, const Term& term, bool coarsely) {
  const bool sensible = term.scale >= (Wave::kPeriodic ? kShortestPeriod : kNarrowest) &&
                        term.scale < 16. * length_ && std::abs(term.shift) < 32. * length_;
  if (!sensible) return 0;
  if (!coarsely) return gain_on(wave, term, residual_.data(), length_);
  if (coarse_.empty()) {
    coarse_.resize(residual_.size() / 4 + kLanes);
    const float* fine = residual_.data();
    float* coarse = coarse_.data();
    for (size_t i = 0; i < residual_.size() / 4; ++i) {
      coarse[i] = (fine[4 * i] + fine[4 * i + 1]) + (fine[4 * i + 2] + fine[4 * i + 3]);
    }
  }
  const Term shrunk{term.basis, term.scale / 4, (term.shift - 1.5) / 4};
  return gain_on(wave, shrunk, coarse_.data(), (length_ + 3) / 4) / 4;
}

float SignalFitter::gain(const Term& term) {
  float out = 0;
  visit_wave(
      term, [&]<class Wave>(Wave wave) { out = gain(wave, term, is_smooth<Wave>(term, length_)); });
  return out;
}

float SignalFitter::polish_term(Term& term, const Polish& polish) {
  float best = 0;
  visit_wave(term, [&]<class Wave>([[maybe_unused]] Wave wave) {
    if constexpr (std::is_same_v<Wave, Pulse>) {
      best = gain(wave, term, false);
      if (best > 0) best = snap_edges(term, residual());
    } else {
      const bool coarsely = is_smooth<Wave>(term, length_);
      const auto score = [&](const Term& moved) { return gain(wave, moved, coarsely); };
      best = climb<Wave>(term, score(term), length_, polish, random_, score);
    }
  });
  return best;
}

// Unlike gain(), this finds each argument in doubles, so edges fall where the format puts them.
void SignalFitter::draw(Atom& atom) const {
  atom.samples.assign(target_.size(), 0.f);
  visit_wave(atom.term, [&]<class Wave>([[maybe_unused]] Wave wave) {
    const Term term = atom.term;
    const auto [first, end] = support<Wave>(term, length_);
    float* samples = atom.samples.data();
    for (int t = first; t < end; ++t) samples[t] = static_cast<float>(argument<Wave>(term, t));
    for (int t = first; t < end; t += kLanes) {
      (wave.at(F8::load(samples + t)) * below(F8::iota(), end - t)).store(samples + t);
    }
  });
  atom.mean = remove_mean(atom.samples, length_);
  atom.norm = inner(atom.samples, atom.samples);
  if (!(atom.norm > 1e-4)) atom.norm = 0;
}

void SignalFitter::subtract(const Atom& atom, double amplitude) {
  add_scaled(residual_, atom.samples, static_cast<float>(-amplitude));
  coarse_.clear();
}

void SignalFitter::solve_amplitude(Atom& atom) {
  if (atom.norm == 0) return;
  const double change = inner(atom.samples, residual_) / atom.norm;
  atom.amplitude += change;
  subtract(atom, change);
}

void SignalFitter::add(const Term& term, double amplitude) {
  Atom& atom = atoms_.emplace_back(Atom{term, amplitude, 0, 0, {}});
  draw(atom);
  subtract(atom, amplitude);
}

void SignalFitter::place(std::span<const Term> proposals, size_t count, int rivals,
                         const Polish& polish) {
  struct Candidate {
    float gain;
    size_t scored_at;  // How many terms there were.
    Term term;
    bool operator<(const Candidate& other) const { return gain < other.gain; }
  };
  if (atoms_.size() >= count) return;
  std::vector<Candidate> scored, finalists;
  scored.reserve(proposals.size());
  for (const Term& term : proposals) scored.push_back({gain(term), atoms_.size(), term});
  std::priority_queue<Candidate> heap({}, std::move(scored));

  while (atoms_.size() < count) {
    finalists.clear();
    while (static_cast<int>(finalists.size()) < rivals && !heap.empty() &&
           heap.top().gain > least_gain_) {
      Candidate top = heap.top();
      heap.pop();
      if (top.scored_at != atoms_.size()) {
        heap.push({gain(top.term), atoms_.size(), top.term});
        continue;
      }
      if (polish.trials > 0) top.gain = polish_term(top.term, polish);
      finalists.push_back(top);
    }
    if (finalists.empty()) return;
    std::iter_swap(finalists.begin(), std::max_element(finalists.begin(), finalists.end()));
    add(finalists[0].term, 0);
    solve_amplitude(atoms_.back());
    for (size_t i = 1; i < finalists.size(); ++i) heap.push(finalists[i]);
  }
}

void SignalFitter::sweep(const Polish& polish, const WaveSet& waves) {
  for (Atom& atom : atoms_) {
    if (polish.trials > 0) {
      subtract(atom, -atom.amplitude);
      atom.amplitude = 0;
      float best = polish_term(atom.term, polish);
      // Now that later terms have cleared the residual, another basis may fit here better.
      for_each_lookalike(Term{atom.term}, waves, [&](Term other) {
        if (!(gain(other) > kPromising * best)) return;
        if (const float found = polish_term(other, polish); found > best) {
          best = found;
          atom.term = other;
        }
      });
      draw(atom);
    }
    solve_amplitude(atom);
  }
}

void SignalFitter::prune(size_t count) {
  while (atoms_.size() > count) {
    const auto weakest = std::ranges::min_element(
        atoms_, {}, [](const Atom& a) { return a.amplitude * a.amplitude * a.norm; });
    subtract(*weakest, -weakest->amplitude);
    atoms_.erase(weakest);
  }
}

void SignalFitter::tidy() {
  for (Atom& atom : atoms_) {
    Term& term = atom.term;
    subtract(atom, -atom.amplitude);
    visit_wave(term, [&]<class Wave>([[maybe_unused]] Wave wave) {
      if (std::is_same_v<Wave, Pulse>) {  // It covers the same samples.
        const auto [begin, end] = covered(term, length_);
        term = {term.basis, 1. * (end - begin), 1. * begin};
        return;
      }
      // A period's rounding adds up over its cycles, so more of them keep more digits.
      const double cycles = Wave::kPeriodic ? std::floor(term.shift / term.scale) : 0;
      double per_unit = 1e4;
      while (Wave::kPeriodic && per_unit < 1e3 * length_ / term.scale) per_unit *= 10;
      term.shift = rounded(term.shift - cycles * term.scale, 1e3);
      term.scale = rounded(term.scale, per_unit);
    });
    draw(atom);
    subtract(atom, atom.amplitude);
  }
}

void SignalFitter::refit(double sparsity) {
  std::vector<double> amplitudes;
  for (const Atom& atom : atoms_) amplitudes.push_back(atom.amplitude);
  const TermSystem system(atoms_, target_);
  const std::vector<bool> kept = LeastSquares(system, amplitudes).solve(sparsity);
  residual_ = target_;
  coarse_.clear();
  std::vector<Atom> all = std::move(atoms_);
  atoms_.clear();
  for (size_t k = 0; k < all.size(); ++k) {
    if (!kept[k]) continue;
    all[k].amplitude = amplitudes[k];
    subtract(atoms_.emplace_back(std::move(all[k])), amplitudes[k]);
  }
}

double SignalFitter::squared_error() const { return inner(residual_, residual_); }

}  // namespace strokewise
