#include "trace/labels.hpp"

namespace strokewise::tracing {
namespace {

// The fills around a pixel.
struct Nearby {
  static constexpr int kMost = 8;
  struct Entry {
    int fill;
    float distance;  // Squared, in pixels.
    Tone tone;
  } entries[kMost];
  int count = 0;

  Nearby() = default;
  template <class Counts>
  Nearby(const Filling& filling, Pixel p, int radius, Counts counts) {
    filling.labels.for_each_around(p, radius, [&](Pixel q) {
      if (filling.labels[q] != kNone && counts(q))
        add(filling, filling.labels[q], p, squared(q.x - p.x) + squared(q.y - p.y));
    });
  }
  void add(const Filling& filling, int fill, Pixel p, float distance) {
    for (Entry& entry : std::span(entries, count)) {
      if (entry.fill == fill) return void(entry.distance = min(entry.distance, distance));
    }
    if (count < kMost) entries[count++] = {fill, distance, filling.fills[fill].at(p.centre())};
  }
  std::span<const Entry> all() const { return {entries, entries + count}; }
};

// How far from `from` towards `to` the mix is that is nearest to a tone.
float share_in(const Tone& tone, const Tone& from, const Tone& to) {
  return clamp(dot(tone - from, to - from) / (apart(from, to) + 1e-6f), 0, 1);
}
Tone nearest_mix(const Tone& tone, const Tone& from, const Tone& to) {
  return from + (to - from) * share_in(tone, from, to);
}

// The two fills that best explain a pixel.
struct Mix {
  Nearby::Entry major{kNone, 0, 0.f}, minor = major;
  float error = INFINITY;  // Squared, with any third fill that helps.

  Mix(const Tone& tone, const Nearby& nearby, float noise) {
    // Of squared error. Where colours lie on one line, it is the nearer ones that have mixed.
    const float distance_cost = 10 + 2 * squared(noise);
    float best = INFINITY;
    for (const auto& a : nearby.all()) {
      for (const auto& b : nearby.all()) {
        if (share_in(tone, a.tone, b.tone) > 0.5001f) continue;
        const float cost = apart(tone, nearest_mix(tone, a.tone, b.tone)) +
                           distance_cost * (2 * a.distance + b.distance) -
                           (&a != &b) * 3 * distance_cost;
        if (cost < best) best = cost, major = a, minor = b;
      }
    }
    if (major.fill == kNone) return;
    Tone mixed = nearest_mix(tone, major.tone, minor.tone);
    for (int round = 0; round < 3 && nearby.count > 2; ++round) {
      for (const auto& third : nearby.all()) mixed = nearest_mix(tone, mixed, third.tone);
    }
    error = apart(tone, mixed);
  }
};

class Labeller {
 public:
  Labeller(Filling& filling, const Picture& picture, const Tolerance& tolerance)
      : filling_(filling), labels_(filling.labels), picture_(picture), tolerance_(tolerance) {}

  void run() {
    if (filling_.fills.empty())
      filling_.fills.push_back({picture_.values[0]}), labels_.values[0] = 0;
    std::vector<int> areas(filling_.fills.size() + 1);
    for (const int label : labels_.values) ++areas[label + 1];
    commonest_ = std::max_element(areas.begin() + 1, areas.end()) - areas.begin() - 1;
    // Where a thin line is darkest, it shows its own colour best.
    std::vector<std::pair<float, int>> ridges;
    std::vector<Pixel> waiting;
    labels_.for_each([&](Pixel p) {
      if (labels_[p] != kNone) return;
      if (!is_blend(picture_, p, tolerance_.noise))
        ridges.emplace_back(-Mix(picture_[p], around(p), tolerance_.noise).error, waiting.size());
      waiting.push_back(p);
    });
    std::ranges::sort(ridges);
    for (const auto& [_, place] : ridges) labels_[waiting[place]] = ridge_fill(waiting[place]);
    const std::vector<Pixel> all = waiting;
    // Each round sees only the rounds before it, so that no fill can creep along an edge.
    std::vector<int> chosen;
    while (std::erase_if(waiting, [&](Pixel p) { return labels_[p] != kNone; }), !waiting.empty()) {
      chosen.clear();
      for (const Pixel p : waiting)
        chosen.push_back(choose(p, Mix(picture_[p], {filling_, p, 2, any}, tolerance_.noise)));
      for (size_t k = 0; k < waiting.size(); ++k) labels_[waiting[k]] = chosen[k];
    }
    for (const Pixel p : all) join_diagonals(p);
  }

 private:
  static bool any(Pixel) { return true; }

  Nearby around(Pixel p) const {
    Nearby nearby(filling_, p, 2, any);
    if (nearby.count < 2) nearby = {filling_, p, 3, any};
    if (nearby.count == 0) nearby.add(filling_, commonest_, p, 16);
    return nearby;
  }

  // A line or a gap that is thinner than a pixel fills half of none, but must not break.
  int choose(Pixel p, const Mix& mix) const {
    constexpr float kThinnest = 0.33f;  // In pixels.
    constexpr float kBody = 0.9f;
    const auto share_at = [&](Pixel q) {
      return share_in(picture_.nearest(q), mix.major.tone, mix.minor.tone);
    };
    const float own = share_at(p);
    const float faintest = 8 + 6 * tolerance_.noise;  // In levels.
    if (own * own * apart(mix.major.tone, mix.minor.tone) < squared(faintest))
      return mix.major.fill;
    const float shares[] = {share_at(p + kSides[0]), share_at(p + kSides[1]),
                            share_at(p + kSides[2]), share_at(p + kSides[3])};
    for (const int across : {0, 1}) {
      const auto [low, high] = std::minmax(shares[across], shares[across + 2]);
      // Beside a body of that fill it is only an edge, unless the line stands out clearly.
      const bool is_at_body = max(shares[1 - across], shares[3 - across]) > kBody;
      if (own >= high && own > 2 * (is_at_body ? high : low) && own + high > kThinnest)
        return mix.minor.fill;
    }
    return mix.major.fill;
  }

  int ridge_fill(Pixel p) {
    // A fill that is not nearby must make up this share, or a fainter line is the simpler reading.
    constexpr float kLeastShare = 0.4f, kSlack = 0.01f;
    const Tone tone = picture_[p];
    const Nearby nearby = around(p);
    const Mix mix(tone, nearby, tolerance_.noise);
    // The squared error that a mix may leave. Ringing makes that large in a lossy file.
    const float slack = tolerance_.coarseness * squared(16 + 7 * tolerance_.noise);
    if (mix.error < slack + kSlack * apart(mix.major.tone, mix.minor.tone)) return choose(p, mix);
    std::vector<Fill>& fills = filling_.fills;
    int found = kNone;
    float best = 1;
    for (int k = 0; k < std::min<int>(fills.size(), kMostFills); ++k) {
      const Tone other = fills[k].at(p.centre());
      for (const auto& under : nearby.all()) {
        const float share = share_in(tone, under.tone, other);
        const float cost = apart(tone, nearest_mix(tone, under.tone, other)) /
                               (slack + kSlack * apart(under.tone, other)) +
                           (1 - share) / 4;
        if (share > kLeastShare && cost < best) best = cost, found = k;
      }
    }
    if (found != kNone || std::ssize(fills) >= kMostFills) return found;
    fills.push_back({tone});
    return fills.size() - 1;
  }

  // Regions are joined by sides, so a thin line takes one more pixel where it steps.
  void join_diagonals(Pixel p) {
    const int own = labels_[p];
    const Tone tone = filling_.fills[own].at(p.centre());
    for (const Pixel step : {Pixel{-1, -1}, Pixel{1, -1}, Pixel{-1, 1}, Pixel{1, 1}}) {
      const Pixel q = p + step, a{q.x, p.y}, b{p.x, q.y};
      if (!labels_.has(q) || labels_[q] != own || labels_[a] == own || labels_[b] == own) continue;
      if (labels_[a] == labels_[b] && count_around(a) < count_around(p)) continue;
      labels_[apart(picture_[a], tone) < apart(picture_[b], tone) ? a : b] = own;
    }
  }
  int count_around(Pixel p) const {
    int count = 0;
    labels_.for_each_around(p, 2, [&](Pixel q) { count += labels_[q] == labels_[p]; });
    return count;
  }

  Filling& filling_;
  Labels& labels_;
  const Picture& picture_;
  const Tolerance& tolerance_;
  int commonest_ = 0;
};

// Only from the pixels beside them, so that no new region arises.
void flood(Filling& filling, const Picture& picture) {
  Labels& labels = filling.labels;
  std::vector<Pixel> front, next;
  labels.for_each([&](Pixel p) {
    if (labels[p] == kNone) front.push_back(p);
  });
  for (std::vector<int> chosen; !front.empty(); std::swap(front, next)) {
    chosen.clear(), next.clear();
    for (const Pixel p : front) {
      const Nearby beside(filling, p, 1, [&](Pixel q) { return q.x == p.x || q.y == p.y; });
      chosen.push_back(Mix(picture[p], beside, 0).major.fill);
    }
    for (size_t k = 0; k < front.size(); ++k) {
      if (chosen[k] == kNone || labels[front[k]] != kNone) continue;
      labels[front[k]] = chosen[k];
      for (const Pixel side : kSides) {
        if (labels.nearest(front[k] + side) == kNone) next.push_back(front[k] + side);
      }
    }
    std::erase_if(next, [&](Pixel p) { return labels[p] != kNone; });
  }
}

// Returns whether there were too many regions. Only a share of those goes at a time, or a whole
// area of small ones would.
bool remove_some(Filling& filling, const Picture& picture, const Tolerance& tolerance) {
  constexpr float kKeptShare = 0.7f;
  // The squared error that a region must remove, and what a pixel can at most count for.
  const float least = tolerance.coarseness * (9000 + 600 * squared(tolerance.noise));
  const float most_each = least / tolerance.least_pixels / tolerance.coarseness;
  Labels regions = filling.labels;
  std::vector<std::pair<float, int>> worths(number_components(regions));
  for (size_t k = 0; k < worths.size(); ++k) worths[k] = {0, k};
  const bool are_too_many = std::ssize(worths) > tolerance.most_regions;
  regions.for_each([&](Pixel p) {
    float& worth = worths[regions[p]].first;
    if (worth > least && !are_too_many) return;
    Nearby others(filling, p, 2, [&](Pixel q) { return filling.labels[q] != filling.labels[p]; });
    if (others.count == 0) return void(worth += most_each);
    const float without = Mix(picture[p], others, 0).error;
    others.add(filling, filling.labels[p], p, 0);
    worth += min(without - Mix(picture[p], others, 0).error, most_each);
  });
  std::ranges::sort(worths);
  std::vector<bool> are_removed(worths.size());
  for (int k = 0; k + 1 < std::ssize(worths); ++k)
    are_removed[worths[k].second] =
        worths[k].first < least ||
        std::ssize(worths) - k > std::max<int>(tolerance.most_regions, kKeptShare * worths.size());
  regions.for_each([&](Pixel p) {
    if (are_removed[regions[p]]) filling.labels[p] = kNone;
  });
  flood(filling, picture);
  return are_too_many;
}

}  // namespace

void label_the_rest(Filling& filling, const Picture& picture, const Tolerance& tolerance) {
  Labeller(filling, picture, tolerance).run();
}

void remove_specks(Filling& filling, const Picture& picture, const Tolerance& tolerance) {
  while (remove_some(filling, picture, tolerance)) continue;
}

}  // namespace strokewise::tracing
