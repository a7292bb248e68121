#include "core/opacity.hpp"
#include "cuda/image.hpp"
#include "cuda/thread_block.cuh"

namespace strokewise::gpu {
namespace {

// From 0 to 255, or past those for a bad float.
SW_HD float level_of(const Tensor& tensor, size_t image, int pixel, int channel) {
  const int64_t at = static_cast<int64_t>(tensor.first + image) * tensor.image_step +
                     pixel / tensor.width * tensor.row_step +
                     pixel % tensor.width * tensor.pixel_step +
                     (tensor.channels == 1 ? 0 : channel) * tensor.channel_step;
  if (tensor.kind == Tensor::Kind::kByte) return static_cast<const uint8_t*>(tensor.data)[at];
  if (tensor.kind == Tensor::Kind::kWord)
    return (static_cast<const uint16_t*>(tensor.data)[at] + 128) / 257;
  return std::floor(static_cast<const float*>(tensor.data)[at] * 255 + 0.5f);
}

struct Findings {
  unsigned bad, showing_through;
};

struct Inspect {
  Tensor tensor;
  size_t parts;  // Of each image.
  Findings* findings;

  __device__ void operator()(const ThreadBlock& block) const {
    const size_t image = block.number / parts;
    const int first = static_cast<int>(block.number % parts) * kItemsPerBlock;
    unsigned counts[2] = {};
    block.for_each(std::min(+kItemsPerBlock, tensor.width * tensor.height - first), [&](int i) {
      for (int c = 0; c < tensor.channels; ++c) {
        const float level = level_of(tensor, image, first + i, c);
        if (!(level >= 0 && level <= 255)) {
          ++counts[0];
        } else if (c == kAlphaByte) {
          counts[1] += shows_through(static_cast<int>(level), (first + i) % tensor.width,
                                     (first + i) / tensor.width, tensor.width, tensor.height);
        }
      }
    });
    block.sum(counts);
    if (block.rank > 0) return;
    atomicAdd(&findings[image].bad, counts[0]);
    atomicAdd(&findings[image].showing_through, counts[1]);
  }
};

struct Convert {
  Tensor tensor;
  const int64_t* places;
  uint8_t* out;
  int bytes;

  __device__ void operator()(size_t i) const {
    const size_t area = static_cast<size_t>(tensor.width) * tensor.height;
    const auto level = [&](int c) {
      return static_cast<int>(level_of(tensor, places[i / area], static_cast<int>(i % area), c));
    };
    const int alpha = bytes > kAlphaByte ? level(kAlphaByte) : 255;
    for (int c = 0; c < bytes; ++c)
      out[i * bytes + c] = ((c < kChannels ? level(c) : 255) * alpha + 127) / 255;
  }
};

struct Flatten {
  Pixels in;
  uint8_t* out;
  Channels<float> matte;

  __device__ void operator()(size_t i) const {
    const float transmittance = (255 - in.at(i)[kAlphaByte]) / 255.f;
    for (int c = 0; c < kChannels; ++c) {
      out[i * kChannels + c] =
          static_cast<uint8_t>(min(in.at(i)[c] + transmittance * matte[c] + 0.5f, 255));
    }
  }
};

struct Shrink {
  Stack in;
  uint8_t* out;
  int width, height;

  __device__ void operator()(size_t i) const {
    shrink_pixel(in, i / width / height, width, height, static_cast<int>(i % width),
                 static_cast<int>(i / width % height), out + i * in.first.bytes);
  }
};

// Copies a rectangle. Where the copy has more bytes, its alpha is opaque and it takes the weights.
struct Copy {
  Stack in;
  Rect rect;
  uint8_t* out;
  int bytes;
  const uint8_t* weights;

  __device__ void operator()(size_t i) const {
    const size_t pixel = i % area_of(rect);
    const uint8_t* from = in[i / area_of(rect)].at((rect.y0 + pixel / rect.width()) * in.width +
                                                   rect.x0 + pixel % rect.width());
    for (int c = 0; c < bytes; ++c)
      out[i * bytes + c] = c == kWeightByte && weights ? weights[pixel]
                           : c < in.first.bytes        ? from[c]
                                                       : 255;
  }
};

template <class Body>
void for_each_pixel(const Images& out, Body body) {
  for_each_item(*out.stream, out.count * out.area(), body);
}

Images copied(const Images& images, const Rect& rect, int bytes, const uint8_t* weights) {
  const Images out(images.stream, images.count, rect.width(), rect.height(), bytes);
  for_each_pixel(out, Copy{images, rect, out.memory.data(), bytes, weights});
  return out;
}

}  // namespace

void bring_to_device(const SharedStream& stream, std::span<Images> stacks) {
  std::vector<std::span<const std::byte>> parts;
  size_t total = 0;
  for (const Images& each : stacks) {
    if (each.stream) continue;
    parts.push_back(std::as_bytes(std::span(each.first.data, each.nbytes())));
    total += each.nbytes();
  }
  const Buffer<uint8_t> memory(stream, total);
  stream->upload(reinterpret_cast<std::byte*>(memory.data()), parts);
  uint8_t* next = memory.data();
  for (Images& each : stacks) {
    if (each.stream) continue;
    each.first.data = std::exchange(next, next + each.nbytes());
    each.stream = stream;
    each.memory = memory;
  }
}

std::vector<Alike> from_tensor(const SharedStream& stream, const Tensor& tensor) {
  const size_t area = static_cast<size_t>(tensor.width) * tensor.height;
  std::vector<Findings> found(tensor.count);
  if (tensor.kind == Tensor::Kind::kFloat || tensor.channels > kAlphaByte) {
    const Buffer<Findings> findings(stream, tensor.count);
    findings.clear();
    const size_t parts = parts_of(area, kItemsPerBlock);
    launch(*stream, tensor.count * parts, Inspect{tensor, parts, findings.data()});
    findings.read(found);
  }
  std::vector<int64_t> places[2];
  for (size_t i = 0; i < tensor.count; ++i) {
    if (found[i].bad) throw std::invalid_argument("float pixels must run from 0 to 1, with no NaN");
    places[is_transparent(found[i].showing_through, area)].push_back(i);
  }
  std::vector<Alike> groups;
  for (const int alpha : {0, 1}) {
    if (places[alpha].empty()) continue;
    const Images out(stream, places[alpha].size(), tensor.width, tensor.height, kChannels + alpha);
    const Buffer<int64_t> taken(stream, places[alpha]);
    for_each_pixel(out, Convert{tensor, taken.data(), out.memory.data(), out.first.bytes});
    groups.push_back({places[alpha], out});
  }
  stream->wait();
  return groups;
}

Images flattened(const Images& images, const std::array<float, kChannels>& matte) {
  if (images.first.bytes == kChannels) return images;
  const Images out(images.stream, images.count, images.width, images.height, kChannels);
  for_each_pixel(out, Flatten{images.first, out.memory.data(), {{matte[0], matte[1], matte[2]}}});
  return out;
}

Images shrink(const Images& images, int width, int height) {
  if (width == images.width && height == images.height) return images;
  const Images out(images.stream, images.count, width, height, images.first.bytes);
  for_each_pixel(out, Shrink{images, out.memory.data(), width, height});
  return out;
}

Images crop(const Images& images, const Rect& rect) {
  return copied(images, rect, images.first.bytes, nullptr);
}

Images with_weights(const Images& images, std::span<const uint8_t> weights) {
  const Buffer<uint8_t> plane(images.stream, weights);
  return copied(images, {0, 0, images.width, images.height}, kMostBytes, plane.data());
}

}  // namespace strokewise::gpu
