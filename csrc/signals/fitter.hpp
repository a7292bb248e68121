// One signal's fit, as the steps that the runtime's passes are made of.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "core/least_squares.hpp"
#include "core/pattern_search.hpp"
#include "signals/pulse_edges.hpp"
#include "signals/sums.hpp"

namespace strokewise {

// Every term is held with its mean taken out, so the offset is always the best one.
class SignalFitter {
 public:
  SignalFitter(std::span<const float> signal, uint64_t seed)
      : length_(signal.size()), target_(signal.begin(), signal.end()), random_(seed) {
    target_.resize((signal.size() + 2 * kLanes - 1) / (2 * kLanes) * (2 * kLanes));
    mean_ = remove_mean(target_, length_);
    residual_ = target_;
    least_gain_ = 1e-11 * inner(target_, target_);  // Less is rounding.
  }

  std::span<const float> residual() const {
    return {residual_.data(), static_cast<size_t>(length_)};
  }

  // Writes the residual with its middle at the start, and zeros between its ends, for an FFT.
  void centred_residual(std::span<float> out) const {
    const auto middle = residual().begin() + length_ / 2;
    const auto gap = std::copy(middle, residual().end(), out.begin());
    std::copy(residual().begin(), middle, std::fill_n(gap, out.size() - length_, 0.f));
  }

  // Adds the best proposals until there are `count` terms. Before it chooses each, it polishes the
  // `rivals` best.
  void place(std::span<const Term> proposals, size_t count, int rivals, const Polish& polish) {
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

  // Adds a term as it is.
  void add(const Term& term, double amplitude) {
    Atom& atom = atoms_.emplace_back(Atom{term, amplitude, 0, 0, {}});
    draw(atom);
    subtract(atom, amplitude);
  }

  // Solves each amplitude again in turn. With trials, it also polishes each term.
  void sweep(const Polish& polish, const WaveSet& waves) {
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

  // Removes the least useful terms until `count` are left.
  void prune(size_t count) {
    while (atoms_.size() > count) {
      const auto weakest = std::ranges::min_element(
          atoms_, {}, [](const Atom& a) { return a.amplitude * a.amplitude * a.norm; });
      subtract(*weakest, -weakest->amplitude);
      atoms_.erase(weakest);
    }
  }

  // Rounds scales and shifts to readable numbers.
  void tidy() {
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

  // Step 5: solves all the amplitudes at once.
  void refit(double sparsity) {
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

  struct Atom {
    Term term;
    double amplitude = 0, mean = 0, norm = 0;
    std::vector<float> samples;
  };
  const std::vector<Atom>& atoms() const { return atoms_; }
  double offset() const {
    double offset = mean_;
    for (const Atom& atom : atoms_) offset -= atom.amplitude * atom.mean;
    return offset;
  }
  double squared_error() const { return inner(residual_, residual_); }

 private:
  // In samples. A shorter period is an alias of a longer one, and a narrower term is one sample.
  static constexpr double kShortestPeriod = 2, kNarrowest = 0.3;
  // A lookalike is polished if it starts with this share of the term's gain.
  static constexpr float kPromising = 0.85f;

  static double rounded(double value, double per_unit) {
    return std::round(value * per_unit) / per_unit;
  }

  struct TermSystem {
    using Value = double;
    static constexpr double kRidge = 1e-6, kTolerance = 1e-7;  // It sums floats, and may be exact.

    TermSystem(const std::vector<Atom>& atoms, const std::vector<float>& target)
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

    const std::vector<Atom>& atoms;
    double energy;
    std::vector<double> correlations, norms;
    mutable std::vector<float> total;
  };

  // The squared error that a term would remove from the residual, with its best amplitude.
  template <class Wave>
  float gain(const Wave& wave, const Term& term, bool coarsely) {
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

  float gain(const Term& term) {
    float out = 0;
    visit_wave(term, [&]<class Wave>(Wave wave) {
      out = gain(wave, term, is_smooth<Wave>(term, length_));
    });
    return out;
  }

  float polish_term(Term& term, const Polish& polish) {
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
  void draw(Atom& atom) const {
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

  void subtract(const Atom& atom, double amplitude) {
    add_scaled(residual_, atom.samples, static_cast<float>(-amplitude));
    coarse_.clear();
  }

  void solve_amplitude(Atom& atom) {
    if (atom.norm == 0) return;
    const double change = inner(atom.samples, residual_) / atom.norm;
    atom.amplitude += change;
    subtract(atom, change);
  }

  int length_;
  double mean_ = 0, least_gain_ = 0;
  std::vector<float> target_, residual_;  // Padded with zeros to whole vectors.
  std::vector<float> coarse_;  // Sums of four samples of the residual. Empty when out of date.
  std::vector<Atom> atoms_;
  Random random_;
};

}  // namespace strokewise
