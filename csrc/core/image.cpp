#include "core/image.hpp"

namespace strokewise {
namespace {

float measure_soft_share(Pixels pixels, const Grid& grid) {
  // Antialiasing changes alpha faster from pixel to pixel, and leaves fewer smooth ones by chance.
  constexpr int kSmoothStep = 24;
  constexpr float kLeastShare = 0.03f;  // Fewer are what antialiasing leaves by chance.
  size_t shown = 0, soft = 0;
  const auto alpha_at = [&](int x, int y) -> int {
    const size_t row = std::clamp(y, 0, grid.height - 1);
    return pixels.at(row * grid.width + std::clamp(x, 0, grid.width - 1))[kAlphaByte];
  };
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      const int alpha = alpha_at(x, y);
      const auto continues = [&](int across, int down) {
        const int other = alpha_at(x + across, y + down);
        return other > 0 && other < 255 && std::abs(other - alpha) <= kSmoothStep;
      };
      shown += alpha > 0;
      soft += continues(0, 0) && continues(-1, 0) && continues(1, 0) && continues(0, -1) &&
              continues(0, 1);
    }
  }
  return soft > kLeastShare * shown ? static_cast<float>(soft) / shown : 0;
}

// The errors of this many pixels fit in 32 bits.
constexpr size_t kErrorRun = 2048;

// Against RGB. Most pictures are opaque, and then it is a plain sum of squares.
uint32_t run_error(const uint8_t* rgba, const uint8_t* rgb, size_t count) {
  uint32_t total = 0;
  uint8_t opaque = 255;
  for (size_t i = 0; i < count; ++i) {
    for (int c = 0; c < kChannels; ++c) {
      const int16_t difference = rgba[4 * i + c] - rgb[kChannels * i + c];
      total += static_cast<uint16_t>(difference * difference);
    }
    opaque &= rgba[4 * i + kAlphaByte];
  }
  if (opaque == 255) return 2 * total;
  total = 0;
  for (size_t i = 0; i < count; ++i)
    total += pixel_error(rgba + 4 * i, rgb + kChannels * i, kChannels);
  return total;
}

}  // namespace

TargetBlocks::TargetBlocks(Pixels pixels, const Grid& grid, bool transparent) {
  if (transparent && pixels.bytes > kAlphaByte) soft_share = measure_soft_share(pixels, grid);
  colors.resize(block_count(grid));
  if (transparent) transmittance.resize(colors.size());
  if (pixels.bytes > kChannels) importance.resize(colors.size());

  // A strip is copied, so that a word can be read at any of its lanes.
  const int row_bytes = grid.width * pixels.bytes;
  std::vector<uint8_t> rows(kStripRows * static_cast<size_t>(row_bytes) + 2 * Wide::kSize);
  for (int strip = 0; strip < strips_for(grid.height); ++strip) {
    const size_t top = strip * kStripRows, count = std::min<size_t>(kStripRows, grid.height - top);
    std::copy_n(pixels.at(top * grid.width), count * row_bytes, rows.data());
    const uint8_t* first = rows.data();
    for_each_block(grid, strip, [&](size_t at, const Wide& inside) {
      Wide levels[4], weights[4];
      const auto read = [&](int byte, Wide(&to)[4]) {
        gather_bytes<1>(first + byte, rows_of(0), row_bytes, columns_of(0) * pixels.bytes, to);
      };
      read(0, levels);
      if (pixels.bytes > kWeightByte) read(kWeightByte, weights);
      first += kBlockColumns * pixels.bytes;
      const TargetPixelOf<Wide> pixel(
          pixels.bytes, [&](int byte) { return byte == kWeightByte ? weights[0] : levels[byte]; });
      for (int c = 0; c < kChannels; ++c) colors[at][c] = pixel.color[c] * inside;
      if (transparent) transmittance[at] = pixel.transmittance * inside;
      if (pixels.bytes > kChannels) importance[at] = pixel.importance * inside;
    });
  }
}

void shrink(Pixels pixels, int width, int height, uint8_t* out, int out_width, int out_height) {
  struct Tap {
    size_t source;
    float share;
  };
  std::vector<Tap> taps;
  std::vector<size_t> ends;
  for (int x = 0; x < out_width; ++x) {
    for_each_overlap(x, width, out_width, [&](size_t source, float share) {
      taps.push_back({source * pixels.bytes, share});
    });
    ends.push_back(taps.size());
  }

  const size_t row_size = static_cast<size_t>(width) * pixels.bytes;
  std::vector<float> row(row_size + kLanes);  // A pixel is read as the start of a whole vector.
  std::vector<uint8_t> levels(static_cast<size_t>(out_width) * pixels.bytes +
                              kLanes);  // And written so.
  for (int y = 0; y < out_height; ++y) {
    std::fill(row.begin(), row.end(), 0.f);
    for_each_overlap(y, height, out_height, [&](size_t source, float share) {
      const uint8_t* __restrict from = pixels.data + source * row_size;
      float* __restrict to = row.data();
      for (size_t i = 0; i < row_size; ++i) to[i] += share * from[i];
    });
    size_t tap = 0;
    uint8_t* next = levels.data();
    for (const size_t end : ends) {
      F8 pixel = 0.5f;
      for (; tap < end; ++tap) pixel += taps[tap].share * F8::load(&row[taps[tap].source]);
      store_bytes(min(pixel, 255.f), next);
      next += pixels.bytes;
    }
    out = std::copy(levels.data(), next, out);
  }
}

uint64_t squared_error(const uint8_t* rgba, Pixels target, size_t count, bool weighted) {
  uint64_t total = 0;
  if (target.bytes == kChannels) {  // Apart, so that it is vectorised.
    for (size_t first = 0; first < count; first += kErrorRun) {
      total += run_error(rgba + 4 * first, target.at(first), std::min(kErrorRun, count - first));
    }
    return 255 * total;
  }
  for (size_t i = 0; i < count; ++i) {
    const int weight = weighted && target.bytes > kWeightByte ? target.at(i)[kWeightByte] : 255;
    total += weight * pixel_error(rgba + 4 * i, target.at(i), target.bytes);
  }
  return total;
}

}  // namespace strokewise
