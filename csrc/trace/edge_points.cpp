#include "trace/edge_points.hpp"

namespace strokewise::tracing {
namespace {

constexpr float kLeastTrust = 1e-3f;

// Turns runs of at most `longest` of a value, round a loop, into the other value.
void flip_short_runs(std::vector<char>& flags, bool value, int longest) {
  const int count = flags.size();
  for (int first = 0; first < count; ++first) {
    if (flags[first] != value || flags[(first + count - 1) % count] == value) continue;
    int run = 1;
    while (run <= longest && flags[(first + run) % count] == value) ++run;
    for (int i = 0; i < run && run <= longest; ++i) flags[(first + i) % count] = !value;
  }
}

// Whether a straight cut between two of the points stays hidden, or at least close to them.
bool can_cut(std::span<const Point> points, bool starts_run, bool ends_run, const Prices& prices) {
  constexpr float kClose = 0.7f,
                  kFreeEnd = 1.5f;  // In pixels. A run's ends are at the cover's edge.
  const Point from = points[0], heading = unit(points.back() - from);
  const float span = length(points.back() - from);
  if (std::ranges::all_of(points, [&](Point p) {
        return std::abs(cross(p - from, heading)) < kClose &&
               dot(p - from, heading) < span + kClose;
      }))
    return true;
  for (float along = starts_run * kFreeEnd; along < span - ends_run * kFreeEnd; ++along) {
    if (prices.exposure(from + along * heading) > 0) return false;
  }
  return true;
}

// Each cut grows a little at a time, so it cannot jump over what must stay bare.
void add_hidden(std::span<const Point> points, const Prices& prices, Spline& spline) {
  constexpr float kSpacing = 2, kMostSamples = 8;
  for (size_t first = 0, last; first + 1 < points.size(); first = last) {
    for (last = first + 1; last + 1 < points.size();) {
      const size_t further = std::min(last + 1 + (last - first) / 64, points.size() - 1);
      if (!can_cut(points.subspan(first, further - first + 1), first == 0,
                   further + 1 == points.size(), prices))
        break;
      last = further;
    }
    const Point from = points[first], run = points[last] - from;
    const int count = 1 + static_cast<int>(min(length(run) / kSpacing, kMostSamples));
    std::vector<Sample> samples;
    for (int i = 0; i < count; ++i) {
      const Point at = from + (i + 0.5f) / count * run;
      samples.push_back({at, length(run) / count + 1e-3f, hidden_trust(at, prices), true});
    }
    spline.push_back(piece_through(from, points[last], 1, std::move(samples)));
  }
}

}  // namespace

// The shares of the inner fill in the pixels across an edge add up to where it is.
Sample EdgeFinder::visible_sample(const Crack& crack) const {
  const Pixel p = crack.inside, q = crack.outside(), step = q - p;
  if (!picture.has(q)) return {crack.middle()};
  const Labels& labels = filling.labels;
  const Tone inner = filling.fills[labels[p]].at(p.centre()),
             outer = filling.fills[labels[q]].at(q.centre());
  const float contrast = apart(inner, outer) + 1e-3f;
  // How much of the other side's fill lies on one side, in pixels.
  const auto spill = [&](Pixel near, Pixel away, const Tone& own, const Tone& other) {
    const auto share = [&](Pixel at, const Tone& of, const Tone& rest) {
      return clamp(dot(picture.nearest(at) - rest, of - rest) / (apart(of, rest) + 1e-3f), 0, 1);
    };
    const float first = share(near, other, own);
    if (const Pixel next = near + away; labels.nearest(next) != labels[near]) {
      // It is one pixel wide. What it lacks is on the side that it does not reach into.
      const Tone beyond = filling.fills[labels.nearest(next)].at(next.centre());
      const float ahead = share(near - away, own, other) + 0.02f,
                  behind = share(next, own, beyond) + 0.02f;
      return first * behind / (ahead + behind);
    }
    if (labels.nearest(near + away + away) != labels[near]) return first;
    return first + min(share(near + away, other, own), first);
  };
  const float offset = spill(q, step, outer, inner) - spill(p, Pixel{} - step, inner, outer);
  // Between bands of a smooth shading there is no edge to be exact about.
  const float seen = min(contrast, 4 * apart(picture[p], picture[q]));
  return {crack.middle() + clamp(offset, -1, 1) * crack.normal(), 1,
          trust_in(seen, noise) + kLeastTrust};
}

std::vector<Sample> EdgeFinder::visible_samples(const Loop& run, bool is_closed) const {
  // A side that faces along the edge says little of where it is.
  constexpr float kLeastFacing = 0.55f;
  // Pixels cut a corner off. Points where the outline turns by more than this cosine count less.
  constexpr float kCorner = 0.8f, kCornerTrust = 0.35f;
  const auto within = [&](int i, int count) {
    return is_closed ? (i + 2 * count) % count : std::clamp(i, 0, count - 1);
  };
  std::vector<Sample> samples;
  for (int i = 0, count = run.size(); i < count; ++i) {
    const Point normal =
        outward(unit(run[within(i + 2, count)].middle() - run[within(i - 2, count)].middle()));
    if (dot(normal, run[i].normal()) > kLeastFacing || count < 12)
      samples.push_back(visible_sample(run[i]));
  }
  if (samples.empty()) samples.push_back(visible_sample(run[0]));
  const int count = samples.size();
  std::pair<float, int> sharpest{1, 0};
  for (int i = 0; i < count; ++i) {
    const auto step = [&](int from, int to) {
      return samples[within(to, count)].at - samples[within(from, count)].at;
    };
    samples[i].length = clamp(length(step(i - 1, i + 1)) / 2, 0.3f, 1.5f);
    if (dot(unit(step(i - 1, i)), unit(step(i, i + 1))) < kCorner) samples[i].trust *= kCornerTrust;
    sharpest = std::min(sharpest, {dot(unit(step(i - 2, i)), unit(step(i, i + 2))), i});
  }
  if (is_closed) std::ranges::rotate(samples, samples.begin() + sharpest.second);
  return samples;
}

Spline EdgeFinder::first_spline(const Loop& loop, int region, const Prices& prices) const {
  const float price = 0.7f * prices.line;  // The search merges better than it splits.
  const Labels& map = stacking.map;
  const int count = loop.size();
  const auto is_covered = [&](const Crack& crack) {
    return map[crack.inside] != region ||
           (map.has(crack.outside()) && stacking.covers(map[crack.outside()], region));
  };
  std::vector<char> is_hidden;
  for (const Crack& crack : loop) is_hidden.push_back(is_covered(crack));
  flip_short_runs(is_hidden, false, 1);
  flip_short_runs(is_hidden, true, 3);  // There is no room to hide anything in so few pixels.
  int first = 0;
  while (first < count && !(is_hidden[(first + count - 1) % count] && !is_hidden[first])) ++first;

  // The runs take turns. A visible one is fitted first, since the hidden ones join their ends.
  std::vector<Spline> visible;
  std::vector<std::vector<Point>> hidden;
  for (int i = first; i < first + count;) {
    Loop run;
    for (; i < first + count && !is_hidden[i % count]; ++i) {
      if (!is_covered(loop[i % count])) run.push_back(loop[i % count]);
    }
    visible.emplace_back();
    if (!run.empty()) add_arcs(visible_samples(run, first == count), price, visible.back());
    hidden.emplace_back();
    for (; i < first + count && is_hidden[i % count]; ++i) {
      const Crack& crack = loop[i % count];
      const bool is_at_cover = map[crack.inside] == region && map.has(crack.outside());
      hidden.back().push_back(crack.middle() + 0.5f * is_at_cover * crack.normal());
    }
  }
  // An end goes on under the cover where there is room, so that no notch shows.
  const auto extended = [&](Point end, Point heading) {
    return end + (prices.exposure(end + 2 * heading) == 0 ? 1.5f : 0.5f) * heading;
  };
  Spline spline;
  for (size_t k = 0; k < visible.size(); ++k) {
    std::vector<Point>& points = hidden[k];
    const Spline& next = visible[(k + 1) % visible.size()];
    if (points.size() > 4 && !visible[k].empty()) points.pop_back(), points.erase(points.begin());
    if (!points.empty()) {
      if (!visible[k].empty())
        points.insert(points.begin(), extended(visible[k].back().curve.end(),
                                               last_heading(visible[k].back().curve)));
      points.push_back(next.empty()
                           ? points[0]
                           : extended(next[0].curve.p[0], -1 * first_heading(next[0].curve)));
    }
    spline.insert(spline.end(), visible[k].begin(), visible[k].end());
    add_hidden(points, prices, spline);
  }
  // Two lines enclose nothing.
  if (spline.size() < 3) {
    std::vector<Sample> all;
    for (const Piece& piece : spline)
      all.insert(all.end(), piece.samples.begin(), piece.samples.end());
    if (all.size() < 3) return {};
    const auto half = all.begin() + all.size() / 2;
    const Point from = 0.5f * (all[0].at + all.back().at), to = 0.5f * (half[-1].at + half->at);
    return {piece_through(from, to, 3, {all.begin(), half}),
            piece_through(to, from, 3, {half, all.end()})};
  }
  for (size_t k = 0; k < spline.size(); ++k) {
    Piece &a = spline[k], &b = spline[(k + 1) % spline.size()];
    Point &end = a.curve.p[a.curve.degree], &start = b.curve.p[0];
    end = start = a.samples.back().is_hidden ? end
                  : b.samples[0].is_hidden   ? start
                                             : 0.5f * (end + start);
  }
  return spline;
}

}  // namespace strokewise::tracing
