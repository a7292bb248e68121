#include "cuda/batch.hpp"

#include "propose/features.hpp"

namespace strokewise::gpu {

template <class Step>
void Batch::run(Step step) {
  const Buffer<Sheet> buffer(stream, sheets_);
  const Sheets sheets{*stream, buffer.data(), size()};
  if (!painted_) repaint(sheets, fresh_);
  painted_ = true;
  fresh_ = false;
  step(sheets);
  buffer.read(sheets_);
}

void Batch::add(const Image& target, const Grid& grid, const Ground& ground, uint64_t seed,
                float spacing, double pixels, const Surroundings& surroundings) {
  if (!fresh_) throw std::invalid_argument("a batch takes no images once it has started");
  Sheet sheet{};
  sheet.rules = ground.adapt(rules);
  sheet.ground = ground;
  sheet.core = surroundings.core;
  sheet.allowed = surroundings.allowed;
  sheet.spacing = spacing;
  sheet.random = Random(seed);
  std::vector<Layer> layers;
  for (const Entry& entry : surroundings.entries) {
    layers.push_back({entry});
    sheet.frozen_count += entry.frozen;
  }
  sheets_.push_back(sheet);
  memory_.push_back({target, target, grid});
  set_grid(size() - 1, shrunk(grid, pixels), std::move(layers));
}

void Batch::set_grid(size_t image, const Grid& grid, std::vector<Layer> layers) {
  Sheet& sheet = sheets_[image];
  Memory& memory = memory_[image];
  memory.shown = shrink(memory.full, grid.width, grid.height);
  sheet.grid = grid;
  sheet.target = memory.shown.pixels();
  sheet.canvas = memory.canvas.reserve(stream, memory.shown.area());
  sheet.table = memory.table.reserve(stream, memory.shown.area() + grid.height);
  sheet.level_count = sheet.window_count = 0;
  for (Layer& layer : layers) layer.area = reach(grid, outline_bounds(layer.command.shape));
  set_layers(image, layers);
  painted_ = false;
}

std::vector<Layer> Batch::layers(size_t image) {
  std::vector<Layer> layers(sheets_.at(image).layer_count);
  memory_[image].layers.read(layers);
  return layers;
}

void Batch::set_layers(size_t image, std::span<const Layer> layers) {
  sheets_[image].layers = memory_[image].layers.reserve(stream, layers.size());
  sheets_[image].layer_count = layers.size();
  memory_[image].layers.write(layers);
}

void Batch::resize(double pixels) {
  for (size_t i = 0; i < size(); ++i) {
    const Grid grid = shrunk(memory_[i].full_grid, pixels), &now = sheets_[i].grid;
    if (grid.width != now.width || grid.height != now.height) set_grid(i, grid, layers(i));
  }
}

void Batch::start_picking(size_t image) {
  Sheet& sheet = sheets_[image];
  Memory& memory = memory_[image];
  std::vector<Level> levels{Level::finest(sheet.grid)};
  while (!levels.back().is_top()) levels.push_back(levels.back().coarser());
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
  sheet.levels = (memory.levels = {stream, levels}).data();
  sheet.level_count = levels.size();
  sheet.choices = memory.choices.reserve(stream, total);
}

void Batch::pick_windows(std::span<const size_t> counts, float per_command, int least) {
  for (size_t i = 0; i < size(); ++i) {
    Sheet& sheet = sheets_[i];
    sheet.goal =
        windows_wanted(sheet.layer_count - sheet.frozen_count, counts[i], per_command, least);
    if (sheet.goal > 0 && sheet.level_count == 0) start_picking(i);
    sheet.windows = memory_[i].windows.reserve(stream, sheet.goal);
  }
  run(gpu::pick_windows);
  window_count_ = 0;
  for (Sheet& sheet : sheets_) {
    sheet.first_window = window_count_;
    window_count_ += sheet.window_count;
  }
}

Buffer<float> Batch::features(size_t run_windows) {
  const Buffer<float> moments(stream, window_count_ * kMomentPlanes * kWindowSize);
  const size_t runs = (window_count_ + run_windows - 1) / run_windows;
  const Buffer<float> features(stream, runs * run_windows * kFeaturePlanes * kWindowSize);
  features.clear();
  run([&](Sheets sheets) { read_features(sheets, moments.data(), features.data()); });
  return features;
}

void Batch::propose(int basis, const Buffer<float>& proposals, int per_window) {
  for (size_t i = 0; i < size(); ++i) {
    Sheet& sheet = sheets_[i];
    const size_t total =
        sheet.candidate_count + static_cast<size_t>(sheet.window_count) * per_window;
    sheet.candidates = memory_[i].candidates.reserve(stream, total, sheet.candidate_count);
  }
  run([&](Sheets sheets) { gpu::propose(sheets, basis, proposals.data(), per_window); });
}

void Batch::place(std::span<const size_t> counts, const Polish& polish) {
  for (size_t i = 0; i < size(); ++i) {
    Sheet& sheet = sheets_[i];
    sheet.goal = std::min<size_t>(counts[i], sheet.layer_count + sheet.candidate_count);
    sheet.layers =
        memory_[i].layers.reserve(stream, sheet.frozen_count + sheet.goal, sheet.layer_count);
  }
  run([&](Sheets sheets) { gpu::place(sheets, polish); });
}

void Batch::interleave(double from, double to) {
  for (size_t i = 0; i < size(); ++i) {
    std::vector<Layer> sorted = layers(i);
    if (strokewise::interleave(sorted, from, to, sheets_[i].random.unit())) set_layers(i, sorted);
  }
  painted_ = false;
}

void Batch::make_room_to_descend() {
  for (size_t i = 0; i < size() && rules.blend == Blend::kOver; ++i) {
    std::vector<Layer> placed = layers(i);
    size_t total = 0;
    for (Layer& layer : placed) {
      layer.under = total;
      if (!layer.area.empty())
        total += static_cast<size_t>(layer.area.width()) * layer.area.height();
    }
    set_layers(i, placed);
    sheets_[i].under = memory_[i].under.reserve(stream, total);
    sheets_[i].remaining = memory_[i].remaining.reserve(stream, memory_[i].shown.area());
  }
}

void Batch::sweep(const Polish& polish) {
  make_room_to_descend();
  run([&](Sheets sheets) { gpu::sweep(sheets, polish); });
}

void Batch::prune(std::span<const size_t> counts) {
  for (size_t i = 0; i < size(); ++i) {
    Sheet& sheet = sheets_[i];
    if (const size_t have = sheet.layer_count - sheet.frozen_count; have > counts[i]) {
      std::vector<Layer> kept = layers(i);
      remove_weakest(kept, have - counts[i]);
      set_layers(i, kept);
    }
    sheet.level_count = sheet.candidate_count = 0;
  }
  painted_ = false;
}

void Batch::refit(const RefitGoal& goal, std::span<const double> errors_per_command) {
  for (size_t i = 0; i < size(); ++i) sheets_[i].error_per_command = errors_per_command[i];
  make_room_to_descend();
  run([&](Sheets sheets) { refit_over(sheets, {goal.colors, goal.alpha, 0}, goal.sparsity); });
}

}  // namespace strokewise::gpu
