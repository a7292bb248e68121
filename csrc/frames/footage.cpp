#include "frames/footage.hpp"

#include <utility>

#include "core/simd_memory.hpp"

namespace strokewise::frames {
namespace {

// These were tuned on clips that were made of the training images.
// A cell stays live for so many frames, in which its commands settle.
constexpr int kLiveFrames = 20;
// A change of a cell's mean that is no noise: in levels, and in usual misfits on top of that.
constexpr float kLeastChange = 2.5f, kNoiseChange = 2.5f;
// Between these changes from one frame to the next, a pixel goes from still to moving.
constexpr float kStill = 3, kMoving = 7;
// A still pixel is expected to take this share of its own change, or a slow fade would lag.
constexpr float kFollowed = 0.6f;
constexpr float kQuietWorth = 3;  // How much more a change counts where no cell is live.

void aim_row(int bytes, const uint8_t* __restrict now, const uint8_t* __restrict then,
             const uint8_t* __restrict shown, const float* __restrict live, int width,
             float steadiness, uint8_t* __restrict out) {
  const float per_weight = 1 / (1 + kQuietWorth * steadiness);
  for (int x = 0; x < width; x += Wide::kSize) {
    const Wide columns = min(Wide::iota() + x, width - 1), is_live = Wide::load(live + x);
    Wide levels[4], earlier[4], drawn[4], weights[4] = {255.f, 255.f, 255.f, 255.f}, change = 0.f;
    gather_bytes<1>(now, 0.f, 0, columns * bytes, levels);
    gather_bytes<1>(then, 0.f, 0, columns * bytes, earlier);
    gather_bytes<4>(shown, 0.f, 0, columns, drawn);
    if (bytes > kWeightByte) gather_bytes<1>(now + kWeightByte, 0.f, 0, columns * bytes, weights);
    if (bytes <= kAlphaByte) levels[kAlphaByte] = earlier[kAlphaByte] = 255.f;
    for (int c = 0; c <= kAlphaByte; ++c)
      change = max(max(levels[c] - earlier[c], earlier[c] - levels[c]), change);
    const Wide stillness = clamp((kMoving - change) * (1 / (kMoving - kStill)), 0.f, 1.f);
    const Wide pull = steadiness * (kQuietWorth + is_live * (stillness - kQuietWorth));
    const Wide share = pull / (1.f + pull), opacity = drawn[kAlphaByte] * (1.f / 255);
    for (int c = 0; c <= kAlphaByte; ++c) {
      const Wide held = (c < kChannels ? drawn[c] * opacity : drawn[c]) +
                        kFollowed * is_live * (levels[c] - earlier[c]);
      levels[c] += share * (held - levels[c]);
    }
    float colors[Wide::kSize];
    pack_bytes(levels).store(colors);
    const Wide weight = weights[0] * (1.f + pull) * per_weight + 0.99f;
    for (int lane = 0; lane < std::min(Wide::kSize, width - x); ++lane, out += kMostBytes) {
      memcpy(out, colors + lane, sizeof *colors);
      out[kWeightByte] = static_cast<uint8_t>(weight[lane]);
    }
  }
}

}  // namespace

Footage::Footage(Pixels first, int width, int height)
    : width(width),
      height(height),
      bytes(first.bytes),
      across_((width + kCell - 1) / kCell),
      down_((height + kCell - 1) / kCell),
      latest_(static_cast<size_t>(width) * height * bytes + kSlack),
      previous_(latest_),
      pyramid_(pyramid_of(first, width, height)),
      cells_(across_ * down_),
      live_(cells_.size()) {
  std::copy_n(first.data, latest_.size() - kSlack, latest_.begin());
  const std::vector<float> means = cell_means();
  for (size_t i = 0; i < cells_.size(); ++i) {
    std::copy_n(&means[i * kKinds], kKinds, cells_[i].settled);
    cells_[i].quiet = kLiveFrames;
  }
}

void Footage::advance(Pixels frame) {
  std::swap(latest_, previous_);
  std::copy_n(frame.data, latest_.size() - kSlack, latest_.begin());
  const std::vector<Plane> before = std::exchange(pyramid_, pyramid_of(frame, width, height));
  motion_ = Motion(before, pyramid_);
  find_live_cells();
}

// A cell at the edge is divided by a whole one's area, since the mean of fewer pixels is noisier.
std::vector<float> Footage::cell_means() const {
  std::vector<float> means(cells_.size() * kKinds);
  const size_t row_bytes = static_cast<size_t>(width) * bytes;
  std::vector<uint16_t> columns(row_bytes);
  for (int row = 0; row < down_; ++row) {
    std::ranges::fill(columns, 0);
    for (int y = row * kCell; y < std::min((row + 1) * kCell, height); ++y) {
      const uint8_t* __restrict from = &latest_[y * row_bytes];
      uint16_t* __restrict to = columns.data();
      for (size_t i = 0; i < row_bytes; ++i) to[i] += from[i];
    }
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < std::min(bytes, kKinds); ++c)
        means[(row * across_ + x / kCell) * kKinds + c] +=
            columns[x * bytes + c] * (1.f / (kCell * kCell));
    }
  }
  return means;
}

// Against what it was when it last changed, so that a slow change is seen in the end.
void Footage::find_live_cells() {
  const std::vector<float> means = cell_means();
  const float noise = kLeastChange + kNoiseChange * motion_.usual_misfit;
  std::ranges::fill(live_, 0);
  for (int i = 0; i < std::ssize(cells_); ++i) {
    Cell& cell = cells_[i];
    const float* mean = &means[i * kKinds];
    float change = 0;
    for (int c = 0; c < kKinds; ++c) change = max(std::abs(mean[c] - cell.settled[c]), change);
    if (change > noise) std::copy_n(mean, kKinds, cell.settled);
    cell.quiet = change > noise ? 0 : std::min(cell.quiet + 1, kLiveFrames);
    if (cell.quiet == kLiveFrames) continue;
    const int column = i % across_, row = i / across_;
    for (int y = std::max(row - 1, 0); y < std::min(row + 2, down_); ++y) {
      for (int x = std::max(column - 1, 0); x < std::min(column + 2, across_); ++x)
        live_[y * across_ + x] = 1;
    }
  }
}

float Footage::live_share(const Box& box) const {
  const Rect cells = Grid{across_, down_, 1.f / kCell, 1.f / kCell}.pixels(box);
  int live = 0;
  for (int y = cells.y0; y < cells.y1; ++y) {
    for (int x = cells.x0; x < cells.x1; ++x) live += live_[y * across_ + x];
  }
  return live ? 1.f * live / (cells.width() * cells.height()) : 0;
}

void Footage::aim(const uint8_t* shown, float steadiness, uint8_t* out) const {
  std::vector<float> live(width + Wide::kSize);
  for (size_t y = 0; y < static_cast<size_t>(height); ++y) {
    for (int x = 0; x < width && y % kCell == 0; ++x)
      live[x] = live_[y / kCell * across_ + x / kCell];
    const size_t at = y * width;
    aim_row(bytes, &latest_[at * bytes], &previous_[at * bytes], shown + at * kKinds, live.data(),
            width, steadiness, out + at * kMostBytes);
  }
}

}  // namespace strokewise::frames
