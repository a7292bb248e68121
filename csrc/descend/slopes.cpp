#include "descend/slopes.hpp"

namespace strokewise {
namespace {

constexpr int kBandStrips = 4, kBandRows = kBandStrips * kStripRows;

// Calls action(x, y, first t, last t) for the pixels of `area` that a chord crosses.
template <class Action>
void for_each_crossed(const Chord& chord, const Rect& area, Action action) {
  const Point from = chord.from, run = chord.to - from;
  // A chord along a row or a column is tilted by too little to matter.
  const float per_x = 1 / (std::abs(run.x) > 1e-9f ? run.x : 1e-9f);
  const float per_y = 1 / (std::abs(run.y) > 1e-9f ? run.y : 1e-9f);
  const float left = (area.x0 - from.x) * per_x, right = (area.x1 - from.x) * per_x;
  const float top = (area.y0 - from.y) * per_y, bottom = (area.y1 - from.y) * per_y;
  float t = max(max(min(left, right), min(top, bottom)), 0);
  const float last = min(min(max(left, right), max(top, bottom)), 1);
  if (!(t < last)) return;
  int x = static_cast<int>(clamp(from.x + t * run.x, area.x0, area.x1 - 1));
  int y = static_cast<int>(clamp(from.y + t * run.y, area.y0, area.y1 - 1));
  const int step_x = per_x > 0 ? 1 : -1, step_y = per_y > 0 ? 1 : -1;
  // The times are worked out as `last` was, so the walk cannot leave the area before it.
  for (;;) {
    const float next_x = (x + (step_x > 0) - from.x) * per_x;
    const float next_y = (y + (step_y > 0) - from.y) * per_y, next = min(next_x, next_y);
    action(x, y, t, min(next, last));
    if (!(next < last)) return;
    t = next;
    x += next_x < next_y ? step_x : 0;
    y += next_x < next_y ? 0 : step_y;
  }
}

void add(PaintSlope& total, const PaintSlope& part) {
  using Floats = std::array<float, sizeof(PaintSlope) / sizeof(float)>;
  Floats sums = std::bit_cast<Floats>(total);
  for (size_t k = 0; const float value : std::bit_cast<Floats>(part)) sums[k++] += value;
  total = std::bit_cast<PaintSlope>(sums);
}

}  // namespace

// A fourth channel is transmittance, which every paint has none of.
template <int kCount>
class SlopeFinder::Walk {
 public:
  Walk(const SlopeFinder& finder, std::span<const Flattened> layers, const Paint& background)
      : grid_(finder.grid),
        target_(finder.target_),
        layers_(layers),
        background_(background),
        across_(blocks_across(grid_)),
        pixels_(across_ * kBandStrips),
        reach_(pixels_.size()),
        pull_(pixels_.size()),
        stiffness_(pixels_.size()) {}

  SW_HOT void measure(int number, Band& band) {
    top_ = number * kBandRows;
    rows_ = {grid_.width, std::min(kBandRows, grid_.height - top_), 1, 1};
    band.layers.clear();
    band.crossings.clear();
    paint_up(band);
    band.error = take_residual();
    for (size_t k = band.layers.size(); k--;) {
      const uint32_t layer = band.layers[k].number;
      band.layers[k].slope = lift(layers_[layer], coverages_[k]);
      follow(layer, coverages_[k], band);
    }
    Wide sums[kChannels] = {0.f, 0.f, 0.f}, area = 0.f;
    for_each_block(rows_, [&](size_t at, const Wide&) {
      for (int c = 0; c < kChannels; ++c) sums[c] += pixels_[at][c];
      area += reach_[at];
    });
    band.background = {.color = {{sum(sums[0]), sum(sums[1]), sum(sums[2])}}, .area = sum(area)};
  }

 private:
  using Pixel = std::array<Wide, kCount>;
  static constexpr float worth_of(int channel) {
    return channel < kChannels ? 1 : kTransmittanceWorth;
  }
  static Wide magnitude(const Wide& winding) { return max(winding, 0.f - winding); }

  void paint_up(Band& band) {
    Pixel ground;
    for (int c = 0; c < kCount; ++c)
      ground[c] = c < kChannels ? background_.color[c % kChannels] : 1;
    std::ranges::fill(pixels_, ground);
    used_ = 0;
    for (uint32_t number = 0; number < layers_.size(); ++number) {
      const Flattened& layer = layers_[number];
      if (layer.box.y1 < top_ || layer.box.y0 >= top_ + rows_.height) continue;
      if (coverages_.size() == band.layers.size()) coverages_.emplace_back();
      Coverage& coverage = coverages_[band.layers.size()];
      band.layers.push_back({number, {}});
      if (layer.shape) {
        rasterizer_.cover(*layer.shape, grid_, top_, top_ + rows_.height, coverage);
      } else {
        rasterizer_.wind(layer.chords, layer.box, grid_, top_, top_ + rows_.height, coverage);
        coverage.set_shade(layer.shade ? &*layer.shade : nullptr, grid_, top_);
      }
      if (changes_.size() < used_ + coverage.values.size())
        changes_.resize(2 * (used_ + coverage.values.size()));
      coverage.ramp.empty() ? paint<false>(layer.paint, coverage)
                            : paint<true>(layer.paint, coverage);
      used_ += coverage.values.size();
    }
  }

  // Keeps the paint less what is under it.
  template <bool kIsShaded>
  void paint(const Paint paint, const Coverage& coverage) {
    Pixel *const changes = changes_.data() + used_, *const pixels = pixels_.data();
    const Wide* const windings = coverage.values.data();
    coverage.for_each_block([&](size_t i, size_t at) {
      const Wide shown = min(magnitude(windings[i]), 1.f) * paint.alpha;
      for (int c = 0; c < kCount; ++c) {
        Wide change = (c < kChannels ? paint.color[c % kChannels] : 0) - pixels[at][c];
        if (kIsShaded && c < kChannels) change += coverage.ramp[i] * coverage.change[c % kChannels];
        changes[i][c] = change;
        pixels[at][c] += shown * change;
      }
    });
  }

  // From here on the pixels hold the error's slope in what is under the layers taken so far.
  double take_residual() {
    const size_t origin = static_cast<size_t>(top_ / kStripRows) * across_;
    Wide error = 0.f;
    for_each_block(rows_, [&](size_t at, const Wide& inside) {
      const Wide importance =
          target_.importance.empty() ? inside : inside * target_.importance[origin + at];
      reach_[at] = importance * importance;
      for (int c = 0; c < kCount; ++c) {
        const Wide residual =
            pixels_[at][c] - (c < kChannels ? target_.colors[origin + at][c % kChannels]
                                            : target_.transmittance[origin + at]);
        pixels_[at][c] = residual * reach_[at] * worth_of(c);
        error += pixels_[at][c] * residual;
      }
    });
    return sum(error) / 2;
  }

  // Sums the slopes of its paint, and leaves those of its coverage in pull_ and stiffness_.
  PaintSlope lift(const Flattened& layer, const Coverage& coverage) {
    used_ -= coverage.values.size();
    PaintSlope slope;
    if (layer.shade && !layer.shape) slope.shade = shade_slope(layer, coverage);
    const float alpha = layer.paint.alpha;
    const Pixel* const changes = changes_.data() + used_;
    const Wide* const windings = coverage.values.data();
    Pixel* const pixels = pixels_.data();
    Wide *const reach = reach_.data(), *const pulls = pull_.data(),
                *const stiffnesses = stiffness_.data();
    Wide colors[kChannels] = {0.f, 0.f, 0.f}, by_alpha = 0.f, area = 0.f, curvature = 0.f;
    coverage.for_each_block([&](size_t i, size_t at) {
      const Wide size = magnitude(windings[i]), covered = min(size, 1.f);
      // Zero, not ever smaller, under many layers: subnormal numbers are slow.
      const Wide through = (1.f - alpha * covered) * below(1e-9f, reach[at]);
      Wide pull = 0.f, contrast = 0.f;
      for (int c = 0; c < kCount; ++c) {
        pull += pixels[at][c] * changes[i][c];
        contrast += changes[i][c] * changes[i][c] * worth_of(c);
        if (c < kChannels) colors[c % kChannels] += pixels[at][c] * covered;
        pixels[at][c] = pixels[at][c] * through;
      }
      const Wide stiffness = contrast * reach[at];
      by_alpha += pull * covered;
      area += reach[at] * covered * covered;
      curvature += stiffness * covered * covered;
      reach[at] = reach[at] * through * through;
      // An edge within another part of the shape changes nothing.
      const Wide shows = below(size, 1.001f);
      pulls[at] = pull * shows * (1.f - 2.f * below(windings[i], -1e-4f));
      stiffnesses[at] = stiffness * shows;
    });
    for (int c = 0; c < kChannels; ++c) slope.color[c] = alpha * sum(colors[c]);
    slope.alpha = sum(by_alpha);
    slope.area = alpha * alpha * sum(area);
    slope.worth = alpha * (alpha * sum(curvature) / 2 - slope.alpha);
    return slope;
  }

  Shade shade_slope(const Flattened& layer, const Coverage& coverage) const {
    const Shade& shade = *layer.shade;
    Wide changes[kChannels] = {0.f, 0.f, 0.f}, total = 0.f, by_x = 0.f, by_y = 0.f;
    coverage.for_each_block([&](size_t i, size_t at) {
      const Wide shown = min(magnitude(coverage.values[i]), 1.f) * layer.paint.alpha,
                 ramp = coverage.ramp[i];
      Wide by_ramp = 0.f;
      for (int c = 0; c < kChannels; ++c) {
        changes[c] += pixels_[at][c] * shown * ramp;
        by_ramp += pixels_[at][c] * shown * shade.change[c];
      }
      total += by_ramp = by_ramp * below(0.f, ramp) * below(ramp, 1.f);
      by_x += by_ramp * ((columns_of(at % across_) + 0.5f) / grid_.scale_x - shade.from.x);
      by_y += by_ramp * ((rows_of(at / across_) + (top_ + 0.5f)) / grid_.scale_y - shade.from.y);
    });
    const Point moment{sum(by_x), sum(by_y)}, slope = shade.per_unit();
    const Point to = dot(slope, slope) * moment - 2 * dot(moment, slope) * slope;
    return {-sum(total) * slope - to, to, {{sum(changes[0]), sum(changes[1]), sum(changes[2])}}};
  }

  // The integral along each chord.
  void follow(uint32_t number, const Coverage& coverage, Band& band) const {
    const Flattened& layer = layers_[number];
    // Only the blocks of its runs have been written.
    unsigned first[kBandStrips] = {}, count[kBandStrips] = {};
    for (const Coverage::Run& run : coverage.runs) {
      first[run.strip] = run.first * kBlockColumns;
      count[run.strip] = (run.end - run.first) * kBlockColumns;
    }
    const auto *pulls = reinterpret_cast<const float*>(pull_.data()),
               *stiffnesses = reinterpret_cast<const float*>(stiffness_.data());
    const Rect area{0, top_, grid_.width, top_ + rows_.height};
    const size_t strip_floats = across_ * Wide::kSize;
    for (uint32_t k = 0; k < layer.chords.size(); ++k) {
      const Chord& chord = layer.chords[k];
      if (max(chord.from.y, chord.to.y) < area.y0 || min(chord.from.y, chord.to.y) >= area.y1)
        continue;
      float pull = 0, late = 0, stiffness = 0;
      for_each_crossed(chord, area, [&](unsigned x, unsigned y, float from, float to) {
        const unsigned strip = (y - top_) / kStripRows;
        if (x - first[strip] >= count[strip]) return;
        const size_t at = strip * strip_floats + x * kStripRows + y % kStripRows;
        pull += pulls[at] * (to - from);
        late += pulls[at] * (to - from) * (to + from);
        stiffness += stiffnesses[at] * (to - from);
      });
      const float alpha = layer.paint.alpha, scale = alpha * length(chord.to - chord.from);
      band.crossings.push_back(
          {number, k, {scale * (pull - late / 2), scale * late / 2, scale * alpha * stiffness}});
    }
  }

  const Grid& grid_;
  const TargetBlocks& target_;
  const std::span<const Flattened> layers_;
  const Paint background_;
  const size_t across_;
  int top_ = 0;
  Grid rows_{};
  Buffer<Pixel> pixels_, changes_;
  size_t used_ = 0;     // Of changes_.
  Buffer<Wide> reach_;  // The square of importance times transmittance.
  Buffer<Wide> pull_, stiffness_;
  std::vector<Coverage> coverages_;
  Rasterizer rasterizer_;
};

SlopeFinder::SlopeFinder(Pixels pixels, const Grid& grid, bool transparent, bool weighted)
    : grid(grid),
      target_(pixels, grid, transparent),
      bands_((grid.height + kBandRows - 1) / kBandRows) {
  if (!weighted) target_.importance.clear();
}

void SlopeFinder::measure(std::span<const Flattened> layers, const Paint& background, int part,
                          int part_count) {
  const auto run = [&](auto walk) {
    for (int band = part; band < std::ssize(bands_); band += part_count)
      walk.measure(band, bands_[band]);
  };
  if (target_.transmittance.empty()) return run(Walk<kChannels>(*this, layers, background));
  run(Walk<kChannels + 1>(*this, layers, Paint{}));
}

void SlopeFinder::total(std::span<const Flattened> layers, Slopes& out) const {
  out.error = 0;
  out.background = {};
  out.paints.assign(layers.size(), {});
  out.chords.resize(layers.size());
  for (size_t k = 0; k < layers.size(); ++k) out.chords[k].assign(layers[k].chords.size(), {});
  for (const Band& band : bands_) {
    out.error += band.error;
    add(out.background, band.background);
    for (const auto& [number, slope] : band.layers) add(out.paints[number], slope);
    for (const auto& [layer, chord, slope] : band.crossings) {
      ChordSlope& sums = out.chords[layer][chord];
      sums = {sums.start + slope.start, sums.end + slope.end, sums.stiffness + slope.stiffness};
    }
  }
}

}  // namespace strokewise
