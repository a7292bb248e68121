#include "render.hpp"

#include "bands.hpp"
#include "rasterizer.hpp"

namespace strokewise {
namespace {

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
  const int across = grid.blocks_across();
  const size_t band_blocks = static_cast<size_t>(across) * std::min(kBandRows, grid.height);
  Block ground;
  for (int c = 0; c < kChannels; ++c) ground[c] = background ? background->color[c] : -kHalf;
  std::vector<Block> colors;
  std::vector<F8> opacity;
  Rasterizer rasterizer;
  Coverage coverage;
  for_each_band(commands, grid, [&](int top, int bottom, std::span<const uint32_t> present) {
    if (top / kBandRows % part_count != part) return;
    colors.assign(band_blocks, ground);
    if (!background) opacity.assign(band_blocks, 0.f);
    for (const uint32_t k : present) {
      const Paint paint = commands[k].paint;
      rasterizer.cover(commands[k].shape, grid, top, bottom, coverage);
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
  });
}

}  // namespace strokewise
