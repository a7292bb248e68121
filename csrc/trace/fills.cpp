#include "trace/fills.hpp"

#include <set>
#include <tuple>

namespace strokewise::tracing {
namespace {

// The sums that fit a colour or a linear gradient to some pixels.
struct Patch {
  double area = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0, c[4] = {}, cx[4] = {}, cy[4] = {};

  void add(Point p, const Tone& tone) {
    const double px = p.x, py = p.y;
    area += 1, x += px, y += py, xx += px * px, xy += px * py, yy += py * py;
    for (int k = 0; k < 4; ++k) c[k] += tone[k], cx[k] += px * tone[k], cy[k] += py * tone[k];
  }
  Patch operator+(const Patch& other) const {
    using Sums = std::array<double, sizeof(Patch) / sizeof(double)>;
    Sums sums = std::bit_cast<Sums>(*this);
    for (size_t k = 0; const double value : std::bit_cast<Sums>(other)) sums[k++] += value;
    return std::bit_cast<Patch>(sums);
  }
  Tone mean() const { return make_tone(c[0] / area, c[1] / area, c[2] / area, c[3] / area); }
  Point centre() const { return {static_cast<float>(x / area), static_cast<float>(y / area)}; }

  struct Slope {
    float gain;  // The squared error that it removes.
    Point heading;
    Tone per_pixel;
  };
  // SVG's gradients have one direction for all channels: the first eigenvector, once whitened.
  Slope slope() const {
    const double a = std::sqrt(xx - x * x / area + area / 4), b = (xy - x * y / area) / a;
    const double d = std::sqrt(yy - y * y / area + area / 4 - b * b);
    float us[4] = {}, vs[4] = {};
    for (int k = 0; k < kChannels; ++k) {
      us[k] = (cx[k] - c[k] * x / area) / a;
      vs[k] = (cy[k] - c[k] * y / area - b * us[k]) / d;
    }
    const Tone u = Tone::load(us), v = Tone::load(vs);
    const float uu = dot(u, u), uv = dot(u, v), vv = dot(v, v);
    const float gain = (uu + vv) / 2 + sqrt(squared(uu - vv) / 4 + uv * uv);
    const Point first = unit(uu > vv ? Point{gain - vv, uv} : Point{uv, gain - uu});
    const Point axis{static_cast<float>((first.x - b * first.y / d) / a),
                     static_cast<float>(first.y / d)};
    return {gain, unit(axis), (u * first.x + v * first.y) * length(axis)};
  }
};

struct Border {
  int a, b;
  float length, steps;  // The second is the sum of the differences across it.
};

// Joins the borders of each pair of sets.
void gather(std::vector<Border>& borders, Sets& sets) {
  std::vector<int> starts(sets.size() + 1), places(sets.size(), kNone);
  for (Border& border : borders) {
    const int a = sets.root(border.a), b = sets.root(border.b);
    ++starts[border.a = std::min(a, b)];
    border.b = std::max(a, b);
  }
  for (int set = 0; set < sets.size(); ++set) starts[set + 1] += starts[set];
  std::vector<Border> sorted(borders.size());
  for (const Border& border : borders) sorted[--starts[border.a]] = border;
  borders.clear();
  for (const Border& border : sorted) {
    if (border.a == border.b) continue;
    if (int& place = places[border.b]; place != kNone && borders[place].a == border.a) {
      borders[place].length += border.length;
      borders[place].steps += border.steps;
    } else {
      place = borders.size();
      borders.push_back(border);
    }
  }
}

// The squared error that joining two patches adds, as a share of what their border is worth.
float joining_cost(const Patch& a, const Patch& b, const Border& border,
                   const Tolerance& tolerance) {
  // Of squared error, for a pixel of a border. One that the image does not show has to earn more.
  constexpr float kBorderWorth = 60, kSoftBorderWorth = 900, kPatchPixels = 4;
  // A border is soft where the step across it is under this share of the difference in means.
  constexpr float kSoftStep = 0.3f, kUnequal = 8;
  // So is a low step beside a narrow band. These are in levels and in pixels.
  constexpr float kSteepestShading = 16, kBandWidth = 3;
  constexpr float kNoiseWorth = 20;  // More for a pixel of a border, for each squared level.
  const float contrast = apart(a.mean(), b.mean());
  const float step = border.steps / border.length;
  const bool is_band = step < kSteepestShading && min(a.area, b.area) < kBandWidth * border.length;
  const bool is_soft = is_band || squared(step / kSoftStep) < contrast;
  float cost = contrast * a.area * b.area / (a.area + b.area);
  const float worth =
      (border.length + kPatchPixels) * tolerance.coarseness *
      ((is_soft ? kSoftBorderWorth : kBorderWorth) + kNoiseWorth * squared(tolerance.noise));
  const bool is_opaque = max(a.c[kClearLane] / a.area, b.c[kClearLane] / b.area) < 2;
  if (tolerance.allows_gradients && is_opaque &&
      (is_soft || max(a.area, b.area) > kUnequal * min(a.area, b.area)))
    cost += a.slope().gain + b.slope().gain - (a + b).slope().gain;
  return cost / worth;
}

// Joins neighbours, the most alike first. `labels` then name the first patch of each set.
void join_patches(std::vector<Patch>& patches, Labels& labels, const Picture& picture,
                  const Tolerance& tolerance) {
  constexpr int kMostRounds = 40;
  std::vector<Border> borders;
  labels.for_each_pair([&](Pixel p, Pixel q) {
    if (labels[p] != labels[q] && labels[p] != kNone && labels[q] != kNone)
      borders.push_back({labels[p], labels[q], 1, sqrt(apart(picture[p], picture[q]))});
  });
  Sets sets(patches.size());
  int count = patches.size();
  float limit = 1.f / 64;
  for (int round = 0; round < kMostRounds && !borders.empty(); ++round) {
    gather(borders, sets);
    const int before = count;
    for (const Border& border : borders) {
      const int a = sets.root(border.a), b = sets.root(border.b);
      if (a == b || joining_cost(patches[a], patches[b], border, tolerance) > limit) continue;
      patches[sets.join(a, b)] = patches[a] + patches[b];
      --count;
    }
    if (limit < 1) {
      limit *= 2;
    } else if (count == before) {
      break;
    }
  }
  for (int& label : labels.values) label = label == kNone ? kNone : sets.root(label);
}

// Patches of pixels that round to one colour.
int first_patches(const Picture& picture, const Tolerance& tolerance, Labels& labels) {
  const float per_cell = 1 / min(6 + 2 * tolerance.noise, 24);
  picture.for_each([&](Pixel p) {
    const Tone::Ints cell = (clamp(picture[p], 0.f, 255.f) * per_cell + 0.5f).ints(0);
    if (!is_blend(picture, p, tolerance.noise))
      labels[p] = cell[0] | cell[1] << 7 | cell[2] << 14 | cell[3] << 21;
  });
  return number_components(labels);
}

bool is_inside(const Labels& labels, Pixel p, int depth) {
  for (const Pixel side : kSides) {
    for (int i = 1; i <= depth; ++i) {
      if (labels.nearest(p + Pixel{i * side.x, i * side.y}) != labels[p]) return false;
    }
  }
  return true;
}

// A patch that is a few pixels wide.
struct Solid {
  Patch inner, innermost;  // The pixels that its neighbours have not tinted.
  Point heading{};
  Box extent{};  // Along the heading, from the centre.
  std::set<int> touching;
  int fill = kNone;

  Point at(float along) const { return inner.centre() + along * heading; }
};

Fill fill_of(const Solid& solid, const Tolerance& tolerance) {
  const Patch& inner = solid.inner;
  const Box& extent = solid.extent;
  // The least change along a gradient in levels, and the least squared error that it removes.
  constexpr float kLeastChange = 10, kLeastGain = 3000;
  Fill flat{inner.mean()};
  // Noise is clipped at black and white, which would leave them a little grey.
  for (const float level : {0.f, 255.f}) {
    if (const Tone pure = make_tone(level, level, level, 0);
        apart(flat.tone, pure) < squared(0.6f * tolerance.noise))
      flat.tone = pure;
  }
  const auto [gain, heading, per_pixel] = inner.slope();
  const float least = max(kLeastGain * (1 + squared(tolerance.noise)) * tolerance.coarseness,
                          inner.area * squared(kLeastChange + 2 * tolerance.noise) / 16);
  if (!tolerance.allows_gradients || flat.alpha() < 1 || gain < least) return flat;
  return {flat.tone + per_pixel * extent.x0,
          per_pixel * (extent.x1 - extent.x0),
          {solid.at(extent.x0), solid.at(extent.x1), {}}};
}

// Gradients come first, and then the largest. Each lends its fill to later ones that it suits.
std::vector<Fill> share_fills(std::vector<Solid>& solids, const Tolerance& tolerance) {
  constexpr float kGradientSlack = 8;  // In levels. Its ends are only roughly known as yet.
  std::vector<Fill> own, fills;
  std::vector<std::tuple<bool, float, int>> order;
  for (const Solid& solid : solids) {
    own.push_back(fill_of(solid, tolerance));
    order.emplace_back(own.back().is_flat(), -solid.inner.area, order.size());
  }
  std::ranges::sort(order);
  for (const auto& [is_flat, _, place] : order) {
    Solid& solid = solids[place];
    const float area = solid.inner.area;
    // In levels. The mean of a small or a noisy patch is less sure.
    const float slack = 4 + tolerance.noise * (1 + 3 / sqrt(sqrt(area))) + 16 / area;
    float nearest = tolerance.coarseness;
    for (int k = 0; k < std::min<int>(fills.size(), kMostFills); ++k) {
      // A gradient is flat past its ends, but only in its own shape.
      const auto has_it = [&](int other) { return solids[other].fill == k; };
      if (is_flat != fills[k].is_flat() &&
          !(is_flat && std::ranges::any_of(solid.touching, has_it)))
        continue;
      float distance = 0;
      for (const float along : {solid.extent.x0, 0.f, solid.extent.x1})
        distance =
            max(apart(fills[k].at(solid.at(along)), own[place].at(solid.at(along))), distance);
      distance /= squared(slack + (fills[k].is_flat() ? 0 : kGradientSlack));
      if (distance < nearest) nearest = distance, solid.fill = k;
    }
    if (solid.fill == kNone) solid.fill = fills.size(), fills.push_back(own[place]);
  }
  return fills;
}

}  // namespace

float Fill::alpha() const {
  constexpr float kUnseen = 0.012f;  // Three levels.
  const float alpha = 1 - tone[kClearLane] / kWhollyClear;
  return alpha < kUnseen ? 0 : alpha > 1 - 2 * kUnseen ? 1 : alpha;
}

bool is_blend(const Picture& picture, Pixel p, float noise) {
  // In levels: the least step to each side, and how far it may be from their mix.
  const float least = squared(3 + noise);
  constexpr float kOffShare = 0.25f;
  const Tone own = picture[p];
  const auto change = [&](int x, int y) { return picture.nearest({p.x + x, p.y + y}) - own; };
  Tone a = change(-1, 0), b = change(1, 0);
  const Tone up = change(0, -1), down = change(0, 1);
  const int y = dot(up * up + down * down - a * a - b * b, 1.f) > 0, x = 1 - y;
  if (y) a = up, b = down;
  const float aa = dot(a, a), bb = dot(b, b), ab = dot(a, b), span = aa + bb - 2 * ab;
  if (!(min(aa, bb) > least && span > 16 * least && ab < 0 &&
        aa * bb - ab * ab < squared(kOffShare * span)))
    return false;
  // A slope that goes on evenly to both sides is a steep gradient.
  const auto goes_on = [&](int from) {
    const Tone further = change((from + 2) * x, (from + 2) * y) - change(from * x, from * y);
    return apart(further, b - a) < span / 4;
  };
  return !(goes_on(-3) && goes_on(1));
}

Filling find_fills(const Picture& picture, const Tolerance& tolerance) {
  Labels labels(picture.width, picture.height, kNone);
  std::vector<Patch> patches(first_patches(picture, tolerance, labels));
  labels.for_each([&](Pixel p) {
    if (labels[p] != kNone) patches[labels[p]].add(p.centre(), picture[p]);
  });
  join_patches(patches, labels, picture, tolerance);

  constexpr int kBleed = 4;  // In pixels: how far a lossy file lets colours run.
  std::vector<Solid> solids;
  std::vector<int> places(patches.size(), kNone);
  labels.for_each([&](Pixel p) {
    if (labels[p] == kNone || !is_inside(labels, p, 1)) return;
    int& place = places[labels[p]];
    if (place == kNone) place = solids.size(), solids.emplace_back();
    solids[place].inner.add(p.centre(), picture[p]);
    if (tolerance.noise > 0 && is_inside(labels, p, kBleed))
      solids[place].innermost.add(p.centre(), picture[p]);
  });
  for (Solid& solid : solids) {
    if (solid.innermost.area > solid.inner.area / 8) solid.inner = solid.innermost;
    solid.heading = solid.inner.slope().heading;
  }
  labels.for_each([&](Pixel p) {
    if (labels[p] == kNone || (labels[p] = places[labels[p]]) == kNone) return;
    Solid& solid = solids[labels[p]];
    solid.extent.include({dot(p.centre() - solid.inner.centre(), solid.heading), 0});
  });

  labels.for_each_pair([&](Pixel p, Pixel q) {
    if (labels[p] == labels[q] || labels[p] == kNone || labels[q] == kNone) return;
    solids[labels[p]].touching.insert(labels[q]);
    solids[labels[q]].touching.insert(labels[p]);
  });
  std::vector<Fill> fills = share_fills(solids, tolerance);
  for (int& label : labels.values) label = label == kNone ? kNone : solids[label].fill;
  return {std::move(fills), std::move(labels)};
}

Filling stencil_fills(const Picture& picture) {
  Filling filling{{{0.f}, {make_tone(kGrey, kGrey, kGrey, kWhollyClear)}},
                  {picture.width, picture.height, 0}};
  picture.for_each([&](Pixel p) { filling.labels[p] = picture[p][kClearLane] > kWhollyClear / 2; });
  return filling;
}

bool explains_little(const Filling& filling, const Picture& picture) {
  // Even a page of small print has more of its pixels labelled, and a noisy scan has less error.
  constexpr float kLeastLabelled = 0.5f, kMostError = 90;
  double labelled = 0, error = 0;
  picture.for_each([&](Pixel p) {
    if (filling.labels[p] == kNone) return;
    ++labelled;
    error += apart(picture[p], filling.fills[filling.labels[p]].at(p.centre()));
  });
  return labelled < kLeastLabelled * picture.values.size() || error > kMostError * labelled;
}

std::vector<int> reduce_fills(std::vector<Fill>& fills, int most) {
  const int count = fills.size();
  Sets sets(count);
  const auto counts = [&](int k) {
    return sets.root(k) == k && fills[k].area > 0 && fills[k].alpha() > 0;
  };
  // Ward's method. Each fill remembers its best partner, which is found again once that changes.
  std::vector<std::pair<float, int>> partners(count, {INFINITY, kNone});
  const auto find_partner = [&](int a) {
    partners[a] = {INFINITY, kNone};
    for (int b = 0; b < count && counts(a); ++b) {
      const float cost =
          apart(fills[a].mean(), fills[b].mean()) / (1 / fills[a].area + 1 / fills[b].area);
      if (b != a && counts(b)) partners[a] = std::min(partners[a], {cost, b});
    }
  };
  int left = 0;
  for (int k = 0; k < count; ++k) left += counts(k);
  for (int k = 0; k < count && left > most; ++k) find_partner(k);
  for (; left > most; --left) {
    const int a = std::ranges::min_element(partners) - partners.begin(), b = partners[a].second;
    const float area = fills[a].area + fills[b].area, share = fills[a].area / area;
    // A far smaller one is only a tint of the other, and should not change it.
    const float weight = share > 0.9f ? 1 : share < 0.1f ? 0 : share;
    fills[sets.join(a, b)] = {.tone = fills[a].mean() * weight + fills[b].mean() * (1 - weight),
                              .area = area};
    for (int k = 0; k < count; ++k) {
      if (k == a || k == b || partners[k].second == a || partners[k].second == b) find_partner(k);
    }
  }
  std::vector<int> kept(count);
  for (int k = 0; k < count; ++k) kept[k] = sets.root(k);
  return kept;
}

}  // namespace strokewise::tracing
