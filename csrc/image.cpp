#include "image.hpp"

namespace strokewise {

TargetBlocks::TargetBlocks(Pixels pixels, const Grid& grid, bool transparent) {
  colors.reserve(grid.block_count());
  const auto read = [&](auto bytes) {
    const uint8_t* next = pixels.data;
    for (int y = 0; y < grid.height; ++y) {
      for (int x = 0; x < grid.width; x += kLanes) {
        float planes[kMostBytes][kLanes] = {};
        for (int lane = 0; lane < std::min(kLanes, grid.width - x); ++lane, next += bytes) {
          const TargetPixel pixel(next, bytes);
          for (int c = 0; c < kChannels; ++c) planes[c][lane] = pixel.color[c];
          planes[kAlphaByte][lane] = pixel.clear;
          planes[kWeightByte][lane] = pixel.importance;
        }
        colors.push_back({{F8::load(planes[0]), F8::load(planes[1]), F8::load(planes[2])}});
        if (transparent) clear.push_back(F8::load(planes[kAlphaByte]));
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
    for (size_t i = 0; i < count; ++i) {
      total += pixel_error(rgba + 4 * i, target.data + kChannels * i, kChannels);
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
