// Where the controller looks: square windows of the residual, at any level of a pyramid.
#pragma once

#include "core/grid.hpp"
#include "core/random.hpp"

namespace strokewise {

constexpr int kWindowCells = 16;  // Bundles are trained for this.

struct Window {
  int x, y;  // Its corner in pixels. It may reach past the image.
  int cell;  // The side of a cell in pixels.
};

// Worth is summed in patches, so that a window is 16 sums and can lie at quarter steps.
constexpr int kPatchCells = 4, kWindowPatches = kWindowCells / kPatchCells;
// A window twice as wide holds more error, but its shapes remove a smaller share of it.
constexpr float kCoarserWorth = 0.65f;
// A window is chosen if its priority is still this share of what it was when it was queued.
constexpr float kStillGood = 0.95f;

SW_HD inline int halved(int size) { return (size + 1) / 2; }

// A window is 4 by 4 patches, and is named by the patch whose top left corner is its middle. A
// patch's error is that of its residual averaged over 2 by 2 cells. Finer detail is for the level
// below, since no shape of this level could remove it.
struct Level {
  int number;
  int across, down;  // Its maps also have a border, so that any window lies within them.
  float scale = 1;   // From the square of a sum of the residual to what a window there is worth.
  // Less is the rounding of sums, a fiftieth of a level, and a window on it would find nothing.
  float least_error = 1e-6f;
  float *worth = nullptr, *novelty = nullptr;

  SW_HD static Level finest(const Grid& grid) {
    return {0, halved(halved(grid.width)), halved(halved(grid.height))};
  }
  SW_HD Level coarser(const Grid& grid) const {
    // A sum has twice the pixels each way, until it spans a thin image.
    const auto growth = [&](int size) { return clamp(1.f * size / (2 << number), 1, 2); };
    const float pixels = growth(grid.width) * growth(grid.height);
    return {number + 1, halved(across), halved(down), scale * kCoarserWorth / pixels,
            least_error * kCoarserWorth * pixels};
  }
  SW_HD bool is_top() const { return std::max(across, down) <= kWindowPatches / 2; }

  SW_HD size_t size() const {
    return static_cast<size_t>(across + 2 * kBorder) * (down + 2 * kBorder);
  }
  SW_HD size_t at(int x, int y) const {
    return static_cast<size_t>(y + kBorder) * (across + 2 * kBorder) + x + kBorder;
  }

  // Once in each pass.
  SW_HD void set_error(int x, int y, float squares) const {
    const float error = scale * squares;
    float& fresh = novelty[at(x, y)];
    fresh += kRecovery * (1 - fresh);
    worth[at(x, y)] = error > least_error ? error * fresh : 0;
  }

  // The windows that one pass considers.
  struct Places {
    int x, y, stride, columns, rows;
  };
  SW_HD Places places(Random& random) const {
    const int stride = std::min(across, down) > kDensePatches ? 2 : 1;
    const int x = 1 + random.below(stride), y = 1 + random.below(stride);
    const auto count = [&](int first, int size) {
      return (std::max(size, 2) - first + stride - 1) / stride;
    };
    return {x, y, stride, count(x, across), count(y, down)};
  }
  // The windows whose middles are in or next to `core`.
  SW_HD Box near(const Box& core, const Grid& grid) const {
    const float x = grid.scale_x / (kPatchCells << number),
                y = grid.scale_y / (kPatchCells << number);
    return {core.x0 * x - 1, core.y0 * y - 1, core.x1 * x + 1, core.y1 * y + 1};
  }

  SW_HD float priority(int x, int y) const {
    float total = 0;
    for (int j = 0; j < kWindowPatches; ++j) {
      const float* row = &worth[at(x - kBorder, y - kBorder + j)];
      total += taper(j) * (taper(0) * (row[0] + row[3]) + (row[1] + row[2]));
    }
    return total;
  }

  SW_HD void mark_seen(int x, int y) const {
    for (int j = 0; j < kWindowPatches; ++j) {
      for (int i = 0; i < kWindowPatches; ++i) {
        const size_t patch = at(x - kBorder + i, y - kBorder + j);
        const float left = 1 - kSeen * taper(i) * taper(j);
        novelty[patch] *= left;
        worth[patch] *= left;
      }
    }
  }

  // Jitter gives the controller a new view each time that it returns to a place.
  SW_HD Window window(int x, int y, Random& random) const {
    const int cell = 1 << number, patch = kPatchCells * cell;
    const auto corner = [&](int middle) {
      return (middle - kBorder) * patch + random.below(patch / 2 + 1) - patch / 4;
    };
    const int left = corner(x), top = corner(y);
    return {left, top, cell};
  }

  // Notes that a shape changed `area` pixels within `rect`, so it is worth another look. Of the
  // rows of patches, this takes those that are `first` past a multiple of `stride`.
  SW_HD void touch(const Rect& rect, float area, int first = 0, int stride = 1) const {
    if (rect.empty()) return;
    const int patch = kPatchCells << number;
    const Rect patches{rect.x0 / patch, rect.y0 / patch, (rect.x1 - 1) / patch + 1,
                       (rect.y1 - 1) / patch + 1};
    const float pixels = static_cast<float>(patches.width() * patches.height()) * patch * patch;
    const float changed = min(kStirring * area / pixels, 1);
    for (int y = patches.y0 + (first + stride - patches.y0 % stride) % stride; y < patches.y1;
         y += stride) {
      float* row = &novelty[at(0, y)];
      for (int x = patches.x0; x < patches.x1; ++x) row[x] += changed * (1 - row[x]);
    }
  }

 private:
  static constexpr int kBorder = 2;  // In patches: half a window, which may hang over the edge.
  // A patch's novelty falls by kSeen when a window looks at it. It comes back by kRecovery in each
  // pass, and by kStirring times the share of it that a new shape covers.
  static constexpr float kSeen = 0.75f, kRecovery = 0.05f, kStirring = 1.5f;
  // On a level with more patches a side, a pass tries every second place, and loses nothing by it.
  static constexpr int kDensePatches = 6;

  // A window finds the shapes in its middle better than those at its sides.
  SW_HD static float taper(int i) { return i == 0 || i == kWindowPatches - 1 ? 0.7f : 1.f; }
};

// `per_command` windows for each command that an image lacks of `count`, and `least` at least.
SW_HD inline int windows_wanted(size_t have, size_t count, float per_command, int least) {
  return have < count ? static_cast<int>(min(max(per_command * (count - have), least), 1 << 22))
                      : 0;
}

}  // namespace strokewise
