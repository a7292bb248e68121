#include "image.hpp"

namespace strokewise {
namespace {

// Calls add(source, share) for each source pixel that output pixel `index` overlaps.
template <class Add>
void for_each_overlap(int index, int size, int out_size, Add add) {
  const int64_t begin = int64_t{index} * size, end = begin + size;
  for (int64_t source = begin / out_size; source * out_size < end; ++source) {
    const int64_t overlap =
        std::min(end, (source + 1) * out_size) - std::max(begin, source * out_size);
    add(static_cast<size_t>(source), static_cast<float>(overlap) / static_cast<float>(size));
  }
}

}  // namespace

std::vector<Block> to_blocks(const uint8_t* rgb, const Grid& grid) {
  std::vector<Block> blocks;
  blocks.reserve(grid.block_count());
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; x += kLanes) {
      float planes[kChannels][kLanes] = {};
      for (int lane = 0; lane < std::min(kLanes, grid.width - x); ++lane) {
        for (auto& plane : planes) plane[lane] = from_byte(*rgb++);
      }
      blocks.push_back({{F8::load(planes[0]), F8::load(planes[1]), F8::load(planes[2])}});
    }
  }
  return blocks;
}

void shrink(const uint8_t* rgb, int width, int height, uint8_t* out, int out_width,
            int out_height) {
  struct Tap {
    size_t source;
    float share;
  };
  std::vector<Tap> taps;
  std::vector<size_t> ends;
  for (int x = 0; x < out_width; ++x) {
    for_each_overlap(x, width, out_width, [&](size_t source, float share) {
      taps.push_back({source * kChannels, share});
    });
    ends.push_back(taps.size());
  }

  const size_t row_size = static_cast<size_t>(width) * kChannels;
  std::vector<float> row(row_size + kLanes);  // A pixel is read as the start of a whole vector.
  for (int y = 0; y < out_height; ++y) {
    std::fill(row.begin(), row.end(), 0.f);
    for_each_overlap(y, height, out_height, [&](size_t source, float share) {
      const uint8_t* __restrict from = rgb + source * row_size;
      float* __restrict to = row.data();
      for (size_t i = 0; i < row_size; ++i) to[i] += share * from[i];
    });
    size_t tap = 0;
    for (const size_t end : ends) {
      F8 pixel = 0.5f;
      for (; tap < end; ++tap) pixel += taps[tap].share * F8::load(&row[taps[tap].source]);
      for (int c = 0; c < kChannels; ++c) *out++ = static_cast<uint8_t>(min(pixel[c], 255));
    }
  }
}

uint64_t squared_error(const uint8_t* rgba, const uint8_t* rgb, size_t count) {
  constexpr size_t kRun = 1 << 13;  // The most that a 32-bit sum holds.
  uint64_t total = 0;
  for (size_t begin = 0; begin < count; begin += kRun) {
    int32_t run = 0;
    for (size_t i = begin; i < std::min(count, begin + kRun); ++i) {
      for (int c = 0; c < kChannels; ++c) {
        const int difference = rgba[4 * i + c] - rgb[kChannels * i + c];
        run += difference * difference;
      }
    }
    total += run;
  }
  return total;
}

}  // namespace strokewise
