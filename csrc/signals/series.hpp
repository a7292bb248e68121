// Terms at uneven times: the sums that a joint least-squares fit of them is made of.
#pragma once

#include <array>
#include <span>

#include "core/pattern_search.hpp"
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
  void combine(std::span<const Column> columns, const double* weights, float* out) const;
  // The inner product of each pair of columns. No column is held whole.
  void products(std::span<const Column> columns, std::span<const std::array<int, 2>> pairs,
                const float* residual, double* out) const;
  // Moves a term to where it removes most of a residual that has no mean. Returns that much.
  float polish(Term& term, const float* residual, const Polish& polish, Random& random) const;

 private:
  // Float sums stay precise over a block, and the blocks of all columns stay in the cache.
  static constexpr int kBlock = 256;
  using Samples = std::array<float, kBlock>;

  // False, with nothing written, where it is zero all through the block.
  bool draw(const Column& column, size_t begin, Samples& out) const;
  float gain(const Term& term, const float* residual) const;
  float polish_pulse(Term& pulse, const float* residual) const;

  std::vector<double> times_;
};

}  // namespace strokewise
