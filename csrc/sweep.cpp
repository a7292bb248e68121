#include "sweep.hpp"

namespace strokewise {

// In temperatures. A move that loses more owes it to an error of the table.
constexpr float kWorstLoss = 6;

// Finds the best shape and paint for a layer that has been lifted off the canvas.
template <class SceneAt>
void Sweeper::improve(Painting& painting, Layer& layer, SceneAt scene_at, const Polish& polish,
                      const Box& allowed, Random& random) {
  Solution best = solve(painting.moments(layer.coverage, scene_at), painting.blend);
  Shape shape = layer.command.shape;
  if (polish.trials > 0 && shape.family) {
    polish_figure(FigureScorer(*shape.family, painting.grid, painting.blend, scene_at), shape,
                  polish, allowed, random);
  } else if (polish.trials > 0) {
    table_.build_around(layer.coverage, painting.grid, painting.blend, scene_at);
    polish_shape(table_, shape, polish, allowed, random);
  }
  if (std::memcmp(&shape.params, &layer.command.shape.params, sizeof(Params)) != 0) {
    // The table's gain is an estimate, so the exact coverage has the last word.
    painting.rasterizer.cover(shape, painting.grid, moved_);
    const Solution moved = solve(painting.moments(moved_, scene_at), painting.blend);
    if (moved.gain > max(best.gain - kWorstLoss * polish.temperature, 0)) {
      best = moved;
      layer.command.shape = shape;
      std::swap(layer.coverage, moved_);
    }
  }
  if (!(best.gain > 0)) best = {};
  layer.gain = best.gain;
  layer.command.paint = best.paint;
}

void Sweeper::sweep(Painting& painting, Polish polish, const Box& allowed, Random& random) {
  if (painting.count() == 0) return;
  if (polish.temperature > 0) {
    polish.temperature *= static_cast<float>(painting.squared_error()) / painting.layers.size();
  }
  descent_.walk(painting, [&](Layer& layer, auto scene_at) {
    improve(painting, layer, scene_at, polish, allowed, random);
  });
  std::erase_if(painting.layers, [](const Layer& layer) { return layer.gain == 0; });
  if (painting.fits_background) descent_.fit_background(painting);
  painting.repaint();
}

void Descent::fit_background(Painting& painting) const {
  double wanted[kChannels] = {}, weight = 0;
  for (size_t at = 0; at < remaining_.size();) {
    F8 row[kChannels] = {0.f, 0.f, 0.f}, row_weight = 0.f;
    for (int block = 0; block < painting.grid.blocks_across(); ++block, ++at) {
      const F8 t = through_[at] * painting.inside(block);
      for (int c = 0; c < kChannels; ++c) row[c] += t * remaining_[at][c];
      row_weight += t * t;
    }
    for (int c = 0; c < kChannels; ++c) wanted[c] += sum(row[c]);
    weight += sum(row_weight);
  }
  if (weight < kLeastArea) return;
  for (int c = 0; c < kChannels; ++c) {
    painting.background.color[c] = clamp(static_cast<float>(wanted[c] / weight), -kHalf, kHalf);
  }
}

void prune(Painting& painting, size_t count) {
  auto& layers = painting.layers;
  if (painting.count() <= count) return;
  std::vector<std::pair<float, size_t>> ranks;
  for (size_t i = 0; i < layers.size(); ++i) {
    ranks.emplace_back(layers[i].gain, i);
  }
  const auto cut = ranks.begin() + (painting.count() - count);  // Frozen ones have no end of gain.
  std::nth_element(ranks.begin(), cut, ranks.end());
  for (auto rank = ranks.begin(); rank != cut; ++rank) layers[rank->second].gain = -1;
  std::erase_if(layers, [](const Layer& layer) { return layer.gain < 0; });
  painting.repaint();
}

}  // namespace strokewise
