// Rounds a batch's commands, draws them, and measures their errors.
#include "cuda/bins.cuh"
#include "cuda/drawing.hpp"
#include "cuda/painter.cuh"

namespace strokewise::gpu {
namespace {

struct Picture {
  Binned layers;
  Grid grid;
  Paint background;
  Blend blend;
  Pixels target;
  uint8_t* out;               // With none,
  unsigned long long* error;  // it is measured against the target.
};

struct Draw {
  const Picture* pictures;
  size_t tiles;
  bool weighted;

  __device__ void operator()(const ThreadBlock& block) const {
    const Picture& picture = pictures[block.number / tiles];
    const Grid grid = picture.grid;
    const TileRun run(block, tile_of(grid, block.number % tiles));
    if (run.tile.empty()) return;
    Cell cells[kRunPixels];
    for (Cell& cell : cells) cell = Cell::of(picture.background);
    picture.layers.for_each_cover(block, grid, block.number % tiles, run,
                                  [&](int k, const Run& covered) {
                                    const Paint paint = picture.layers.layers[k].command.paint;
                                    run.for_each(run.tile, [&](int i, int) {
                                      cells[i].paint(covered.coverage[i], paint, picture.blend);
                                    });
                                  });
    const Pixels target = picture.target;
    unsigned long long error = 0;
    run.for_each(run.tile, [&](int i, int x) {
      const size_t at = static_cast<size_t>(run.y) * grid.width + x;
      const float alpha = 1 - cells[i].transmittance;
      uint8_t rgba[kChannels + 1];
      for (int c = 0; c < kChannels; ++c) {
        const float level = alpha > 1e-4f ? to_level(cells[i].color[c] / alpha) : 0;
        rgba[c] = static_cast<uint8_t>(clamp(level, 0, 255) + 0.5f);
      }
      rgba[kAlphaByte] = static_cast<uint8_t>(255 * alpha + 0.5f);
      if (picture.out) {
        for (int c = 0; c <= kAlphaByte; ++c) {
          if (c < target.bytes) picture.out[at * target.bytes + c] = rgba[c];
        }
      } else {
        const int weight =
            weighted && target.bytes > kWeightByte ? target.at(at)[kWeightByte] : 255;
        error += weight * pixel_error(rgba, target.at(at), target.bytes);
      }
    });
    if (picture.out) return;
    error = block.sum(error);
    if (block.rank == 0) atomicAdd(picture.error, error);  // Whole numbers sum alike in any order.
  }
};

// With no `errors`, it draws into the images.
void draw(std::span<const DisplayList> drawings, const Images& images, unsigned long long* errors,
          bool weighted) {
  // With more, listing each tile's commands on the host is quicker than looking at them all.
  constexpr size_t kMostUnlisted = 8192;
  if (drawings.empty()) return;
  std::vector<Layer> layers;
  for (const DisplayList& drawing : drawings) {
    if (drawing.commands.size() <= kMostUnlisted) append_layers(drawing, layers);
  }
  const Buffer<Layer> on_device(images.stream, layers);
  const Layer* next = on_device.data();
  std::vector<Bins> bins;
  std::vector<Picture> pictures;
  for (const DisplayList& drawing : drawings) {
    const size_t i = pictures.size(), count = drawing.commands.size();
    const Binned binned = count > kMostUnlisted ? bins.emplace_back(images.stream, drawing).view
                                                : Binned{std::exchange(next, next + count), nullptr,
                                                         nullptr, static_cast<int>(count)};
    pictures.push_back({binned, drawing.grid, drawing.background, drawing.blend, images[i],
                        errors ? nullptr : const_cast<uint8_t*>(images[i].data),
                        errors ? errors + i : nullptr});
  }
  const Buffer<Picture> all(images.stream, pictures);
  const size_t tiles = tile_count(drawings[0].grid);
  launch(*images.stream, drawings.size() * tiles, Draw{all.data(), tiles, weighted});
}

struct SavedFit {
  int count;
  SavedPaint background;
  unsigned long long error;
};

// The layers become what a reader of the saved commands would draw.
struct Round {
  const Ending* endings;
  SavedFit* saved;
  SavedCommand* commands;
  size_t longest;
  Picture* pictures;

  __device__ void operator()(const ThreadBlock& block, const Fit& fit, int) const {
    const size_t i = block.number;
    const Blend blend = fit.rules.blend;
    const int count = fit.progress->layer_count;
    block.for_each(count, [&](int k) {
      Layer& layer = fit.layers[k];
      commands[i * longest + k] = SavedCommand::of(layer.command, blend, endings[i].precision);
      layer.command = commands[i * longest + k].command(blend);
      layer.area = pixels_of(layer.command.shape, endings[i].grid);
    });
    if (block.rank > 0) return;
    const SavedPaint background = saved_background(fit.progress->background.paint);
    saved[i] = {count, background, 0};
    pictures[i] = {{fit.layers, nullptr, nullptr, count},
                   endings[i].grid,
                   fit.transparent ? Paint{} : to_paint(background.color, 1),
                   blend,
                   endings[i].reference,
                   nullptr,
                   &saved[i].error};
  }
};

}  // namespace

Images render(const SharedStream& stream, std::span<const DisplayList> drawings, int width,
              int height, int bytes) {
  const Images out(stream, drawings.size(), width, height, bytes);
  draw(drawings, out, nullptr, false);
  return out;
}

std::vector<unsigned long long> squared_errors(std::span<const DisplayList> drawings,
                                               const Images& targets, bool weighted) {
  const Buffer<unsigned long long> errors(targets.stream, drawings.size());
  errors.clear();
  draw(drawings, targets, errors.data(), weighted);
  return errors.to_vector();
}

MeasuredDrawings save(const SharedStream& stream, const Fits& fits, std::span<const Ending> endings,
                      size_t longest) {
  const Buffer<Ending> given(stream, endings);
  const Buffer<Picture> pictures(stream, fits.count);
  Round round{given.data(), nullptr, nullptr, longest, pictures.data()};
  const Buffer<std::byte> memory = Arena::carve(stream, [&](Arena& arena) {
    round.saved = arena.take<SavedFit>(fits.count);
    round.commands = arena.take<SavedCommand>(fits.count * longest);
  });
  launch_step(fits, 1, round);
  size_t tiles = 0;
  for (const Ending& ending : endings) tiles = std::max(tiles, tile_count(ending.grid));
  launch(*stream, fits.count * tiles, Draw{pictures.data(), tiles, false});

  const std::vector<std::byte> bytes = memory.to_vector();
  const auto on_host = [&](const auto* place) {
    return bytes.data() + (reinterpret_cast<const std::byte*>(place) - memory.data());
  };
  MeasuredDrawings out;
  for (size_t i = 0; i < fits.count; ++i) {
    const SavedFit fit = load<SavedFit>(on_host(round.saved + i));
    out.counts.push_back(fit.count);
    out.backgrounds.push_back(fit.background);
    out.squared_errors.push_back(fit.error);
    for (int k = 0; k < fit.count; ++k)
      out.commands.push_back(load<SavedCommand>(on_host(round.commands + i * longest + k)));
  }
  return out;
}

}  // namespace strokewise::gpu
