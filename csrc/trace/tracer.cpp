#include "trace/tracer.hpp"

#include "descend/descent.hpp"
#include "trace/labels.hpp"

namespace strokewise::tracing {
namespace {

constexpr float kClean = 1.3f;      // Noise under this many levels is rounding.
constexpr float kHardEdge = 1.04f;  // In pixels. Narrower edges have no antialiasing.
// Of a line, in cubic pixels. Noise adds the second for each level. A hard edge is only known to
// within a pixel.
constexpr float kPrice = 0.035f, kNoisePrice = 0.015f, kHardPrice = 1.5f;
// Lossy files keep colour at half the resolution, so there brightness must place the edges.
constexpr float kLossySaturation = 0.45f;

Tone opaque_tone(const Channels<float>& levels) {
  return make_tone(levels[0], levels[1], levels[2], 0);
}

// Lines that are all but level or upright become so, and so do the handles that run on from them.
void square_up(Spline& spline, float price, Point size) {
  for (size_t k = 0; k < spline.size(); ++k) {
    Piece &before = spline[(k + spline.size() - 1) % spline.size()],
          &after = spline[(k + 1) % spline.size()];
    Segment& line = spline[k].curve;
    if (line.degree > 1) continue;
    for (float Point::* axis : {&Point::x, &Point::y}) {
      const float from = line.p[0].*axis, to = line.p[1].*axis,
                  span = length(line.p[1] - line.p[0]);
      if (squared(to - from) * span / 12 > price / 2 ||
          std::abs(to - from) > min(0.05f * span, 0.6f))
        continue;
      float place = (from + to) / 2;
      for (const float border : {0.f, size.*axis})
        place = std::abs(place - border) < 0.2f ? border : place;
      line.p[0].*axis = line.p[1].*axis = before.curve.p[before.curve.degree].*axis =
                                              after.curve.p[0].*axis = place;
      if (spline[k].is_smooth) before.curve.p[2].*axis = place;
      if (after.is_smooth) after.curve.p[1].*axis = place;
    }
  }
}

float area_of(const Spline& spline) {
  float twice = 0;
  for (const Piece& piece : spline) {
    for_each_chord(piece.curve, 4, [&](Chord chord, float, float) {
      twice += cross(chord.from - spline[0].curve.p[0], chord.to - chord.from);
    });
  }
  return twice / 2;
}

// A piece is measured in bins, each of which has some chords.
struct Bins {
  int count, chords;

  explicit Bins(const Segment& curve) {
    constexpr float kShortest = 1, kMost = 24;
    count = static_cast<int>(clamp(
        (length(curve.at(0.5f) - curve.p[0]) + length(curve.end() - curve.at(0.5f))) / kShortest +
            0.5f,
        2, kMost));
    chords = (curve.chords_for(kPathTolerance / 2) + count - 1) / count;
  }
};

}  // namespace

Tracer::Tracer(Pixels target, int width, int height, const Goal& goal)
    : goal_(goal),
      bytes_(target.bytes),
      target_(target.data, target.at(static_cast<size_t>(width) * height)),
      picture_(read_picture(target, width, height)) {
  const auto [found, edge_width] = survey(picture_);
  const float noise = found < kClean || goal.is_stencil ? 0 : min(found, 8);
  const bool is_hard = edge_width < kHardEdge;
  tolerance_ = {.noise = noise,
                .coarseness = 1 / squared(goal.detail),
                .least_pixels = is_hard ? 3.5f : 0.9f + noise / 4,
                .allows_gradients = !goal.most_colors && goal.palette.empty(),
                .most_regions = goal.most_paths + goal.has_ground};
  saturation_ = noise > 0 ? kLossySaturation : 1;
  if (saturation_ < 1) {
    for (Tone& tone : picture_.values) tone = saturated(tone, saturation_);
  }
  price_ = (is_hard ? kHardPrice : kPrice + kNoisePrice * noise) * tolerance_.coarseness;
  if (noise > 0) smoothed_ = smoothed(picture_, 6 + 4 * noise, 3);
  filling_ = goal.is_stencil ? stencil_fills(picture_) : find_fills(quiet(), tolerance_);
}

void Tracer::choose_colors() {
  Labels labels = filling_.labels;
  fills_ = filling_.fills;
  for (Fill& fill : fills_) fill.area = 0;
  for (const int label : labels.values) ++fills_[label].area;
  std::vector<int> kept =
      reduce_fills(fills_, goal_.most_colors ? goal_.most_colors : fills_.size());
  for (size_t k = 0; k < fills_.size() && !goal_.palette.empty(); ++k) {
    const Tone own = fills_[k].tone, clear = make_tone(kGrey, kGrey, kGrey, kWhollyClear);
    const float alpha = fills_[k].alpha();
    float nearest = INFINITY;
    for (const Channels<float>& color : goal_.palette) {
      const Tone tone = clear + (saturated(opaque_tone(color), saturation_) - clear) * alpha;
      if (apart(tone, own) < nearest) nearest = apart(tone, own), fills_[k].tone = tone;
    }
    for (kept[k] = 0; apart(fills_[kept[k]].tone, fills_[k].tone) > 0;) ++kept[k];
  }
  // An edge is measured against the colours that are painted, so those must be the image's.
  double change = 0;
  for (int& label : labels.values)
    change += apart(filling_.fills[label].mean(), fills_[kept[label]].mean()), label = kept[label];
  is_exact_ = change < 30.0 * labels.values.size();

  if (goal_.has_ground) {
    std::vector<float> claims(fills_.size());
    labels.for_each([&](Pixel p) {
      claims[labels[p]] +=
          p.x == 0 || p.y == 0 || p.x + 1 == labels.width || p.y + 1 == labels.height;
    });
    for (size_t k = 0; k < fills_.size(); ++k) {
      if (goal_.ground)
        claims[k] = 1 - apart(fills_[k].tone, saturated(opaque_tone(*goal_.ground), saturation_)) /
                            squared(4 + 2 * tolerance_.noise);
      if (!fills_[k].is_flat() || kept[k] != static_cast<int>(k)) claims[k] = 0;
    }
    const auto best = std::ranges::max_element(claims);
    if (*best > 0) ground_ = best - claims.begin();
  }
  stacking_.emplace(fills_, std::move(labels), ground_);
}

Prices Tracer::prices_for(const Contour& contour) const {
  return {contour.price,
          [this, region = contour.region](Point p) { return stacking_->exposure(p, region); }};
}

void Tracer::outline() {
  // A line's price grows with its contour, from small print up to what the image's size allows.
  // So a larger copy of a picture gets about the same segments.
  constexpr float kUsualLoop = 150, kUsualSide = 256, kLeastScale = 0.3f;
  const float most_scale =
      std::pow(max(std::max(picture_.width, picture_.height) / kUsualSide, 1), 1.5f);
  label_the_rest(filling_, quiet(), tolerance_);
  remove_specks(filling_, quiet(), tolerance_);
  choose_colors();
  const EdgeFinder edges{picture_, filling_, *stacking_, tolerance_.noise};
  for (const int region : stacking_->order) {
    for (const Loop& loop : stacking_->loops(region)) {
      Contour contour{
          region, {}, price_ * clamp(loop.size() / kUsualLoop, kLeastScale, most_scale)};
      contour.spline = edges.first_spline(loop, region, prices_for(contour));
      if (!contour.spline.empty()) contours_.push_back(std::move(contour));
    }
  }
}

void Tracer::fit(bool simplifies, int part, int part_count) {
  for (size_t k = part; k < contours_.size(); k += part_count) {
    const Prices prices = prices_for(contours_[k]);
    polish(contours_[k].spline, prices);
    if (simplifies) simplify(contours_[k].spline, prices);
  }
}

Paint Tracer::paint_of(const Tone& tone, float saturation) const {
  const float alpha = Fill{tone}.alpha(), exact = max(1 - tone[kClearLane] / kWhollyClear, 1e-3f);
  const Tone levels = saturated(tone, saturation);
  Paint paint{{}, alpha};
  for (int c = 0; c < kChannels; ++c)
    paint.color[c] = clamp((levels[c] - kGrey) / 255 / exact, -kHalf, kHalf);
  return paint;
}

Paint Tracer::background() const {
  if (!goal_.has_ground) return {};
  if (goal_.ground) return to_paint(goal_.ground->channel, 1);
  return paint_of(fills_[ground_ == kNone ? stacking_->regions[0].fill : ground_].mean(),
                  1 / saturation_);
}

bool Tracer::measure() {
  // Both sides of a thin line answer the same residual, and whole steps would overshoot.
  constexpr float kStep = 0.8f, kFurthest = 0.8f;
  if (!is_exact_) return false;
  if (!finder_) {
    const int bytes = goal_.has_ground ? kChannels : kChannels + 1;
    finder_.emplace(Pixels{to_bytes(picture_, bytes).data(), bytes},
                    Grid{picture_.width, picture_.height, 1, 1}, !goal_.has_ground, false);
  }
  std::vector<Flattened> layers(stacking_->order.size(),
                                {{}, {INFINITY, INFINITY, -INFINITY, -INFINITY}});
  for (const auto& [region, spline, price] : contours_) {
    Flattened& layer = layers[stacking_->regions[region].height];
    const Fill& fill = fills_[stacking_->regions[region].fill];
    layer.paint = paint_of(fill.tone, 1);
    if (!fill.is_flat())
      layer.shade = {fill.axis.from,
                     fill.axis.to,
                     {{fill.change[0] / 255, fill.change[1] / 255, fill.change[2] / 255}}};
    for (const Piece& piece : spline) {
      const Bins bins(piece.curve);
      for_each_chord(piece.curve, bins.count * bins.chords, [&](Chord chord, float, float) {
        layer.chords.push_back(chord);
        layer.box.include(chord.to);
      });
    }
  }
  Slopes slopes;
  finder_->measure(layers, ground_ == kNone ? background() : paint_of(fills_[ground_].tone, 1), 0,
                   1);
  finder_->total(layers, slopes);

  std::vector<size_t> taken(layers.size());
  for (Contour& contour : contours_) {
    auto& [region, spline, price] = contour;
    const int height = stacking_->regions[region].height;
    const Prices prices = prices_for(contour);
    // Translucent regions only abut. They keep the samples that they share, or they would overlap.
    if (!stacking_->regions[region].is_opaque) continue;
    for (Piece& piece : spline) {
      const Bins bins(piece.curve);
      std::vector<Sample> samples;
      for (int bin = 0; bin < bins.count; ++bin) {
        float pull = 0, stiffness = 0, span = 1e-3f;
        for (int i = 0; i < bins.chords; ++i) {
          const Chord& chord = layers[height].chords[taken[height]];
          const ChordSlope& slope = slopes.chords[height][taken[height]++];
          pull += slope.start + slope.end, stiffness += slope.stiffness,
              span += length(chord.to - chord.from);
        }
        const float t = (bin + 0.5f) / bins.count;
        const Point at = piece.curve.at(t);
        const float seen = trust_in(255 * 255 * stiffness / span, tolerance_.noise);
        // The samples before say whether the image has an edge here at all.
        float trust = 1e-3f;
        bool was_hidden = false;
        for (float nearest = INFINITY; const Sample& old : piece.samples) {
          const float distance = std::abs(old.t - t);
          if (distance < nearest) nearest = distance, was_hidden = old.is_hidden;
          if (!old.is_hidden) trust = max(trust, old.trust);
        }
        if (piece.samples.empty()) trust = seen + 1e-3f;
        const float held = was_hidden ? hidden_trust(at, prices) : 0.02f * trust;
        const float shift = clamp(-kStep * pull / (stiffness + 1e-9f), -kFurthest, kFurthest) *
                            seen / (seen + held);
        const bool is_on_border =
            min(min(at.x, at.y), min(picture_.width - at.x, picture_.height - at.y)) < 0.1f;
        samples.push_back({at + shift * outward(unit(piece.curve.velocity(t))), span,
                           was_hidden     ? held + seen
                           : is_on_border ? trust
                                          : min(seen + held, trust),
                           was_hidden, t});
      }
      piece.samples = std::move(samples);
    }
  }
  return true;
}

// One that is partly hidden must stay so, and cover nothing that should show.
std::optional<Oval> Tracer::oval_of(const Contour& contour, bool is_alone) const {
  constexpr float kMargin = 1.2f;  // In pixels, within which a pixel may be of either side.
  const auto& [region, spline, price] = contour;
  const std::optional<Oval> oval = find_oval(spline, prices_for(contour));
  const auto has_hidden = [](const Piece& piece) {
    return std::ranges::any_of(piece.samples, &Sample::is_hidden);
  };
  if (!oval || std::ranges::none_of(spline, has_hidden)) return oval;
  if (!is_alone) return {};
  for (const Pixel p : stacking_->regions[region].rim) {
    if (oval->distance(p.centre()) > kMargin) return {};
  }
  // Its hidden part may not run along the edge of its cover, where it would show as a fringe.
  const int steps = static_cast<int>(min(kPi * (oval->rx + oval->ry), 1e4f));
  int grazes = 0;
  for (int i = 0; i < steps; ++i) {
    const Point at = oval->at(360.f * i / steps);
    bool is_own = false;
    for (const Pixel side : kSides)
      is_own |= stacking_->map.under(at + kMargin * Point{1.f * side.x, 1.f * side.y}) == region;
    grazes += !is_own && stacking_->exposure(at, region) > 0;
  }
  bool is_sound = grazes < 8;
  const Labels& map = stacking_->map;
  const Pixel centre{static_cast<int>(oval->centre.x), static_cast<int>(oval->centre.y)};
  if (is_sound) {
    map.for_each_around(centre, static_cast<int>(max(oval->rx, oval->ry)), [&](Pixel p) {
      is_sound &= map[p] == region || stacking_->covers(map[p], region) ||
                  oval->distance(p.centre()) > -kMargin;
    });
  }
  return is_sound ? oval : std::nullopt;
}

std::vector<Tracer::Traced> Tracer::result() const {
  std::vector<Traced> all;
  for (size_t k = 0; k < contours_.size(); ++k) {
    const int region = contours_[k].region;
    const Fill& fill = fills_[stacking_->regions[region].fill];
    const bool is_first = k == 0 || contours_[k - 1].region != region;
    const bool is_alone =
        is_first && (k + 1 == contours_.size() || contours_[k + 1].region != region);
    if (is_first) {
      Traced& traced = all.emplace_back(Traced{{}, {}, paint_of(fill.tone, 1 / saturation_)});
      const Paint last = paint_of(fill.tone + fill.change, 1 / saturation_);
      if (!fill.is_flat()) traced.path.shade = fill.axis;
      for (int c = 0; c < kChannels && !fill.is_flat(); ++c)
        traced.path.shade->change[c] = last.color[c] - traced.paint.color[c];
    }
    Spline spline = contours_[k].spline;
    std::vector<Segment>& contour = all.back().path.contours.emplace_back();
    if (const std::optional<Oval> oval = oval_of(contours_[k], is_alone)) {
      contour = oval->contour(area_of(spline) > 0);
      if (is_alone && fill.is_flat()) all.back().oval = oval;
    } else {
      square_up(spline, contours_[k].price,
                {static_cast<float>(picture_.width), static_cast<float>(picture_.height)});
      for (const Piece& piece : spline) contour.push_back(piece.curve);
    }
  }
  if (std::ranges::any_of(all, [](const Traced& each) { return each.path.shade.has_value(); }))
    refine_gradients(all);
  return all;
}

// A gradient may start and end well inside its shape, which a plane through its colours misses.
void Tracer::refine_gradients(std::vector<Traced>& all) const {
  constexpr int kSteps = 40;
  constexpr double kPixels = 128 * 128;
  constexpr Rates kRates{.color = 0.004f, .shade = 0.01f};
  const int width = picture_.width, height = picture_.height;
  const Grid grid = shrunk({width, height, 1, 1}, kPixels);
  std::vector<uint8_t> small(static_cast<size_t>(grid.width) * grid.height * bytes_);
  shrink({target_.data(), bytes_}, width, height, small.data(), grid.width, grid.height);
  std::vector<Descent::Layer> layers;
  for (const Traced& each : all) layers.push_back({each.path, each.paint, {}, !each.path.shade});
  Descent descent(std::move(layers), background(), {small.data(), bytes_}, grid,
                  kPaintingTolerance);
  for (int step = 0; step < kSteps; ++step) {
    const float ease = 1 - static_cast<float>(step) / kSteps;
    descent.measure(0, 1);
    descent.find_slopes();
    descent.move({.color = ease * kRates.color, .shade = ease * kRates.shade});
  }
  for (size_t k = 0; k < all.size(); ++k)
    all[k].paint = descent.layers()[k].paint, all[k].path = descent.layers()[k].path;
}

}  // namespace strokewise::tracing
