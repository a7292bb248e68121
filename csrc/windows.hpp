// Chooses where the controller looks: square windows of the residual, at any level of a pyramid.
#pragma once

#include "random.hpp"
#include "table.hpp"

namespace strokewise {

constexpr int kWindowCells = 16;

struct Window {
  int x, y;  // Its corner in pixels. It may reach past the image.
  int cell;  // The side of a cell in pixels.
};

class WindowPicker {
 public:
  explicit WindowPicker(const Grid& grid);

  // The `count` windows with the most error that has not been looked at yet, or fewer. Their
  // middles are in or next to `core`.
  void pick(const Table<false>& table, const Box& core, int count, Random& random,
            std::vector<Window>& out);
  // Notes that a shape changed `area` pixels within `rect`, so it is worth another look.
  void touch(const Rect& rect, float area);

 private:
  // A window is 4 by 4 patches. Patch maps have a border, so that any window lies within them.
  struct Level {
    int across, down;  // Without the border.
    std::vector<float> error, novelty, worth;
    size_t at(int x, int y) const;
  };
  struct Choice {
    float priority;
    int level, x, y;
    bool operator<(const Choice& other) const { return priority < other.priority; }
  };

  void measure_error(const Table<false>& table);
  float priority(const Choice& choice) const;

  std::vector<Level> levels_;
  std::vector<F8> pyramid_;
  std::vector<Choice> choices_;
};

}  // namespace strokewise
