#include "score/painting.hpp"

namespace strokewise {

Painting::Painting(Pixels pixels, const Grid& grid, const Rules& rules,
                   const Background& background)
    : grid(grid),
      rules(rules),
      target(pixels, grid, background.transparent()),
      background(background),
      canvas(target.colors.size()),
      transmittance(target.transmittance.size()) {
  if (target.soft_share > 0) this->rules = background.adapt(rules);
  repaint();
}

void Painting::paint(Layer& layer) {
  if (rules.blend == Blend::kAdd) {
    return paint_coverage(canvas.data(), layer.coverage, layer.command.paint, rules.blend);
  }
  make_room(layer.under, layer.coverage.values.size());
  const Paint paint = layer.command.paint;
  const Wide* coverage = layer.coverage.values.data();
  Block *under = layer.under.data(), *blocks = canvas.data();
  layer.coverage.for_each_block([&](size_t i, size_t at) {
    for (int c = 0; c < kChannels; ++c) under[i][c] = blocks[at][c];
    paint_over(blocks[at], coverage[i], paint);
  });
  paint_shade(blocks, layer.coverage, paint.alpha);
  if (transmittance.empty()) return;
  make_room(layer.transmittance_under, layer.under.size());
  layer.coverage.for_each_block([&](size_t i, size_t at) {
    transmittance[at] =
        let_through(layer.transmittance_under[i] = transmittance[at], coverage[i], paint);
  });
}

void Painting::lift(const Layer& layer) {
  Block* blocks = canvas.data();
  if (rules.blend == Blend::kAdd) {
    Paint negated = layer.command.paint;
    negated.alpha = -negated.alpha;
    return paint_coverage(blocks, layer.coverage, negated, rules.blend);
  }
  const Block* under = layer.under.data();
  layer.coverage.for_each_block([&](size_t i, size_t at) {
    for (int c = 0; c < kChannels; ++c) blocks[at][c] = under[i][c];
  });
  if (transmittance.empty()) return;
  layer.coverage.for_each_block(
      [&](size_t i, size_t at) { transmittance[at] = layer.transmittance_under[i]; });
}

void Painting::repaint() {
  if (flat_canvas_.empty()) {
    const Paint paint = background.paint;
    for_each_block(grid, [&, blocks = canvas.data()](size_t at, const Wide& inside) {
      for (int c = 0; c < kChannels; ++c) blocks[at][c] = paint.color[c] * inside;
    });
    if (!transmittance.empty())
      for_each_block(grid, [&](size_t at, const Wide& inside) { transmittance[at] = inside; });
  } else {
    canvas = flat_canvas_;
    transmittance = flat_transmittance_;
  }
  for (Layer& layer : layers) paint(layer);
  view_is_current_ = weighted_is_current_ = false;
}

bool Painting::add(const Shape& shape, float tolerated) {
  Layer layer{};
  rasterizer.cover(shape, grid, layer.coverage);
  const Moments sums = moments(layer.coverage, top_scene());
  Solution best = solve(sums, rules);
  if (!(best.gain > kLeastGain)) return false;
  if (target.soft_share > 0 && rules.alpha == 0)
    best = held_back(best, sums, layer.coverage, tolerated);
  layer.command = {shape, best.paint};
  layer.gain = best.gain;
  add(std::move(layer));
  return true;
}

Solution Painting::held_back(Solution best, const Moments& sums, const Coverage& coverage,
                             float tolerated) const {
  constexpr float kStep = 0.7f;  // Coarse, since each try reads the shape again.
  for (Rules fainter = rules;;) {
    Wide excess = 0.f;
    coverage.for_each_block([&](size_t i, size_t at) {
      const Wide wanted = target.transmittance[at];
      const Wide past = max(wanted - let_through(transmittance[at], coverage.values[i], best.paint),
                            0.f),
                 already = max(wanted - transmittance[at], 0.f);
      excess += (past * past - already * already) * below(wanted, 0.999f);
    });
    fainter.alpha = kStep * best.paint.alpha;
    if (kTransmittanceWorth * sum(excess) <= tolerated * best.gain ||
        fainter.alpha < rules.least_alpha)
      return best;
    const Solution next = solve(sums, fainter);
    if (!(next.gain > kLeastGain)) return best;
    best = next;
  }
}

void Painting::add(Layer layer) {
  paint(layer);
  view_is_current_ &= is_plain();
  for (const Coverage::Run& run : layer.coverage.runs) {
    if (view_is_current_) view_.update(run, top_colors());
    if (weighted_is_current_) weighted_.update(run, top_scene());
  }
  layers.push_back(std::move(layer));
}

void Painting::restore(std::span<const Entry> entries) {
  Coverage coverage;
  for (; !entries.empty() && entries[0].frozen; entries = entries.subspan(1)) {
    const auto& [shape, paint] = flattened_.emplace_back(entries[0]).command;
    rasterizer.cover(shape, grid, coverage);
    paint_coverage(canvas.data(), coverage, paint, rules.blend);
    if (!transmittance.empty()) paint_transmittance(transmittance.data(), coverage, paint);
  }
  if (!flattened_.empty()) {
    flat_canvas_ = canvas;
    flat_transmittance_ = transmittance;
  }
  for (const Entry& entry : entries) {
    Layer& layer = layers.emplace_back(Layer{entry, {}, {}, {}});
    layer.gain = INFINITY;
    rasterizer.cover(entry.command.shape, grid, layer.coverage);
    paint(layer);
    frozen_layers_ += entry.frozen;
  }
}

const Table<false>& Painting::view() {
  if (view_is_current_) return view_;
  view_is_current_ = true;
  if (is_plain()) {
    view_.build(grid, rules, top_colors());
    return view_;
  }
  // Whichever of black and white shows more error is the matte, so no colour can hide on it.
  const auto scene_at = top_scene();
  Wide excess = 0.f;
  for (size_t at = 0; at < transmittance.size(); ++at) excess += scene_at(at).white_excess();
  const float matte = std::copysign(kHalf, sum(excess));
  view_.build(grid, rules, [&](size_t at) { return scene_at(at).over_matte(matte); });
  return view_;
}

double Painting::squared_error() const {
  const auto scene_at = top_scene();
  double total = 0;
  for (size_t at = 0; at < canvas.size();) {
    Wide row = 0.f;
    for (const size_t end = at + blocks_across(grid); at < end; ++at) {
      row += scene_at(at).squared_error();
    }
    total += sum(row);
  }
  return total;
}

}  // namespace strokewise
