#include <numeric>

#include "raster/bands.hpp"
#include "raster/rasterizer.hpp"

namespace strokewise {

std::vector<double> running_errors(const DisplayList& drawing, Pixels pixels) {
  const Grid& grid = drawing.grid;
  const bool opaque = drawing.background.alpha > 0;
  constexpr int kBandRows = 32;  // A band of floats stays in the cache.
  std::vector<double> changes(drawing.commands.size() + 1);
  Rasterizer rasterizer;
  Coverage coverage;
  Buffer<Block> canvas;
  Buffer<Wide> transmittance, errors;
  for_each_band(drawing, kBandRows, [&](int top, int bottom, std::span<const Reach> present) {
    const Grid band{grid.width, bottom - top, 1, 1};
    const TargetBlocks target({pixels.at(static_cast<size_t>(top) * grid.width), pixels.bytes},
                              band, true);
    const auto error_at = [&](size_t at) {
      Block shown;
      for (int c = 0; c < kChannels; ++c) shown[c] = clamp(canvas[at][c], -kHalf, kHalf);
      Scene scene = scene_on_top<Wide>(target.colors[at], shown, 0.f);
      scene.take_transmittance(target.transmittance[at], transmittance[at]);
      return scene.squared_error();
    };
    canvas.resize(target.colors.size());
    transmittance.resize(canvas.size());
    errors.resize(canvas.size());
    for_each_block(band, [&](size_t at, const Wide& lanes) {
      for (int c = 0; c < kChannels; ++c)
        canvas[at][c] = opaque ? drawing.background.color[c] * lanes : 0.f;
      transmittance[at] = opaque ? 0.f : lanes;
      changes[0] += sum(errors[at] = error_at(at));
    });
    for (const auto& [k, area] : present) {
      const Paint& paint = drawing.commands[k].paint;
      rasterizer.cover(drawing.commands[k].shape, grid, top, bottom, coverage);
      is_ink(drawing.commands[k].shape)
          ? paint_ink(canvas.data(), coverage, paint)
          : paint_coverage(canvas.data(), coverage, paint, drawing.blend);
      if (!opaque) paint_transmittance(transmittance.data(), coverage, paint);
      Wide change = 0.f;
      coverage.for_each_block([&](size_t, size_t at) {
        const Wide before = errors[at];
        change += (errors[at] = error_at(at)) - before;
      });
      changes[k + 1] += sum(change);
    }
  });
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  for (double& error : changes) error = std::max(error, 0.0) * 255 * 255;
  return changes;
}

}  // namespace strokewise
