#include "core/opacity.hpp"
#include "cuda/image.hpp"
#include "cuda/thread_block.cuh"

namespace strokewise::gpu {
namespace {

// From 0 to 255, or past those for a bad float.
SW_HD float level_of(const Tensor& tensor, size_t pixel, int channel) {
  const int64_t y = pixel / tensor.width, x = pixel % tensor.width;
  const int64_t at = y * tensor.row_step + x * tensor.pixel_step +
                     (tensor.channels == 1 ? 0 : channel) * tensor.channel_step;
  if (tensor.kind == Tensor::Kind::kByte) return static_cast<const uint8_t*>(tensor.data)[at];
  if (tensor.kind == Tensor::Kind::kWord)
    return (static_cast<const uint16_t*>(tensor.data)[at] + 128) / 257;
  return std::floor(static_cast<const float*>(tensor.data)[at] * 255 + 0.5f);
}

// More than any count of pixels, so that one sum counts two things.
constexpr double kBad = 0x1p32;

struct Survey {
  Tensor tensor;
  __device__ double operator()(size_t i) const {
    for (int c = 0; c < tensor.channels; ++c) {
      const float level = level_of(tensor, i, c);
      if (!(level >= 0 && level <= 255)) return kBad;
    }
    return tensor.channels > kAlphaByte &&
           shows_through(static_cast<int>(level_of(tensor, i, kAlphaByte)), i % tensor.width,
                         i / tensor.width, tensor.width, tensor.height);
  }
};

struct Convert {
  Tensor tensor;
  uint8_t* out;
  int bytes;
  __device__ double operator()(size_t i) const {
    const int alpha = bytes > kAlphaByte ? static_cast<int>(level_of(tensor, i, kAlphaByte)) : 255;
    for (int c = 0; c < bytes; ++c) {
      const int level = c < kChannels ? static_cast<int>(level_of(tensor, i, c)) : 255;
      out[i * bytes + c] = (level * alpha + 127) / 255;
    }
    return 0;
  }
};

struct Flatten {
  Pixels in;
  uint8_t* out;
  Channels<float> matte;
  __device__ double operator()(size_t i) const {
    const float transmittance = (255 - in.at(i)[kAlphaByte]) / 255.f;
    for (int c = 0; c < kChannels; ++c) {
      out[i * kChannels + c] =
          static_cast<uint8_t>(min(in.at(i)[c] + transmittance * matte[c] + 0.5f, 255));
    }
    return 0;
  }
};

struct Shrink {
  Pixels in;
  int width, height;
  uint8_t* out;
  int out_width, out_height;
  __device__ double operator()(size_t i) const {
    float totals[kMostBytes] = {};
    for_each_overlap(i / out_width, height, out_height, [&](size_t y, float down) {
      for_each_overlap(i % out_width, width, out_width, [&](size_t x, float across) {
        for (int c = 0; c < in.bytes; ++c) totals[c] += down * across * in.at(y * width + x)[c];
      });
    });
    for (int c = 0; c < in.bytes; ++c)
      out[i * in.bytes + c] = static_cast<uint8_t>(min(totals[c] + 0.5f, 255));
    return 0;
  }
};

// Copies a rectangle. Where the copy has more bytes, its alpha is opaque and it takes the weights.
struct Copy {
  Pixels in;
  int width;
  Rect rect;
  uint8_t* out;
  int bytes;
  const uint8_t* weights;
  __device__ double operator()(size_t i) const {
    const uint8_t* from = in.at((rect.y0 + i / rect.width()) * width + rect.x0 + i % rect.width());
    for (int c = 0; c < bytes; ++c) {
      out[i * bytes + c] = c == kWeightByte && weights ? weights[i] : c < in.bytes ? from[c] : 255;
    }
    return 0;
  }
};

Image copied(const Image& image, const Rect& rect, int bytes, const uint8_t* weights) {
  const Image out(image.stream, rect.width(), rect.height(), bytes);
  for_each_item(*image.stream, out.area(),
                Copy{image.pixels(), image.width, rect, out.data.data(), bytes, weights});
  return out;
}

}  // namespace

Image from_tensor(const SharedStream& stream, const Tensor& tensor) {
  const size_t area = static_cast<size_t>(tensor.width) * tensor.height;
  const double found = sum_over_items(stream, area, Survey{tensor});
  if (found >= kBad) throw std::invalid_argument("float pixels must run from 0 to 1, with no NaN");
  const Image out(stream, tensor.width, tensor.height, kChannels + is_transparent(found, area));
  for_each_item(*stream, out.area(), Convert{tensor, out.data.data(), out.bytes});
  stream->wait();
  return out;
}

Image flattened(const Image& image, const std::array<float, kChannels>& matte) {
  if (image.bytes == kChannels) return image;
  const Image out(image.stream, image.width, image.height, kChannels);
  for_each_item(*image.stream, out.area(),
                Flatten{image.pixels(), out.data.data(), {{matte[0], matte[1], matte[2]}}});
  return out;
}

Image shrink(const Image& image, int width, int height) {
  if (width == image.width && height == image.height) return image;
  const Image out(image.stream, width, height, image.bytes);
  for_each_item(*image.stream, out.area(),
                Shrink{image.pixels(), image.width, image.height, out.data.data(), width, height});
  return out;
}

Image crop(const Image& image, const Rect& rect) {
  return copied(image, rect, image.bytes, nullptr);
}

Image with_weights(const Image& image, std::span<const uint8_t> weights) {
  const Buffer<uint8_t> plane(image.stream, weights);
  return copied(image, {0, 0, image.width, image.height}, kMostBytes, plane.data());
}

}  // namespace strokewise::gpu
