#include "descend/descent.hpp"

namespace strokewise {
namespace {

// How much of Adam's two averages each step replaces.
constexpr float kMeanRate = 0.08f, kSquareRate = 0.17f;
// A path of this side moves at the given rate. Others' rates follow their sides to this power.
constexpr float kUsualSide = 32, kSidePower = 0.2f;
// Where the target is smooth, a fainter path could not come back.
constexpr float kFaintest = 0.02f;

}  // namespace

Descent::Descent(std::vector<Layer> layers, const Paint& background, Pixels target,
                 const Grid& grid, float tolerance)
    : layers_(std::move(layers)),
      background_(background),
      tolerance_(tolerance),
      finder_(target, grid, background.alpha == 0, true),
      flattened_(layers_.size()),
      parts_(layers_.size()) {
  for (size_t k = 0; k < layers_.size(); ++k) flatten(k);
}

void Descent::flatten(size_t number) {
  const Layer& layer = layers_[number];
  const Grid& grid = finder_.grid;
  Flattened& flat = flattened_[number];
  const Box box = layer.shape ? bounds(*layer.shape) : layer.path.bounds();
  flat.box = {box.x0 * grid.scale_x, box.y0 * grid.scale_y, box.x1 * grid.scale_x,
              box.y1 * grid.scale_y};
  flat.paint = layer.paint;
  flat.shade = layer.path.shade;
  flat.shape = layer.shape ? &*layer.shape : nullptr;
  flat.chords.clear();
  parts_[number].clear();
  const float tolerance = tolerance_ / max(grid.scale_x, grid.scale_y);
  uint32_t first = 0;
  for (const auto& contour : layer.path.contours) {
    uint32_t start = first - 1;
    for (const Segment& segment : contour) start += segment.degree;
    for (const Segment& segment : contour) {
      for_each_chord(
          segment, segment.chords_for(tolerance), [&](Chord chord, float from, float to) {
            flat.chords.push_back({grid.on_raster(chord.from), grid.on_raster(chord.to)});
            parts_[number].push_back({&segment, start, first, from, to});
          });
      start = (first += segment.degree) - 1;
    }
  }
}

double Descent::find_slopes() {
  finder_.total(flattened_, slopes_);
  return slopes_.error;
}

std::vector<Point> Descent::point_slopes(size_t layer) const {
  const std::vector<Part>& parts = parts_[layer];
  std::vector<Point> points(parts.empty() ? 0 : parts.back().first + parts.back().segment->degree);
  for (size_t k = 0; k < parts.size(); ++k) {
    const auto& [segment, start, first, from, to] = parts[k];
    const Chord& chord = flattened_[layer].chords[k];
    const ChordSlope& slope = slopes_.chords[layer][k];
    const Point normal = finder_.grid.on_raster(outward(unit(chord.to - chord.from)));
    const auto early = segment->shares(from), late = segment->shares(to);
    for (int i = 0; i <= segment->degree; ++i) {
      Point& point = points[i ? first + i - 1 : start];
      point = point + (early[i] * slope.start + late[i] * slope.end) * normal;
    }
  }
  return points;
}

// Scales a path about its centre.
void Descent::keep_within(size_t layer, const Extent& extent) {
  const Grid& grid = finder_.grid;
  std::vector<Point> points;
  for (const Chord& chord : flattened_[layer].chords)
    points.push_back({chord.to.x / grid.scale_x, chord.to.y / grid.scale_y});
  const float scale = extent.scale_for(diameter(points));
  if (points.empty() || scale == 1) return;
  const auto [x0, y0, x1, y1] = layers_[layer].path.bounds();
  const Point centre{(x0 + x1) / 2, (y0 + y1) / 2};
  for (auto& contour : layers_[layer].path.contours) {
    for (Segment& segment : contour) {
      for (Point& p : std::span(segment.p, segment.degree + 1)) p = centre + scale * (p - centre);
    }
  }
  flatten(layer);
}

void Descent::move(const Rates& rates, const Extent& extent) {
  ++steps_;
  const float mean_share = 1 - std::pow(1 - kMeanRate, steps_),
              square_share = 1 - std::pow(1 - kSquareRate, steps_);
  const float unbias = sqrt(square_share) / mean_share;
  size_t next = 0;
  // Numbers that move together share their second average, so a point's step has its slope's
  // direction.
  const auto step = [&](float slope, float square, float rate) {
    if (next == momenta_.size()) momenta_.emplace_back();
    Momentum& momentum = momenta_[next++];
    momentum.mean += kMeanRate * (slope - momentum.mean) + 1e-20f;  // No subnormal numbers.
    momentum.square += kSquareRate * (square + 1e-14f - momentum.square);
    return -rate * unbias * momentum.mean / sqrt(momentum.square);
  };
  const auto move_point = [&](Point& point, Point slope, float rate) {
    const float square = dot(slope, slope) / 2;
    point.x += step(slope.x, square, rate);
    point.y += step(slope.y, square, rate);
  };
  const auto move_within = [&](float& value, float slope, float rate, float low, float high) {
    if (rate > 0) value = clamp(value + step(slope, slope * slope, rate), low, high);
  };

  for (int c = 0; c < kChannels; ++c)
    move_within(background_.color[c], slopes_.background.color[c], rates.background, -kHalf, kHalf);
  const float scale = max(finder_.grid.scale_x, finder_.grid.scale_y);
  for (size_t k = 0; k < layers_.size(); ++k) {
    auto& [path, paint, shape, frozen] = layers_[k];
    if (frozen) continue;
    const PaintSlope& slope = slopes_.paints[k];
    for (int c = 0; c < kChannels; ++c)
      move_within(paint.color[c], slope.color[c], rates.color, -kHalf, kHalf);
    move_within(paint.alpha, slope.alpha, rates.alpha, min(paint.alpha, kFaintest), 1);
    if (std::optional<Shade>& shade = path.shade; shade && rates.shade > 0) {
      const float rate = rates.shade * length(shade->to - shade->from);
      move_point(shade->from, slope.shade.from, rate);
      move_point(shade->to, slope.shade.to, rate);
      for (int c = 0; c < kChannels; ++c)
        move_within(shade->change[c], slope.shade.change[c], rates.color, -kHalf - paint.color[c],
                    kHalf - paint.color[c]);
    }
    if (rates.point > 0) {
      const Box& box = flattened_[k].box;
      const float side = clamp(max(box.x1 - box.x0, box.y1 - box.y0), 1,
                               std::max(finder_.grid.width, finder_.grid.height));
      const float rate = rates.point * std::pow(side / kUsualSide, kSidePower) / scale;
      const std::vector<Point> slopes = point_slopes(k);
      const Point* next_slope = slopes.data();
      for (auto& contour : path.contours) {
        for (size_t s = 0; s < contour.size(); ++s) {
          for (int i = 1; i <= contour[s].degree; ++i)
            move_point(contour[s].p[i], *next_slope++, rate);
          contour[(s + 1) % contour.size()].p[0] = contour[s].end();
        }
      }
    }
    flatten(k);
    if (!extent.is_free()) keep_within(k, extent);
  }
}

}  // namespace strokewise
