// Targets on the GPU, with the bytes that TargetPixel reads.
#pragma once

#include <array>

#include "core/grid.hpp"
#include "cuda/stream.hpp"

namespace strokewise::gpu {

struct Image {
  Image(const SharedStream& stream, int width, int height, int bytes)
      : stream(stream), width(width), height(height), bytes(bytes), data(stream, area() * bytes) {}

  size_t area() const { return static_cast<size_t>(width) * height; }
  Pixels pixels() const { return {data.data(), bytes}; }

  SharedStream stream;
  int width, height, bytes;
  Buffer<uint8_t> data;
};

// Another library's array, on the same GPU.
struct Tensor {
  enum class Kind { kByte, kWord, kFloat } kind;
  const void* data;
  int width, height, channels;
  int64_t row_step, pixel_step, channel_step;  // In elements.
};

// Waits until it is copied. It has an alpha only if it is transparent.
Image from_tensor(const SharedStream& stream, const Tensor& tensor);
// An image with transparency, over `matte`.
Image flattened(const Image& image, const std::array<float, kChannels>& matte);
Image shrink(const Image& image, int width, int height);
Image crop(const Image& image, const Rect& rect);
Image with_weights(const Image& image, std::span<const uint8_t> weights);

}  // namespace strokewise::gpu
