// Chooses the windows with the most error.
#pragma once

#include "propose/features.hpp"
#include "propose/window_rules.hpp"
#include "score/table.hpp"

namespace strokewise {

class WindowPicker {
 public:
  WindowPicker(const Grid& grid, const Extent& extent) {
    for (Level level = Level::finest(grid);; level = level.coarser(grid)) {
      level.worth = maps_.emplace_back(level.size(), 0.f).data();
      level.novelty = maps_.emplace_back(level.size(), 1.f).data();
      levels_.push_back(level);
      // A controller's shapes are from about a third of its window to all of it.
      const float side = (kWindowCells << level.number) / max(grid.scale_x, grid.scale_y);
      if (side < extent.least) finest_ = level.number;
      if (level.is_top() || side > 1.5f * extent.most) break;
    }
  }

  // The `count` windows with the most error that has not been looked at yet, or fewer. Their
  // middles are in or next to `core`.
  void pick(const Table<false>& table, const Box& core, int count, Random& random,
            std::vector<Window>& out) {
    measure_error(table);
    choices_.clear();
    for (const Level& level : std::span(levels_).subspan(finest_)) {
      const Box near = level.near(core, table.grid());
      const Level::Places places = level.places(random);
      for (int row = 0, y = places.y; row < places.rows; ++row, y += places.stride) {
        for (int column = 0, x = places.x; column < places.columns; ++column, x += places.stride) {
          if (!near.holds(Point{1.f * x, 1.f * y})) continue;
          const float priority = level.priority(x, y);
          if (priority > 0) choices_.push_back({priority, level.number, x, y});
        }
      }
    }

    out.clear();
    std::make_heap(choices_.begin(), choices_.end());
    while (static_cast<int>(out.size()) < count && !choices_.empty()) {
      std::pop_heap(choices_.begin(), choices_.end());
      Choice& choice = choices_.back();
      const Level& level = levels_[choice.level];
      // Priorities only fall, as neighbours are chosen, so the top one alone needs checking.
      if (const float now = level.priority(choice.x, choice.y);
          now < kStillGood * choice.priority) {
        choice.priority = now;
        std::push_heap(choices_.begin(), choices_.end());
        continue;
      }
      level.mark_seen(choice.x, choice.y);
      out.push_back(level.window(choice.x, choice.y, random));
      choices_.pop_back();
    }
  }

  void touch(const Rect& rect, float area) {
    for (const Level& level : levels_) level.touch(rect, area);
  }

 private:
  struct Choice {
    float priority;
    int level, x, y;
    bool operator<(const Choice& other) const { return priority < other.priority; }
  };

  void measure_error(const Table<false>& table) {
    const Grid& grid = table.grid();
    int width = halved(grid.width), height = halved(grid.height);
    std::vector<MomentVector> next;
    for (Level& level : levels_) {
      const bool finest = &level == &levels_[0];
      const auto pair_sum = [&](int x, int y) -> MomentVector {
        if (x >= width || y >= height) return 0.f;
        if (!finest) return pyramid_[static_cast<size_t>(y) * width + x];
        const int x0 = 2 * x, x1 = std::min(x0 + 2, grid.width);
        const auto upper = table.at(2 * y, x1) - table.at(2 * y, x0);
        if (2 * y + 1 == grid.height) return upper;
        return upper + (table.at(2 * y + 1, x1) - table.at(2 * y + 1, x0));
      };
      next.resize(static_cast<size_t>(level.across) * level.down);
      for (int y = 0; y < level.down; ++y) {
        for (int x = 0; x < level.across; ++x) {
          const auto a = pair_sum(2 * x, 2 * y), b = pair_sum(2 * x + 1, 2 * y);
          const auto c = pair_sum(2 * x, 2 * y + 1), d = pair_sum(2 * x + 1, 2 * y + 1);
          const auto squares = (a * a + b * b) + (c * c + d * d);
          level.set_error(x, y, squares[0] + squares[1] + squares[2]);
          next[static_cast<size_t>(y) * level.across + x] = (a + b) + (c + d);
        }
      }
      std::swap(next, pyramid_);
      width = level.across;
      height = level.down;
    }
  }

  std::vector<Level> levels_;
  int finest_ = 0;                        // That has windows.
  std::vector<std::vector<float>> maps_;  // What the levels point to.
  std::vector<MomentVector> pyramid_;
  std::vector<Choice> choices_;
};

// Writes the planes that window_features() takes.
inline void read_window(const Table<false>& table, const Window& window, float* moments) {
  const Grid& grid = table.grid();
  int columns[kWindowCells + 1];
  float widths[kWindowCells];
  for (int i = 0; i <= kWindowCells; ++i) {
    columns[i] = std::clamp(window.x + i * window.cell, 0, grid.width);
    if (i > 0) widths[i - 1] = static_cast<float>(columns[i] - columns[i - 1]);
  }
  for (int j = 0; j < kWindowCells; ++j) {
    const auto [first, end, step, per_sample] = CellRows(window, j, grid);
    for (int i = 0; i < kWindowCells; i += kLanes) {
      MomentVector sums[kLanes + 1], cells[kLanes];
      for (MomentVector& s : sums) s = 0.f;
      int rows = 0;
      for (int y = first; y < end; y += step, ++rows) {
        for (int k = 0; k <= kLanes; ++k) sums[k] += table.at(y, columns[i + k]);
      }
      for (int k = 0; k < kLanes; ++k) cells[k] = (sums[k + 1] - sums[k]) * per_sample;
      transpose(cells);
      float* out = moments + j * kWindowCells + i;
      for (int k = 0; k < kMomentTerms; ++k) cells[k].store(out + k * kWindowSize);
      (F8::load(widths + i) * (rows * per_sample)).store(out + kMomentTerms * kWindowSize);
    }
  }
}

}  // namespace strokewise
