// Chooses the windows with the most error.
#pragma once

#include "propose/window_rules.hpp"
#include "score/table.hpp"

namespace strokewise {

class WindowPicker {
 public:
  explicit WindowPicker(const Grid& grid);

  // The `count` windows with the most error that has not been looked at yet, or fewer. Their
  // middles are in or next to `core`.
  void pick(const Table<false>& table, const Box& core, int count, Random& random,
            std::vector<Window>& out);
  void touch(const Rect& rect, float area) {
    for (const Level& level : levels_) level.touch(rect, area);
  }

 private:
  struct Choice {
    float priority;
    int level, x, y;
    bool operator<(const Choice& other) const { return priority < other.priority; }
  };

  void measure_error(const Table<false>& table);

  std::vector<Level> levels_;
  std::vector<std::vector<float>> maps_;  // What the levels point to.
  std::vector<MomentVector> pyramid_;
  std::vector<Choice> choices_;
};

// Writes the planes that window_features() takes.
void read_window(const Table<false>& table, const Window& window, float* moments);

}  // namespace strokewise
