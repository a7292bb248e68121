#include "cuda/batch.hpp"

#include "propose/features.hpp"

namespace strokewise::gpu {
namespace {

// About how many commands a fit will have.
float final_count(const FitStart& start) { return max(start.spaced_count(), start.entries.size()); }

// It goes by the fit's own size and count alone, so that its result never depends on its batch.
bool is_wide(const FitStart& start) {
  // With more, one block would be slow. But commands that are crowded can seldom be placed at once.
  constexpr float kMostPixels = 70'000, kMostCommands = 400, kLeastPixelsEach = 16,
                  kMostCrowded = 5000;
  const float pixels = area_of(start.grid.whole()), count = final_count(start);
  return pixels > kMostPixels || start.entries.size() > kMostCrowded ||
         (count > kMostCommands && pixels > kLeastPixelsEach * count);
}

// Enough for a block on each of a large GPU's processors.
int finalists_for(const FitStart& start) {
  return static_cast<int>(clamp(final_count(start) / 6, 132, 528));
}

// How many levels a grid has, and the size of all their maps.
std::pair<int, size_t> pyramid_of(const Grid& grid) {
  size_t patches = 0;
  for (Level level = Level::finest(grid);; level = level.coarser(grid)) {
    patches += level.size();
    if (level.is_top()) return {level.number + 1, patches};
  }
}

}  // namespace

void Batch::add(const Images& targets, const FitStart& start) {
  if (has_started_) throw std::invalid_argument("a batch takes no images once it has started");
  Fit fit{};
  fit.grid = shrunk(fit.full_grid = start.grid, start.pixels);
  fit.rules = start.background.adapt(start.rules);
  fit.core = start.core;
  fit.allowed = start.allowed;
  fit.spacing = start.spacing;
  fit.seed = start.seed;
  fit.transparent = start.background.transparent();
  fit.wide = is_wide(start);
  fit.finalist_count = fit.wide ? finalists_for(start) : 0;
  fit.frozen_count = std::ranges::count_if(start.entries, &Entry::frozen);
  fit.settled_count =
      std::ranges::find(start.entries, false, &Entry::frozen) - start.entries.begin();
  const Progress progress{start.background, Random(start.seed),
                          static_cast<int>(start.entries.size())};
  targets_.push_back(targets);
  fits_.insert(fits_.end(), targets.count, fit);
  progress_.insert(progress_.end(), targets.count, progress);
  entries_.insert(entries_.end(), targets.count, start.entries);
}

void Batch::start() {
  if (std::exchange(has_started_, true)) return;
  bring_to_device(stream, targets_);
  device_fits_ = {stream, size()};
  device_progress_ = {stream, progress_};
  size_t image = 0, longest = 0;
  for (const Images& stack : targets_) {
    for (size_t i = 0; i < stack.count; ++i, ++image) {
      fits_[image].full_target = stack[i];
      fits_[image].progress = device_progress_.data() + image;
      longest = std::max(longest, entries_[image].size());
    }
  }
  device_layers_.reserve(stream, size(), longest);
  std::vector<Layer> layers(size() * longest);
  for (size_t i = 0; i < size(); ++i)
    std::ranges::transform(entries_[i], layers.begin() + i * longest,
                           [](const Entry& entry) { return Layer{entry}; });
  entries_.clear();
  write_layers(layers);
  give_planes(true);
}

void Batch::give_planes(bool fresh) {
  planes_ = {};
  planes_ = Arena::carve(stream, [&](Arena& arena) {
    for (Fit& fit : fits_) {
      const size_t pixels = area_of(fit.grid.whole());
      const auto [levels, patches] = pyramid_of(fit.grid);
      fit.target = arena.take<uint8_t>(pixels * fit.full_target.bytes);
      fit.canvas = arena.take<Cell>(pixels);
      fit.remaining = arena.take<Cell>(pixels);
      fit.table = arena.take<Sums>(pixels + fit.grid.height);
      fit.map = arena.take<float>(fit.map_floats());
      fit.levels = arena.take<Level>(fit.level_count = levels);
      fit.level_maps = arena.take<float>(2 * patches);
      fit.choices = arena.take<Choice>(patches);
      fit.finalists = arena.take<Finalist>(fit.finalist_count);
    }
  });
  is_painted_ = false;
  start_grid(launching(), fresh);
}

void Batch::resize(double pixels) {
  start();
  for (Fit& fit : fits_) fit.grid = shrunk(fit.full_grid, pixels);
  give_planes(false);
}

void Batch::set_goals(std::span<const size_t> counts) {
  constexpr size_t kMostCommands = 1 << 24;  // So that counts fit an int.
  start();
  for (size_t i = 0; i < size(); ++i) fits_[i].goal = std::min(counts[i], kMostCommands);
}

void Batch::pick_windows(std::span<const size_t> counts, float per_command, int least) {
  set_goals(counts);
  size_t most = 0;
  for (const Fit& fit : fits_) {
    const size_t wanted = windows_wanted(0, fit.goal, per_command, least);
    most = std::max(most, std::min(wanted, pyramid_of(fit.grid).second));
  }
  windows_.reserve(stream, size(), most);
  gpu::pick_windows(launching(true), per_command, least);
  window_count_ = 0;
  for (size_t i = 0; i < size(); ++i)
    fits_[i].first_window =
        std::exchange(window_count_, window_count_ + progress()[i].window_count);
}

Buffer<float> Batch::features(size_t run_windows) {
  run_windows = std::max<size_t>(run_windows, 1);
  const size_t runs = (window_count_ + run_windows - 1) / run_windows;
  const Buffer<float> features(stream, runs * run_windows * kFeaturePlanes * kWindowSize);
  if (run_windows > 1) features.clear();
  read_features(launching(), window_count_, features.data());
  return features;
}

void Batch::propose(int basis, const Buffer<float>& proposals, int per_window) {
  const auto added = [&](size_t i) {
    return ((i + 1 < size() ? fits_[i + 1].first_window : window_count_) - fits_[i].first_window) *
           per_window;
  };
  size_t most = 0, longest = 0;
  for (size_t i = 0; i < size(); ++i) {
    most = std::max(most, added(i));
    longest = std::max(longest, fits_[i].candidate_count + added(i));
  }
  candidates_.reserve(stream, size(), longest);
  gpu::propose(launching(), most, basis, proposals.data(), per_window);
  for (size_t i = 0; i < size(); ++i) fits_[i].candidate_count += added(i);
}

void Batch::place(std::span<const size_t> counts, const Polish& polish) {
  set_goals(counts);
  size_t longest = 0;
  for (const Fit& fit : fits_) longest = std::max<size_t>(longest, fit.frozen_count + fit.goal);
  device_layers_.reserve(stream, size(), longest);
  gpu::place(launching(true), polish);
}

void Batch::interleave(double from, double to) {
  start();
  for (size_t i = 0; i < size(); ++i) {
    const std::span<const Layer> placed = layers(i);
    std::vector<Layer> sorted(placed.begin(), placed.end());
    strokewise::interleave(sorted, from, to, Random(fits_[i].seed).unit());
    std::ranges::copy(sorted, layers_.begin() + i * device_layers_.room);
  }
  write_layers(layers_);
}

void Batch::give_sweep_memory(const Polish& polish) {
  plan_sweep(launching(), polish);
  const std::vector<Progress>& planned = progress();
  sweep_memory_ = Arena::carve(stream, [&](Arena& arena) {
    for (size_t i = 0; i < size(); ++i) {
      const size_t stored = planned[i].stored, for_wide = fits_[i].wide ? stored : 0;
      fits_[i].under = arena.take<Cell>(stored - for_wide);
      fits_[i].scenes = arena.take<SceneOf<float>>(for_wide);
      fits_[i].scene_maps = arena.take<float>(
          polish.trials > 0 || polish.temperature > 0 ? kMapFloats * for_wide : 0);
    }
  });
}

void Batch::sweep(const Polish& polish) {
  start();
  if (polish.temperature > 0) survey(launching(true));
  give_sweep_memory(polish);
  gpu::sweep(launching(), polish);
  sweep_memory_ = {};
  is_painted_ = false;
}

void Batch::prune(std::span<const size_t> counts) {
  set_goals(counts);
  for (Fit& fit : fits_) fit.candidate_count = 0;
  gpu::prune(launching());
  is_painted_ = false;
}

void Batch::refit(std::span<const RefitGoal> goals) {
  for (size_t i = 0; i < size(); ++i) progress_[i].schedule = {goals[i], entries_.at(i).size()};
  start();
  give_sweep_memory({});
  const auto is_done = [](const Progress& each) { return each.schedule.is_done(); };
  for (;; is_painted_ = false) {
    survey(launching(true), true);
    if (std::ranges::all_of(progress(), is_done)) return;
    goals.front().poll();
    sweep_refit(launching());
  }
}

std::vector<size_t> Batch::counts() {
  std::vector<size_t> counts;
  for (size_t i = 0; i < size(); ++i)
    counts.push_back(progress()[i].layer_count - fits_[i].frozen_count);
  return counts;
}

FitResult Batch::result(size_t image) {
  const Blend blend = fits_.at(image).rules.blend;
  const std::span<const Layer> all = layers(image);
  return {{all.begin(), all.end()}, progress()[image].background.paint, blend};
}

MeasuredDrawings Batch::saved(std::span<const Precision> precisions,
                              std::vector<Images> references) {
  start();
  bring_to_device(stream, references);
  std::vector<Ending> endings;
  for (const Images& stack : references) {
    for (size_t i = 0; i < stack.count && endings.size() < size(); ++i) {
      const Grid& full = fits_[endings.size()].full_grid;
      // A whole drawing's sides are whole.
      const double width = std::round(full.width / full.scale_x),
                   height = std::round(full.height / full.scale_y);
      const Grid grid{stack.width, stack.height, static_cast<float>(stack.width / width),
                      static_cast<float>(stack.height / height)};
      endings.push_back({precisions[endings.size()], grid, stack[i]});
    }
  }
  for (size_t i = 0; i < size() && references.empty(); ++i)
    endings.push_back({precisions[i], {}, {}});
  if (endings.size() != size()) throw std::invalid_argument("each image needs a reference");
  MeasuredDrawings drawings = save(stream, launching(), endings, device_layers_.room);
  if (size() > 0) drawings.blend = fits_[0].rules.blend;
  return drawings;
}

void Batch::write_layers(const std::vector<Layer>& layers) {
  device_layers_.buffer.write(layers);
  is_painted_ = false;
}

const std::vector<Progress>& Batch::progress() {
  if (!std::exchange(knows_progress_, true)) device_progress_.read(progress_);
  return progress_;
}

std::span<const Layer> Batch::layers(size_t image) {
  start();
  if (!std::exchange(knows_layers_, true)) layers_ = device_layers_.buffer.to_vector();
  return std::span(layers_).subspan(image * device_layers_.room, progress()[image].layer_count);
}

Fits Batch::launching(bool painted) {
  Fits fits{*stream, device_fits_.data(), size()};
  const auto raise = [](size_t& most, size_t value) { most = std::max(most, value); };
  for (size_t i = 0; i < size(); ++i) {
    Fit& fit = fits_[i];
    fit.layers = device_layers_[i];
    fit.candidates = candidates_[i];
    fit.windows = windows_[i];
    raise(fits.tiles, tile_count(fit.grid));
    raise(fits.rows, fit.grid.height);
    raise(fits.levels, fit.level_count);
    raise(fits.candidates, fit.candidate_count);
    raise(fits.finalists, fit.finalist_count);
    // Only a sweep uses this, and it has just read the progress.
    raise(fits.wide_layers, fit.wide ? progress_[i].layer_count : 0);
    (fit.wide ? fits.any_wide : fits.any_small) = true;
    fits.all_plain &= fit.is_plain();
  }
  device_fits_.write(fits_);
  knows_progress_ = knows_layers_ = false;
  if (painted && !std::exchange(is_painted_, true)) paint_tiles(fits, Painted::kAll);
  return fits;
}

}  // namespace strokewise::gpu
