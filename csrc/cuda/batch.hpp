// Drives the fits of a batch: it owns their memory, and launches each step once for all of them.
// Nothing here is done for one image alone, so a larger batch makes no more calls to CUDA.
#pragma once

#include "cuda/drawing.hpp"

namespace strokewise::gpu {

class Batch {
 public:
  explicit Batch(SharedStream stream) : stream(std::move(stream)) {}

  // These are the steps of the processor's Batch. Images on the host must last until the first.
  void add(const Images& targets, const FitStart& start);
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
  std::vector<size_t> counts();
  FitResult result(size_t image);
  // The references are stacks, as the targets were. With none, no error is measured. No step may
  // follow.
  MeasuredDrawings saved(std::span<const Precision> precisions, std::vector<Images> references);

  SharedStream stream;

 private:
  void start();
  void give_planes(bool fresh);
  void give_sweep_memory(const Polish& polish);
  void set_goals(std::span<const size_t> counts);
  void write_layers(const std::vector<Layer>& layers);
  // These two read from the GPU, if a step has run since they last did.
  const std::vector<Progress>& progress();
  std::span<const Layer> layers(size_t image);
  // For a launch. With `painted`, the canvases are first brought up to date.
  Fits launching(bool painted = false);

  std::vector<Images> targets_;
  std::vector<std::vector<Entry>> entries_;  // Until it starts.
  std::vector<Fit> fits_;
  std::vector<Progress> progress_;
  std::vector<Layer> layers_;

  Buffer<Fit> device_fits_;
  Buffer<Progress> device_progress_;
  Buffer<std::byte> planes_, sweep_memory_;
  Lists<Layer> device_layers_;
  Lists<Candidate> candidates_;
  Lists<Window> windows_;
  size_t window_count_ = 0;
  bool has_started_ = false, is_painted_ = false, knows_progress_ = true, knows_layers_ = false;
};

}  // namespace strokewise::gpu
