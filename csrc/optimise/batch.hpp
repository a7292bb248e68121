// The fits of several images. Each call takes one of Fitter's steps for all of them, so that one
// run of a controller serves them all. Counts have a value for each image.
#pragma once

#include <deque>

#include "optimise/fitter.hpp"
#include "propose/features.hpp"
#include "shapes/saved.hpp"

namespace strokewise {

class Batch {
 public:
  Batch() = default;
  Batch(Batch&&) = default;

  void add(Pixels target, FitStart start) { fitters.emplace_back(target, std::move(start)); }
  void clear() { fitters.clear(); }
  size_t size() const { return fitters.size(); }
  std::vector<size_t> counts() const {
    std::vector<size_t> counts;
    for (const Fitter& fitter : fitters) counts.push_back(fitter.count());
    return counts;
  }
  FitResult result(size_t image) const { return fitters.at(image).result(); }
  // For fits of built-in bases, with no frozen commands.
  SavedDrawings saved(std::span<const Precision> precisions) const {
    SavedDrawings out;
    for (size_t i = 0; i < size(); ++i) {
      const FitResult fit = result(i);
      for (const Entry& entry : fit.entries)
        out.commands.push_back(SavedCommand::of(entry.command, fit.blend, precisions[i]));
      out.blend = fit.blend;
      out.counts.push_back(fit.entries.size());
      out.backgrounds.push_back(saved_background(fit.background));
    }
    return out;
  }

  void resize(double pixels) {
    for (Fitter& fitter : fitters) fitter.resize(pixels);
  }
  void round_to(float lattice, float color_step) {
    for (Fitter& fitter : fitters) fitter.round_to(lattice, color_step);
  }
  void interleave(double from, double to) {
    for (Fitter& fitter : fitters) fitter.interleave(from, to);
  }
  void sweep(const Polish& polish) {
    for (Fitter& fitter : fitters) fitter.sweep(polish);
  }
  void place(std::span<const size_t> counts, const Polish& polish) {
    for (size_t i = 0; i < size(); ++i) fitters[i].place(counts[i], polish);
  }
  void prune(std::span<const size_t> counts) {
    for (size_t i = 0; i < size(); ++i) fitters[i].prune(counts[i]);
  }

  void pick_windows(std::span<const size_t> counts, float per_command, int least) {
    for (size_t i = 0; i < size(); ++i)
      fitters[i].pick_windows(windows_wanted(fitters[i].count(), counts[i], per_command, least));
  }
  size_t window_count() const {
    size_t total = 0;
    for (const Fitter& fitter : fitters) total += fitter.windows().size();
    return total;
  }
  // Writes kFeaturePlanes for each window.
  void features(float* out) {
    for (Fitter& fitter : fitters) {
      for (const Window& window : fitter.windows()) {
        float moments[kMomentPlanes * kWindowSize];
        read_window(fitter.painting().view(), window, moments);
        window_features<F8>(moments, out, 0, kLanes, [](const F8& sums) { return sum(sums); });
        out += kFeaturePlanes * kWindowSize;
      }
    }
  }
  // The trainer's view: kMomentPlanes of each window, or with `wide` of twice as much around it.
  void moments(bool wide, float* out) {
    for (Fitter& fitter : fitters) {
      for (const Window& w : fitter.windows()) {
        const int half = kWindowCells / 2 * w.cell;
        read_window(fitter.painting().view(), wide ? Window{w.x - half, w.y - half, 2 * w.cell} : w,
                    out);
        out += kMomentPlanes * kWindowSize;
      }
    }
  }

  void propose(const Shape& basis, const float* proposals, int per_window) {
    for (Fitter& fitter : fitters) {
      fitter.propose(basis, proposals, per_window);
      proposals += fitter.windows().size() * per_window * proposal_width(basis);
    }
  }
  void propose_random(const Shape& basis, const Sampler& sampler, int per_window, int keep) {
    for (Fitter& fitter : fitters) fitter.propose_random(basis, sampler, per_window, keep);
  }
  void accept(const Shape& basis, const float* proposals, const float* alphas, int per_window,
              size_t first, size_t stride, size_t count) {
    for (Fitter& fitter : fitters) {
      fitter.accept(basis, proposals, alphas, per_window, first, stride, count);
      proposals += fitter.windows().size() * per_window * proposal_width(basis);
      alphas += fitter.windows().size() * per_window;
    }
  }

  std::deque<Fitter> fitters;
};

}  // namespace strokewise
