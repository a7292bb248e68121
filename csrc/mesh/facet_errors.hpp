// The squared error that a triangle of one colour leaves, from each row's prefix sums.
#pragma once

#include <vector>

#include "core/grid.hpp"
#include "core/scene.hpp"
#include "core/simd.hpp"

namespace strokewise {

class FacetErrors {
 public:
  FacetErrors(Pixels pixels, int width, int height) : width_(width), height_(height) {
    sums_.reserve(static_cast<size_t>(width + 2) * height);
    for (size_t at = 0; at < static_cast<size_t>(width) * height; ++at) {
      if (at % width == 0) sums_.push_back(0.f);
      const uint8_t* byte = pixels.at(at);
      const float weight = pixels.bytes > kAlphaByte + 1 ? byte[kAlphaByte + 1] / 255.f : 1;
      float terms[kLanes] = {};
      for (int c = 0; c < std::min(pixels.bytes, kAlphaByte + 1); ++c) {
        terms[c] = byte[c] / 255.f - kHalf;
        terms[kSquares] += terms[c] * terms[c];
      }
      terms[kWeight] = 1;
      sums_.push_back(sums_.back() + F8::load(terms) * weight);
      if ((at + 1) % width == 0) sums_.push_back(sums_.back());
    }
  }

  // A row counts where its middle is inside, so that triangles which share an edge share the rows.
  float of(Point a, Point b, Point c) const {
    F8 total = 0.f;
    add_edge(a, b, total), add_edge(b, c, total), add_edge(c, a, total);
    float explained = 0;
    for (int k = 0; k <= kAlphaByte; ++k) explained += total[k] * total[k];
    return max(total[kSquares] - explained / max(total[kWeight], 1e-3f), 0);
  }

 private:
  static constexpr int kSquares = 4, kWeight = 5;

  void add_edge(Point from, Point to, F8& total) const {
    const float sign = to.y > from.y ? 1 : -1;
    if (sign < 0) std::swap(from, to);
    const float slope = (to.x - from.x) / (to.y - from.y + 1e-12f);
    F8 sums = 0.f;
    for (int y = static_cast<int>(from.y + 0.5f),
             end = std::min(static_cast<int>(to.y + 0.5f), height_);
         y < end; ++y) {
      const float x = clamp(from.x + (y + 0.5f - from.y) * slope, 0, width_);
      const F8* left = &sums_[static_cast<size_t>(y) * (width_ + 2) + static_cast<int>(x)];
      sums += left[0] + (left[1] - left[0]) * (x - static_cast<int>(x));
    }
    total += sums * sign;
  }

  int width_, height_;
  std::vector<F8> sums_;
};

}  // namespace strokewise
