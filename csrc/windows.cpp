#include "windows.hpp"

namespace strokewise {
namespace {

constexpr int kPatchCells = 4, kWindowPatches = kWindowCells / kPatchCells;
constexpr int kBorder = 2;
// A window twice as wide holds more error, but its shapes remove a smaller share of it.
constexpr float kCoarserWorth = 0.65f;
// A patch's novelty falls by kSeen when a window looks at it. It comes back by kRecovery in each
// pass, and by kStirring times the share of it that a new shape covers.
constexpr float kSeen = 0.75f, kRecovery = 0.05f, kStirring = 1.5f;
// On a level with more patches a side, a pass tries every second place, and loses nothing by it.
constexpr int kDensePatches = 6;

// A window finds the shapes in its middle better than those at its sides.
float taper(int i) { return i == 0 || i == kWindowPatches - 1 ? 0.7f : 1.f; }

int halved(int size) { return (size + 1) / 2; }

}  // namespace

size_t WindowPicker::Level::at(int x, int y) const {
  return static_cast<size_t>(y + kBorder) * (across + 2 * kBorder) + x + kBorder;
}

WindowPicker::WindowPicker(const Grid& grid) {
  int across = halved(halved(grid.width)), down = halved(halved(grid.height));
  for (;; across = halved(across), down = halved(down)) {
    const size_t size = static_cast<size_t>(across + 2 * kBorder) * (down + 2 * kBorder);
    levels_.push_back({across, down, std::vector(size, 0.f), std::vector(size, 1.f), {}});
    if (std::max(across, down) <= kWindowPatches / 2) break;
  }
}

// A patch's error is that of its residual averaged over 2 by 2 cells. Finer detail is for the
// level below, since no shape of this level could remove it.
void WindowPicker::measure_error(const Table<false>& table) {
  const Grid& grid = table.grid();
  int width = halved(grid.width), height = halved(grid.height);
  float scale = 1;
  std::vector<F8> next;
  for (Level& level : levels_) {
    const bool finest = &level == &levels_[0];
    const auto pair_sum = [&](int x, int y) -> F8 {
      if (x >= width || y >= height) return 0.f;
      if (!finest) return pyramid_[static_cast<size_t>(y) * width + x];
      const int x0 = 2 * x, x1 = std::min(x0 + 2, grid.width);
      const F8 upper = table.at(2 * y, x1) - table.at(2 * y, x0);
      if (2 * y + 1 == grid.height) return upper;
      return upper + (table.at(2 * y + 1, x1) - table.at(2 * y + 1, x0));
    };
    next.resize(static_cast<size_t>(level.across) * level.down);
    for (int y = 0; y < level.down; ++y) {
      for (int x = 0; x < level.across; ++x) {
        const F8 a = pair_sum(2 * x, 2 * y), b = pair_sum(2 * x + 1, 2 * y);
        const F8 c = pair_sum(2 * x, 2 * y + 1), d = pair_sum(2 * x + 1, 2 * y + 1);
        const F8 squares = (a * a + b * b) + (c * c + d * d);
        level.error[level.at(x, y)] = scale * (squares[0] + squares[1] + squares[2]);
        next[static_cast<size_t>(y) * level.across + x] = (a + b) + (c + d);
      }
    }
    std::swap(next, pyramid_);
    width = level.across;
    height = level.down;
    scale *= kCoarserWorth / 4;
  }
}

// Of the window whose middle is the top left corner of patch (x, y).
float WindowPicker::priority(const Choice& choice) const {
  const Level& level = levels_[choice.level];
  float total = 0;
  for (int j = 0; j < kWindowPatches; ++j) {
    const float* row = &level.worth[level.at(choice.x - kBorder, choice.y - kBorder + j)];
    total += taper(j) * (taper(0) * (row[0] + row[3]) + (row[1] + row[2]));
  }
  return total;
}

void WindowPicker::pick(const Table<false>& table, const Box& core, int count, Random& random,
                        std::vector<Window>& out) {
  measure_error(table);
  choices_.clear();
  for (int l = 0; l < static_cast<int>(levels_.size()); ++l) {
    Level& level = levels_[l];
    level.worth.resize(level.error.size());
    for (size_t i = 0; i < level.error.size(); ++i) {
      level.novelty[i] += kRecovery * (1 - level.novelty[i]);
      level.worth[i] = level.error[i] * level.novelty[i];
    }
    const float across = table.grid().scale_x / (kPatchCells << l),
                down = table.grid().scale_y / (kPatchCells << l);
    const Box near{core.x0 * across - 1, core.y0 * down - 1, core.x1 * across + 1,
                   core.y1 * down + 1};
    const int stride = std::min(level.across, level.down) > kDensePatches ? 2 : 1;
    const int first_x = 1 + random.below(stride), first_y = 1 + random.below(stride);
    for (int y = first_y; y < std::max(level.down, 2); y += stride) {
      for (int x = first_x; x < std::max(level.across, 2); x += stride) {
        if (x < near.x0 || y < near.y0 || x > near.x1 || y > near.y1) continue;
        Choice choice{0, l, x, y};
        choice.priority = priority(choice);
        if (choice.priority > 0) choices_.push_back(choice);
      }
    }
  }

  out.clear();
  std::make_heap(choices_.begin(), choices_.end());
  while (static_cast<int>(out.size()) < count && !choices_.empty()) {
    std::pop_heap(choices_.begin(), choices_.end());
    Choice& choice = choices_.back();
    // Priorities only fall, as neighbours are chosen, so the top one alone needs checking.
    if (const float now = priority(choice); now < 0.95f * choice.priority) {
      choice.priority = now;
      std::push_heap(choices_.begin(), choices_.end());
      continue;
    }
    Level& level = levels_[choice.level];
    for (int j = 0; j < kWindowPatches; ++j) {
      for (int i = 0; i < kWindowPatches; ++i) {
        const size_t at = level.at(choice.x - kBorder + i, choice.y - kBorder + j);
        const float left = 1 - kSeen * taper(i) * taper(j);
        level.novelty[at] *= left;
        level.worth[at] *= left;
      }
    }
    // Jitter gives the controller a new view each time that it returns to a place.
    const int cell = 1 << choice.level, patch = kPatchCells * cell;
    const auto corner = [&](int middle) {
      return (middle - kBorder) * patch + random.below(patch / 2 + 1) - patch / 4;
    };
    const int x = corner(choice.x), y = corner(choice.y);
    out.push_back({x, y, cell});
    choices_.pop_back();
  }
}

void WindowPicker::touch(const Rect& rect, float area) {
  if (rect.empty()) return;
  int patch = kPatchCells;
  for (Level& level : levels_) {
    const Rect patches{rect.x0 / patch, rect.y0 / patch, (rect.x1 - 1) / patch + 1,
                       (rect.y1 - 1) / patch + 1};
    const float pixels = static_cast<float>(patches.width() * patches.height()) * patch * patch;
    const float changed = min(kStirring * area / pixels, 1);
    for (int y = patches.y0; y < patches.y1; ++y) {
      float* row = &level.novelty[level.at(0, y)];
      for (int x = patches.x0; x < patches.x1; ++x) row[x] += changed * (1 - row[x]);
    }
    patch *= 2;
  }
}

}  // namespace strokewise
