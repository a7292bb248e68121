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
  colors.reserve(grid.block_count());
  const auto read = [&](auto bytes) {
    const uint8_t* next = pixels.data;
    for (int y = 0; y < grid.height; ++y) {
      for (int x = 0; x < grid.width; x += kLanes) {
        float planes[kMostBytes][kLanes] = {};
        for (int lane = 0; lane < std::min(kLanes, grid.width - x); ++lane, next += bytes) {
          const TargetPixel pixel(next, bytes);
          for (int c = 0; c < kChannels; ++c) planes[c][lane] = pixel.color[c];
          planes[kAlphaByte][lane] = pixel.transmittance;
          planes[kWeightByte][lane] = pixel.importance;
        }
        colors.push_back({{F8::load(planes[0]), F8::load(planes[1]), F8::load(planes[2])}});
        if (transparent) transmittance.push_back(F8::load(planes[kAlphaByte]));
        if (bytes > kChannels) importance.push_back(F8::load(planes[kWeightByte]));
      }
    }
  };
  pixels.bytes == kChannels ? read(std::integral_constant<int, kChannels>{}) : read(pixels.bytes);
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
  for (int y = 0; y < out_height; ++y) {
    std::fill(row.begin(), row.end(), 0.f);
    for_each_overlap(y, height, out_height, [&](size_t source, float share) {
      const uint8_t* __restrict from = pixels.data + source * row_size;
      float* __restrict to = row.data();
      for (size_t i = 0; i < row_size; ++i) to[i] += share * from[i];
    });
    size_t tap = 0;
    for (const size_t end : ends) {
      F8 pixel = 0.5f;
      for (; tap < end; ++tap) pixel += taps[tap].share * F8::load(&row[taps[tap].source]);
      pixel = min(pixel, 255.f);
      for (int c = 0; c < kChannels; ++c) *out++ = static_cast<uint8_t>(pixel[c]);
      for (int c = kChannels; c < pixels.bytes; ++c) *out++ = static_cast<uint8_t>(pixel[c]);
    }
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
