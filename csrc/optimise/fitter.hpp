// One image's fit, as the steps that the runtime's passes are made of.
#pragma once

#include <queue>

#include "optimise/sweep.hpp"
#include "propose/proposals.hpp"
#include "propose/windows.hpp"

namespace strokewise {

class Fitter {
 public:
  Fitter(Pixels target, FitStart start);

  // From now on, geometry stays on a lattice, and the colours that are solved take whole steps.
  void round_to(float lattice, float color_step);
  // Goes on at the size that has at most so many pixels.
  void resize(double pixels);

  Painting& painting() { return *painting_; }
  FitResult result() const;
  const std::vector<Window>& windows() const { return windows_; }

  // Chooses the windows for the next proposals.
  void pick_windows(int count);
  // In these three, `basis` is any shape of the basis.
  // Scores `per_window` proposals for each window. They are in window units, from -1 to 1.
  void propose(const Shape& basis, const float* proposals, int per_window);
  // Scores `per_window` random proposals for each window, and keeps the `keep` best.
  void propose_random(const Shape& basis, const Sampler& sampler, int per_window, int keep);
  // Paints the best proposals, until there are `count` commands or none of them helps.
  void place(size_t count, const Polish& polish);

  // Paints proposals as they come, with the controller's alphas, until there are `count` commands.
  // It takes every `stride`th window from `first`, and a window's largest alphas first.
  void accept(const Shape& basis, const float* proposals, const float* alphas, int per_window,
              size_t first, size_t stride, size_t count);

  // Spreads the new commands evenly over the orders `from` to `to`, among those of other tiles.
  void interleave(double from, double to);

  void sweep(Polish polish);
  void prune(size_t count);

 private:
  struct Candidate {
    float priority;
    int scored_at;  // The revision of the canvas that it was scored on.
    Shape shape;
    bool operator<(const Candidate& other) const { return priority < other.priority; }
  };

  float tolerated_overshoot() const;
  void note_new_layer();
  template <class Next>
  void score_proposals(int per_window, int keep, Next next);

  const std::vector<uint8_t> target_;
  const int bytes_;
  FitStart start_;
  float lattice_ = 0;
  std::unique_ptr<Palette> palette_;
  std::unique_ptr<Painting> painting_;
  Random random_;
  std::optional<WindowPicker> picker_;
  Sweeper sweeper_;
  std::vector<Window> windows_;
  std::priority_queue<Candidate> candidates_;  // They stay from pass to pass.
  int revision_ = 0;
};

}  // namespace strokewise
