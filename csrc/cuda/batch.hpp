// Drives the fits of a batch: it owns their memory, and launches each step once for all of them.
#pragma once

#include "cuda/fit_state.hpp"
#include "cuda/image.hpp"
#include "propose/features.hpp"

namespace strokewise::gpu {

class Batch {
 public:
  explicit Batch(SharedStream stream) : stream(std::move(stream)) {}

  // These are the steps of the processor's Batch.
  void add(const Image& target, const FitStart& start) {
    if (!fresh_) throw std::invalid_argument("a batch takes no images once it has started");
    FitState fit{};
    static_cast<FitSetup&>(fit) = start;
    fit.rules = start.background.adapt(start.rules);
    fit.random = Random(start.seed);
    std::vector<Layer> layers;
    for (const Entry& entry : start.entries) {
      layers.push_back({entry});
      fit.frozen_count += entry.frozen;
    }
    fits_.push_back(fit);
    memory_.push_back({target, target, start.grid});
    set_grid(size() - 1, shrunk(start.grid, start.pixels), std::move(layers));
  }

  void clear() { *this = Batch(stream); }
  void resize(double pixels) {
    for (size_t i = 0; i < size(); ++i) {
      const Grid grid = shrunk(memory_[i].full_grid, pixels), &now = fits_[i].grid;
      if (grid.width != now.width || grid.height != now.height) set_grid(i, grid, layers(i));
    }
  }

  void pick_windows(std::span<const size_t> counts, float per_command, int least) {
    for (size_t i = 0; i < size(); ++i) {
      FitState& fit = fits_[i];
      fit.goal = windows_wanted(count(i), counts[i], per_command, least);
      if (fit.goal > 0 && fit.level_count == 0) start_picking(i);
      fit.windows = memory_[i].windows.reserve(stream, fit.goal);
    }
    run(gpu::pick_windows);
    window_count_ = 0;
    for (FitState& fit : fits_) {
      fit.first_window = window_count_;
      window_count_ += fit.window_count;
    }
  }

  // With room for a whole number of runs of `run_windows`. What is past the last window is zero.
  Buffer<float> features(size_t run_windows) {
    run_windows = std::max<size_t>(run_windows, 1);
    const Buffer<float> moments(stream, window_count_ * kMomentPlanes * kWindowSize);
    const size_t runs = (window_count_ + run_windows - 1) / run_windows;
    const Buffer<float> features(stream, runs * run_windows * kFeaturePlanes * kWindowSize);
    features.clear();
    run([&](FitStates fits) { read_features(fits, moments.data(), features.data()); });
    return features;
  }

  void propose(int basis, const Buffer<float>& proposals, int per_window) {
    for (size_t i = 0; i < size(); ++i) {
      FitState& fit = fits_[i];
      const size_t total = fit.candidate_count + static_cast<size_t>(fit.window_count) * per_window;
      fit.candidates = memory_[i].candidates.reserve(stream, total, fit.candidate_count);
    }
    run([&](FitStates fits) { gpu::propose(fits, basis, proposals.data(), per_window); });
  }

  void place(std::span<const size_t> counts, const Polish& polish) {
    for (size_t i = 0; i < size(); ++i) {
      FitState& fit = fits_[i];
      fit.goal = std::min<size_t>(counts[i], fit.layer_count + fit.candidate_count);
      fit.layers = memory_[i].layers.reserve(stream, fit.frozen_count + fit.goal, fit.layer_count);
    }
    run([&](FitStates fits) { gpu::place(fits, polish); });
  }

  void interleave(double from, double to) {
    for (size_t i = 0; i < size(); ++i) {
      std::vector<Layer> sorted = layers(i);
      if (strokewise::interleave(sorted, from, to, fits_[i].random.unit())) set_layers(i, sorted);
    }
    painted_ = false;
  }

  void sweep(const Polish& polish) {
    reserve_for_walk();
    run([&](FitStates fits) { gpu::sweep(fits, polish); });
  }

  void prune(std::span<const size_t> counts) {
    for (size_t i = 0; i < size(); ++i) {
      FitState& fit = fits_[i];
      if (const size_t have = count(i); have > counts[i]) {
        std::vector<Layer> kept = layers(i);
        remove_weakest(kept, have - counts[i]);
        set_layers(i, kept);
      }
      fit.level_count = fit.candidate_count = 0;
    }
    painted_ = false;
  }

  // The goals may differ only in their errors for each command.
  void refit(std::span<const RefitGoal> goals) {
    const RefitGoal& goal = goals.front();
    for (size_t i = 0; i < size(); ++i) fits_[i].error_per_command = goals[i].error_per_command;
    reserve_for_walk();
    run([&](FitStates fits) { refit_over(fits, {goal.colors, goal.alpha, 0}, goal.sparsity); });
  }

  size_t size() const { return fits_.size(); }
  size_t window_count() const { return window_count_; }
  std::vector<Layer> layers(size_t image) {
    std::vector<Layer> layers(fits_.at(image).layer_count);
    memory_[image].layers.read(layers);
    return layers;
  }

  size_t count(size_t image) const {
    return fits_.at(image).layer_count - fits_[image].frozen_count;
  }
  FitResult result(size_t image) {
    const std::vector<Layer> all = layers(image);
    return {{all.begin(), all.end()}, fits_[image].background.paint, fits_[image].rules.blend};
  }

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

  void set_grid(size_t image, const Grid& grid, std::vector<Layer> layers) {
    FitState& fit = fits_[image];
    Memory& memory = memory_[image];
    memory.shown = shrink(memory.full, grid.width, grid.height);
    fit.grid = grid;
    fit.target = memory.shown.pixels();
    fit.canvas = memory.canvas.reserve(stream, memory.shown.area());
    fit.table = memory.table.reserve(stream, memory.shown.area() + grid.height);
    fit.level_count = fit.window_count = 0;
    for (Layer& layer : layers) layer.area = grid.pixels(outline_bounds(layer.command.shape));
    set_layers(image, layers);
    painted_ = false;
  }

  void set_layers(size_t image, std::span<const Layer> layers) {
    fits_[image].layers = memory_[image].layers.reserve(stream, layers.size());
    fits_[image].layer_count = layers.size();
    memory_[image].layers.write(layers);
  }

  void start_picking(size_t image) {
    FitState& fit = fits_[image];
    Memory& memory = memory_[image];
    std::vector<Level> levels{Level::finest(fit.grid)};
    while (!levels.back().is_top()) levels.push_back(levels.back().coarser(fit.grid));
    size_t total = 0;
    for (const Level& level : levels) total += level.size();
    std::vector<float> maps(total, 0.f);  // All the worths, and then all the novelties.
    maps.resize(2 * total, 1.f);
    memory.maps = {stream, maps};
    float* next = memory.maps.data();
    for (Level& level : levels) {
      level.worth = next;
      level.novelty = next + total;
      next += level.size();
    }
    fit.levels = (memory.levels = {stream, levels}).data();
    fit.level_count = levels.size();
    fit.choices = memory.choices.reserve(stream, total);
  }

  void reserve_for_walk() {
    for (size_t i = 0; i < size(); ++i) {
      if (fits_[i].rules.blend == Blend::kAdd) continue;
      std::vector<Layer> placed = layers(i);
      size_t total = 0;
      for (Layer& layer : placed) {
        layer.under = total;
        if (!layer.area.empty())
          total += static_cast<size_t>(layer.area.width()) * layer.area.height();
      }
      set_layers(i, placed);
      fits_[i].under = memory_[i].under.reserve(stream, total);
      fits_[i].remaining = memory_[i].remaining.reserve(stream, memory_[i].shown.area());
    }
  }

  template <class Step>
  void run(Step step) {
    const Buffer<FitState> buffer(stream, fits_);
    const FitStates fits{*stream, buffer.data(), size()};
    if (!painted_) repaint(fits, fresh_);
    painted_ = true;
    fresh_ = false;
    step(fits);
    buffer.read(fits_);
  }

  std::vector<FitState> fits_;
  std::vector<Memory> memory_;
  size_t window_count_ = 0;
  bool painted_ = true, fresh_ = true;
};

}  // namespace strokewise::gpu
