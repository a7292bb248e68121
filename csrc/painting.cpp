#include "painting.hpp"

namespace strokewise {
namespace {

// Less than this is rounding: it is the error of one pixel that is half a level out.
constexpr float kLeastGain = kChannels * (0.5f / 255) * (0.5f / 255);

Paint mean_color(const std::vector<Block>& image, const Grid& grid) {
  double totals[kChannels] = {};
  for (const Block& block : image) {
    for (int c = 0; c < kChannels; ++c) totals[c] += sum(block[c]);
  }
  Paint mean{{}, 1};
  for (int c = 0; c < kChannels; ++c) {
    mean.color[c] = static_cast<float>(totals[c] / grid.width / grid.height);
  }
  return mean;
}

}  // namespace

Painting::Painting(const uint8_t* rgb, const Grid& grid, Blend blend,
                   const std::optional<Paint>& ground)
    : grid(grid),
      blend(blend),
      target(to_blocks(rgb, grid)),
      fits_background(!ground),
      background(ground ? *ground : mean_color(target, grid)),
      canvas(target.size()) {
  repaint();
}

void Painting::paint(Layer& layer) {
  if (blend == Blend::kAdd) {
    return paint_coverage(canvas.data(), grid.blocks_across(), layer.coverage, layer.command.paint,
                          blend);
  }
  layer.under.resize(layer.coverage.values.size());
  const Paint paint = layer.command.paint;
  const F8* coverage = layer.coverage.values.data();
  Block *under = layer.under.data(), *blocks = canvas.data();
  layer.coverage.for_each_block(grid.blocks_across(), [&](size_t i, size_t at) {
    for (int c = 0; c < kChannels; ++c) under[i][c] = blocks[at][c];
    paint_over(blocks[at], coverage[i], paint);
  });
}

void Painting::lift(const Layer& layer) {
  Block* blocks = canvas.data();
  if (blend == Blend::kAdd) {
    Paint negated = layer.command.paint;
    negated.alpha = -negated.alpha;
    return paint_coverage(blocks, grid.blocks_across(), layer.coverage, negated, blend);
  }
  const Block* under = layer.under.data();
  layer.coverage.for_each_block(grid.blocks_across(), [&](size_t i, size_t at) {
    for (int c = 0; c < kChannels; ++c) blocks[at][c] = under[i][c];
  });
}

void Painting::repaint() {
  if (flat_canvas_.empty()) {
    const int across = grid.blocks_across();
    for (int block = 0; block < across; ++block) {
      for (int c = 0; c < kChannels; ++c) canvas[block][c] = background.color[c] * inside(block);
    }
    for (size_t at = across; at < canvas.size(); at += across) {
      std::copy_n(canvas.begin(), across, canvas.begin() + at);
    }
  } else {
    canvas = flat_canvas_;
  }
  for (Layer& layer : layers) paint(layer);
  table_is_current_ = false;
}

bool Painting::add(const Shape& shape) {
  Layer layer{};
  rasterizer.cover(shape, grid, layer.coverage);
  const Solution best = solve(moments(layer.coverage, top_scene()), blend);
  if (!(best.gain > kLeastGain)) return false;
  layer.command = {shape, best.paint};
  layer.gain = best.gain;
  add(std::move(layer));
  return true;
}

void Painting::add(Layer layer) {
  paint(layer);
  if (table_is_current_) {
    for (const Coverage::Run& run : layer.coverage.runs) {
      table_.update(run.row, run.first(), run.end(), top_scene());
    }
  }
  layers.push_back(std::move(layer));
}

std::vector<Entry> Painting::entries() const {
  std::vector<Entry> entries = flattened_;
  entries.insert(entries.end(), layers.begin(), layers.end());
  return entries;
}

void Painting::restore(std::span<const Entry> entries, const Paint& ground) {
  background = ground;
  repaint();
  Coverage coverage;
  for (; !entries.empty() && entries[0].frozen; entries = entries.subspan(1)) {
    const auto& [shape, paint] = flattened_.emplace_back(entries[0]).command;
    rasterizer.cover(shape, grid, coverage);
    paint_coverage(canvas.data(), grid.blocks_across(), coverage, paint, blend);
  }
  if (!flattened_.empty()) flat_canvas_ = canvas;
  for (const Entry& entry : entries) {
    Layer& layer = layers.emplace_back(Layer{entry, INFINITY, {}, {}});
    rasterizer.cover(entry.command.shape, grid, layer.coverage);
    paint(layer);
    frozen_layers_ += entry.frozen;
  }
}

const Table<false>& Painting::table() {
  if (!table_is_current_) table_.build(grid, blend, top_scene());
  table_is_current_ = true;
  return table_;
}

double Painting::squared_error() const {
  const auto scene_at = top_scene();
  double total = 0;
  for (size_t at = 0; at < canvas.size();) {
    F8 row = 0.f;
    for (const size_t end = at + grid.blocks_across(); at < end; ++at) {
      const Block residual = scene_at(at).residual;
      row += dot(residual, residual);
    }
    total += sum(row);
  }
  return total;
}

}  // namespace strokewise
