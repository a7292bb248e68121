// One signal's fit, as the steps that the runtime's passes are made of.
#pragma once

#include <span>
#include <vector>

#include "core/pattern_search.hpp"
#include "signals/waves.hpp"

namespace strokewise {

// Every term is held with its mean taken out, so the offset is always the best one.
class SignalFitter {
 public:
  SignalFitter(std::span<const float> signal, uint64_t seed);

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
  void place(std::span<const Term> proposals, size_t count, int rivals, const Polish& polish);
  // Adds a term as it is.
  void add(const Term& term, double amplitude);
  // Solves each amplitude again in turn. With trials, it also polishes each term.
  void sweep(const Polish& polish, const WaveSet& waves);
  // Removes the least useful terms until `count` are left.
  void prune(size_t count);
  // Rounds scales and shifts to readable numbers.
  void tidy();
  // Step 5: solves all the amplitudes at once.
  void refit(double sparsity);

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
  double squared_error() const;

 private:
  template <class Wave>
  float gain(const Wave& wave, const Term& term, bool coarsely);
  float gain(const Term& term);
  float polish_term(Term& term, const Polish& polish);
  void draw(Atom& atom) const;
  void subtract(const Atom& atom, double amplitude);
  void solve_amplitude(Atom& atom);

  int length_;
  double mean_ = 0, least_gain_ = 0;
  std::vector<float> target_, residual_;  // Padded with zeros to whole vectors.
  std::vector<float> coarse_;  // Sums of four samples of the residual. Empty when out of date.
  std::vector<Atom> atoms_;
  Random random_;
};

}  // namespace strokewise
