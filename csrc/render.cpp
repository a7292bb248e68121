#include "render.hpp"

#include "rasterizer.hpp"

namespace strokewise {
namespace {

// A band of a 2,000-pixel image stays in the second-level cache.
constexpr int kBandRows = 16;

// `opacity` is null for an opaque image. Otherwise the colours are premultiplied by it.
uint8_t* write_row(const Block* colors, const F8* opacity, int width, uint8_t* out) {
  const int channels = opacity ? kChannels + 1 : kChannels;
  for (int block = 0; block * kLanes < width; ++block) {
    int32_t levels[kChannels + 1][kLanes];
    for (int c = 0; c < channels; ++c) {
      F8 value = c < kChannels ? colors[block][c] + kHalf : opacity[block];
      if (opacity && c < kChannels) value = value / max(opacity[block], 1e-6f);
      store_index(0.f, 0, clamp(value, 0.f, 1.f) * 255.f + 0.5f, levels[c]);
    }
    for (int lane = 0; lane < std::min(kLanes, width - block * kLanes); ++lane) {
      for (int c = 0; c < kChannels; ++c) *out++ = static_cast<uint8_t>(levels[c][lane]);
      if (opacity) *out++ = static_cast<uint8_t>(levels[kChannels][lane]);
    }
  }
  return out;
}

}  // namespace

void render(std::span<const Command> commands, const std::optional<Paint>& background, Blend blend,
            const Grid& grid, int part, int part_count, uint8_t* out) {
  struct Entry {
    const Command* command;
    int end_row;
  };
  std::vector<std::vector<Entry>> starting((grid.height + kBandRows - 1) / kBandRows);
  for (const Command& command : commands) {
    const Rect area = grid.pixels(bounds(command.shape));
    if (!area.empty()) starting[area.y0 / kBandRows].push_back({&command, area.y1});
  }

  const int across = grid.blocks_across();
  const size_t band_blocks = static_cast<size_t>(across) * std::min(kBandRows, grid.height);
  Block ground;
  for (int c = 0; c < kChannels; ++c) ground[c] = background ? background->color[c] : -kHalf;
  std::vector<Block> colors;
  std::vector<F8> opacity;
  std::vector<Entry> active;
  Rasterizer rasterizer;
  Coverage coverage;
  for (int band = 0; band < static_cast<int>(starting.size()); ++band) {
    const int top = band * kBandRows, bottom = std::min(top + kBandRows, grid.height);
    std::erase_if(active, [&](const Entry& entry) { return entry.end_row <= top; });
    const auto added = active.insert(active.end(), starting[band].begin(), starting[band].end());
    std::inplace_merge(active.begin(), added, active.end(),
                       [](const Entry& a, const Entry& b) { return a.command < b.command; });
    if (band % part_count != part) continue;

    colors.assign(band_blocks, ground);
    if (!background) opacity.assign(band_blocks, 0.f);
    for (const Entry& entry : active) {
      const Paint paint = entry.command->paint;
      rasterizer.cover(entry.command->shape, grid, top, bottom, coverage);
      paint_coverage(colors.data(), across, coverage, paint, blend);
      if (background) continue;
      coverage.for_each_block(across, [&](size_t i, size_t at) {
        opacity[at] += coverage.values[i] * paint.alpha * (1.f - opacity[at]);
      });
    }
    uint8_t* to = out + static_cast<size_t>(top) * grid.width * (kChannels + !background);
    for (size_t at = 0; at < static_cast<size_t>(across) * (bottom - top); at += across) {
      to = write_row(&colors[at], background ? nullptr : &opacity[at], grid.width, to);
    }
  }
}

}  // namespace strokewise
