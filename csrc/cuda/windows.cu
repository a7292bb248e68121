// The pyramid of errors, the choice of windows, and what the controller sees of them.
#include "cuda/table.cuh"
#include "propose/features.hpp"

namespace strokewise::gpu {
namespace {

__device__ void measure_error(const ThreadBlock& block, const Table& table, const Level& level) {
  const int side = kPatchCells / 2 << level.number;
  block.for_each({0, 0, level.across, level.down}, [&](int x, int y, int) {
    float error = 0;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const int left = (2 * x + quarter % 2) * side, top = (2 * y + quarter / 2) * side;
      const Rect part = overlap({left, top, left + side, top + side}, table.grid.whole());
      Channels<float> sum{};
      for (int row = part.y0; !part.empty() && row < part.y1; ++row) {
        for (int c = 0; c < kChannels; ++c)
          sum[c] += table.at(part.x1, row).values[c] - table.at(part.x0, row).values[c];
      }
      error += dot(sum, sum);
    }
    level.set_error(x, y, error);
  });
  block.sync();
}

__device__ void start_picking(const ThreadBlock& block, const Fit& fit) {
  float* next = fit.level_maps;
  Level level = Level::finest(fit.grid);
  for (int number = 0; number < fit.level_count; ++number, level = level.coarser(fit.grid)) {
    level.worth = next;
    level.novelty = next + level.size();
    next += 2 * level.size();
    if (block.rank == 0) fit.levels[number] = level;
    block.for_each(static_cast<int>(level.size()), [&](int i) {
      level.worth[i] = 0;
      level.novelty[i] = 1;
    });
  }
  block.sync();
}

struct Pick {
  float per_command;
  int least;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    const int wanted = windows_wanted(fit.count(), fit.goal, per_command, least);
    if (wanted == 0) {
      if (block.rank == 0) fit.progress->window_count = 0;
      return;
    }
    if (!fit.progress->is_picking) start_picking(block, fit);
    const Table table(fit);
    Random random = fit.progress->random;
    int count = 0, picked = 0;
    for (int number = 0; number < fit.level_count; ++number) {
      const Level level = fit.levels[number];
      measure_error(block, table, level);
      const Box near = level.near(fit.core, fit.grid);
      const Level::Places places = level.places(random);
      block.for_each({0, 0, places.columns, places.rows}, [&](int column, int row, int i) {
        const int x = places.x + column * places.stride, y = places.y + row * places.stride;
        fit.choices[count + i] = {near.holds(Point{1.f * x, 1.f * y}) ? level.priority(x, y) : 0,
                                  number, x, y};
      });
      count += places.columns * places.rows;
    }
    block.sync();

    for (Choice last{0, -1, 0, 0}; picked < wanted; ++picked) {
      Best mine;
      block.for_each(count, [&](int i) {
        Choice& choice = fit.choices[i];
        const int apart = std::max(std::abs(choice.x - last.x), std::abs(choice.y - last.y));
        if (choice.level == last.level && apart < kWindowPatches && choice.priority > 0) {
          choice.priority = apart ? fit.levels[last.level].priority(choice.x, choice.y) : 0;
        }
        mine.offer(choice.priority, i);
      });
      const Best best = block.best(mine);
      if (!(best.value > 0)) break;
      last = fit.choices[best.index];
      const Window window = fit.levels[last.level].window(last.x, last.y, random);
      if (block.rank == 0) {
        fit.levels[last.level].mark_seen(last.x, last.y);
        fit.windows[picked] = window;
      }
      block.sync();
    }
    if (block.rank > 0) return;
    // A try that finds nothing must change nothing, since the rest of the batch decides their
    // number.
    if (picked > 0) fit.progress->random = random;
    fit.progress->window_count = picked;
    fit.progress->is_picking = picked > 0;
  }
};

// A block takes one window of the batch.
struct Features {
  const Fit* fits;
  size_t count;
  float* features;

  __device__ void operator()(const ThreadBlock& block) const {
    __shared__ float moments[kMomentPlanes * kWindowSize];
    size_t image = 0;
    for (size_t end = count; end - image > 1;) {
      const size_t middle = (image + end) / 2;
      (fits[middle].first_window <= block.number ? image : end) = middle;
    }
    const Table table(fits[image]);
    const Window window = fits[image].windows[block.number - fits[image].first_window];
    block.for_each(kWindowSize, [&](int cell) {
      const CellRows rows(window, cell / kWindowCells, table.grid);
      const auto column = [&](int i) {
        return std::min(std::max(window.x + i * window.cell, 0), table.grid.width);
      };
      Sums mean;
      for (int y = rows.first; y < rows.end; y += rows.step) {
        Sums row = table.at(column(cell % kWindowCells + 1), y);
        row.add(table.at(column(cell % kWindowCells), y), -1);
        mean.add(row, rows.per_sample);
      }
      for (int k = 0; k < kMomentPlanes; ++k) moments[k * kWindowSize + cell] = mean.values[k];
    });
    // Each thread reads back only the cells that it wrote.
    window_features<float>(moments, features + block.number * kFeaturePlanes * kWindowSize,
                           block.rank, kBlockSize, [&](float share) { return block.sum(share); });
  }
};

}  // namespace

void pick_windows(const Fits& fits, float per_command, int least) {
  if (!fits.all_plain) survey(fits);
  build_table(fits, true);
  launch_step(fits, 1, Pick{per_command, least});
}

void read_features(const Fits& fits, size_t window_count, float* features) {
  launch(fits.stream, window_count, Features{fits.data, fits.count, features});
}

}  // namespace strokewise::gpu
