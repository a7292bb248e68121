// Targets on the GPU, with the bytes that TargetPixel reads.
#pragma once

#include <array>

#include "core/grid.hpp"
#include "cuda/memory.hpp"

namespace strokewise::gpu {

// It may be a part of `memory`. With no stream, it is on the host.
struct Images : Stack {
  explicit Images(const Stack& on_host) : Stack(on_host) {}
  Images(const SharedStream& stream, size_t count, int width, int height, int bytes)
      : Stack{{nullptr, bytes}, count, width, height}, stream(stream), memory(stream, nbytes()) {
    first.data = memory.data();
  }

  SharedStream stream;
  Buffer<uint8_t> memory;
};

// Brings those that are on the host to the GPU, in one copy.
void bring_to_device(const SharedStream& stream, std::span<Images> stacks);

// Another library's array, on the same GPU.
struct Tensor {
  enum class Kind { kByte, kWord, kFloat } kind;
  const void* data;
  size_t count;
  int width, height, channels;
  int64_t image_step, row_step, pixel_step, channel_step;  // In elements.
  size_t first = 0;                                        // The images before these.
};

// The images of a tensor that are alike in transparency, and their places in it.
struct Alike {
  std::vector<int64_t> places;
  Images images;  // With an alpha only if they are transparent.
};

// Waits until it is copied.
std::vector<Alike> from_tensor(const SharedStream& stream, const Tensor& tensor);
// Images with transparency, over `matte`.
Images flattened(const Images& images, const std::array<float, kChannels>& matte);
Images shrink(const Images& images, int width, int height);
Images crop(const Images& images, const Rect& rect);
Images with_weights(const Images& images, std::span<const uint8_t> weights);

// One pixel of an image that is shrunk to that size, by exact area averaging.
SW_HD inline void shrink_pixel(const Stack& in, size_t image, int width, int height, int x, int y,
                               uint8_t* out) {
  const Pixels pixels = in[image];
  float totals[kMostBytes] = {};
  for_each_overlap(y, in.height, height, [&](size_t row, float down) {
    for_each_overlap(x, in.width, width, [&](size_t column, float across) {
      for (int c = 0; c < kMostBytes; ++c) {
        if (c < pixels.bytes) totals[c] += down * across * pixels.at(row * in.width + column)[c];
      }
    });
  });
  for (int c = 0; c < kMostBytes; ++c) {
    if (c < pixels.bytes) out[c] = static_cast<uint8_t>(min(totals[c] + 0.5f, 255));
  }
}

}  // namespace strokewise::gpu
