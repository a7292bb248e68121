#include "cuda/bins.cuh"
#include "cuda/drawing.hpp"
#include "cuda/thread_block.cuh"

namespace strokewise::gpu {
namespace {

struct Render {
  Binned bins;
  Paint background;
  Blend blend;
  uint8_t* out;

  __device__ void operator()(const ThreadBlock& block) const {
    block.for_each(bins.tile(block.number), [&](int x, int y, int) {
      Cell cell = Cell::of(background);
      bins.for_each_cover(block.number, x, y, [&](int k, float coverage) {
        cell.paint(coverage, bins.commands[k].paint, blend);
      });
      const float alpha = 1 - cell.transmittance;
      uint8_t* to = out + 4 * (static_cast<size_t>(y) * bins.grid.width + x);
      for (int c = 0; c < kChannels; ++c) {
        const float level = alpha > 1e-4f ? to_level(cell.color[c] / alpha) : 0;
        to[c] = static_cast<uint8_t>(clamp(level, 0, 255) + 0.5f);
      }
      to[kAlphaByte] = static_cast<uint8_t>(255 * alpha + 0.5f);
    });
  }
};

struct Error {
  Pixels picture, target;
  bool weighted;

  __device__ double operator()(size_t i) const {
    const int weight = weighted && target.bytes > kWeightByte ? target.at(i)[kWeightByte] : 255;
    return weight * pixel_error(picture.at(i), target.at(i), target.bytes);
  }
};

}  // namespace

Image render(const SharedStream& stream, const DisplayList& drawing) {
  const auto& [commands, background, blend, grid] = drawing;
  const Bins bins(stream, commands, grid);
  const Image out(stream, grid.width, grid.height, 4);
  launch(*stream, bins.view.count(), Render{bins.view, background, blend, out.data.data()});
  return out;
}

double squared_error(const Image& picture, const Image& target, bool weighted) {
  return sum_over_items(target.stream, target.area(),
                        Error{picture.pixels(), target.pixels(), weighted});
}

}  // namespace strokewise::gpu
