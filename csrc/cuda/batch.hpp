// Drives the fits of a batch: it owns their memory, and launches each step once for all of them.
#pragma once

#include "cuda/fit_state.hpp"
#include "cuda/image.hpp"

namespace strokewise::gpu {

class Batch {
 public:
  explicit Batch(SharedStream stream) : stream(std::move(stream)) {}

  // These are the steps of the processor's Batch.
  void add(const Image& target, const FitStart& start);
  void clear() { *this = Batch(stream); }
  void resize(double pixels);
  void pick_windows(std::span<const size_t> counts, float per_command, int least);
  // With room for a whole number of runs of `run_windows`. What is past the last window is zero.
  Buffer<float> features(size_t run_windows);
  void propose(int basis, const Buffer<float>& proposals, int per_window);
  void place(std::span<const size_t> counts, const Polish& polish);
  void interleave(double from, double to);
  void sweep(const Polish& polish);
  void prune(std::span<const size_t> counts);
  // The goals may differ only in their errors for each command.
  void refit(std::span<const RefitGoal> goals);

  size_t size() const { return fits_.size(); }
  size_t window_count() const { return window_count_; }
  std::vector<Layer> layers(size_t image);
  size_t count(size_t image) const {
    return fits_.at(image).layer_count - fits_[image].frozen_count;
  }
  FitResult result(size_t image);

  SharedStream stream;

 private:
  struct Memory {
    Image full, shown;
    Grid full_grid;
    Buffer<Cell> canvas{}, remaining{}, under{};
    Buffer<Sums> table{};
    Buffer<Layer> layers{};
    Buffer<Candidate> candidates{};
    Buffer<Level> levels{};
    Buffer<float> maps{};
    Buffer<Choice> choices{};
    Buffer<Window> windows{};
  };

  void set_grid(size_t image, const Grid& grid, std::vector<Layer> layers);
  void set_layers(size_t image, std::span<const Layer> layers);
  void start_picking(size_t image);
  void reserve_for_walk();
  template <class Step>
  void run(Step step);

  std::vector<FitState> fits_;
  std::vector<Memory> memory_;
  size_t window_count_ = 0;
  bool painted_ = true, fresh_ = true;
};

}  // namespace strokewise::gpu
