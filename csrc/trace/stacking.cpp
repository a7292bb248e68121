#include "trace/stacking.hpp"

#include <map>
#include <set>

namespace strokewise::tracing {
namespace {

// In pixels. Straight cuts take a hidden edge further, where there is room.
constexpr int kGrowth = 3;

float turn_between(Point a, Point b) { return std::atan2(cross(a, b), dot(a, b)); }

// Calls action(neighbour, how much the region seems to lie over it) for each stretch of a loop.
// A shape in front bulges, and its outline runs straight on where the other's ends.
template <class Action>
void for_each_neighbour(const Loop& loop, const Labels& map, Action action) {
  constexpr int kReach = 5;  // In cracks, over which a heading is taken.
  constexpr float kBulgeWorth = 0.4f;
  const int count = loop.size();
  const auto crack = [&](int i) { return loop[(i % count + count) % count]; };
  const auto beside = [&](int i) {
    return map.has(crack(i).outside()) ? map[crack(i).outside()] : kNone;
  };
  const auto heading = [&](int from, int to) { return crack(to).start() - crack(from).start(); };
  const auto kink = [&](int i) {
    return std::abs(turn_between(heading(i - kReach, i), heading(i, i + kReach)));
  };
  int first = 0;
  while (first < count && beside(first) == beside(first - 1)) ++first;
  for (int from = first, to; from < first + count; from = to) {
    for (to = from + 1; to < first + count && beside(to) == beside(from);) ++to;
    float bulge = 0;
    for (int i = from + kReach; i + kReach <= to; i += kReach)
      bulge += turn_between(heading(i - kReach, i), heading(i, i + kReach));
    const float kinks = first == count ? 0 : kink(from) + kink(to);
    if (beside(from) != kNone)
      action(beside(from), (kBulgeWorth * bulge - kinks) * min((to - from) / (2.f * kReach), 1));
  }
}

}  // namespace

Stacking::Stacking(const std::vector<Fill>& fills, Labels labels, int ground)
    : map(labels), grown_(map.width, map.height, kNone), followed_(grown_) {
  regions.resize(number_components(map));
  map.for_each([&](Pixel p) {
    Region& region = regions[map[p]];
    if (region.area++ == 0)
      region.fill = labels[p], region.is_opaque = fills[labels[p]].alpha() == 1;
    bool is_rim = false;
    for (const Pixel side : kSides) is_rim |= !map.has(p + side) || map[p + side] != map[p];
    if (is_rim) region.rim.push_back(p);
  });
  sort(find_ground(fills, ground));
}

// Enclosed ground is a hole in a letter or a ring. Among other colours it is paint, like an eye.
std::vector<bool> Stacking::find_ground(const std::vector<Fill>& fills, int ground) const {
  const int count = regions.size();
  const auto for_each_beside = [&](int region, auto action) {
    for (const Pixel p : regions[region].rim) {
      for (const Pixel side : kSides) {
        if (const int other = map.has(p + side) ? map[p + side] : kNone; other != region)
          action(other);
      }
    }
  };
  std::vector<bool> is_ground(count), is_on_ground(count);
  for (int k = 0; k < count; ++k) {
    is_ground[k] = fills[regions[k].fill].alpha() == 0;
    if (regions[k].fill != ground) continue;
    for_each_beside(k, [&](int other) { is_ground[k] = is_ground[k] || other == kNone; });
    if (is_ground[k])
      for_each_beside(k, [&](int other) { other == kNone || (is_on_ground[other] = true); });
  }
  for (int k = 0; k < count; ++k) {
    if (regions[k].fill != ground || is_ground[k]) continue;
    bool any = false, all = true, is_one_fill = true;
    int fill = kNone;
    for_each_beside(k, [&](int other) {
      any |= is_on_ground[other];
      all &= is_on_ground[other];
      is_one_fill &= fill == kNone || fill == regions[other].fill;
      fill = regions[other].fill;
    });
    is_ground[k] = all || (any && is_one_fill);
  }
  return is_ground;
}

// Each time, it takes the region that least seems to lie over those that are left.
void Stacking::sort(const std::vector<bool>& is_ground) {
  constexpr float kSmallnessWorth = 0.3f;  // Against radians of kink, for each factor of e in area.
  const int count = regions.size();
  std::vector<std::map<int, float>> over(count);
  for (int k = 0; k < count; ++k) {
    if (is_ground[k]) continue;
    for (const Loop& loop : follow(k, regions[k].rim)) {
      for_each_neighbour(loop, map, [&](int other, float vote) {
        if (!is_ground[other]) over[k][other] += vote, over[other][k] -= vote;
      });
    }
  }
  std::vector<double> objections(count);
  const auto key = [&](int k) {
    return std::tuple(regions[k].is_opaque, std::lround(100 * objections[k]), -regions[k].area, k);
  };
  std::set<decltype(key(0))> waiting;
  for (int k = 0; k < count; ++k) {
    for (auto& [other, vote] : over[k]) {
      vote += kSmallnessWorth * std::log(static_cast<float>(regions[other].area) / regions[k].area);
      objections[k] += max(vote, 0);
    }
    if (!is_ground[k]) waiting.insert(key(k));
  }
  while (!waiting.empty()) {
    const int lowest = std::get<3>(waiting.extract(waiting.begin()).value());
    regions[lowest].height = order.size();
    order.push_back(lowest);
    for (const auto& [other, _] : over[lowest]) {
      if (!waiting.erase(key(other))) continue;
      objections[other] -= max(over[other][lowest], 0);
      waiting.insert(key(other));
    }
  }
}

// Returns the pixels that may be on its rim. It stops halfway to where it would show again.
std::vector<Pixel> Stacking::grow(int region) {
  std::vector<Pixel> pixels = regions[region].rim;
  size_t first = 0;
  for (int depth = 1; depth <= kGrowth; ++depth) {
    for (const size_t end = pixels.size(); first < end; ++first) {
      for (const Pixel side : kSides) {
        const Pixel p = pixels[first] + side;
        if (!map.has(p) || grown_[p] == region || !covers(map[p], region)) continue;
        bool has_room = true;
        map.for_each_around(
            p, depth, [&](Pixel q) { has_room &= map[q] == region || covers(map[q], region); });
        if (has_room) grown_[p] = region, pixels.push_back(p);
      }
    }
  }
  return pixels;
}

std::vector<Loop> Stacking::follow(int region, const std::vector<Pixel>& rim) {
  const auto is_in = [&](Pixel p) {
    return map.has(p) && (map[p] == region || grown_[p] == region);
  };
  std::vector<Loop> loops;
  ++walks_;
  for (const Pixel start : rim) {
    if (followed_[start] == walks_ || is_in(start + kSides[0])) continue;
    Loop& loop = loops.emplace_back();
    Crack crack{start, 0};
    do {
      loop.push_back(crack);
      if (crack.side == 0) followed_[crack.inside] = walks_;
      const Pixel ahead = crack.inside + kSides[(crack.side + 1) % 4],
                  around = ahead + kSides[crack.side];
      crack = !is_in(ahead)   ? Crack{crack.inside, (crack.side + 1) % 4}
              : is_in(around) ? Crack{around, (crack.side + 3) % 4}
                              : Crack{ahead, crack.side};
    } while (crack.inside != start || crack.side != 0);
  }
  return loops;
}

// Whether it is a hole that is covered all over.
bool Stacking::is_filled_in(const Loop& hole, int region) const {
  std::vector<std::pair<int, int>> ends;
  int area = 0;
  for (const auto [inside, side] : hole) {
    if (side % 2 == 0) continue;
    ends.emplace_back(inside.y, inside.x + (side == 1));
    area += kSides[side].x * ends.back().second;
  }
  if (area > 0) return false;
  std::ranges::sort(ends);
  for (size_t i = 0; i + 1 < ends.size(); i += 2) {
    for (int x = ends[i].second; x < ends[i + 1].second; ++x) {
      if (const int other = map[{x, ends[i].first}]; other != region && !covers(other, region))
        return false;
    }
  }
  return true;
}

std::vector<Loop> Stacking::loops(int region) {
  std::vector<Loop> all = follow(region, grow(region));
  std::erase_if(all, [&](const Loop& loop) { return is_filled_in(loop, region); });
  return all;
}

float Stacking::exposure(Point p, int region) const {
  // In pixels: antialiasing lets an edge that is nearer than this to the cover's own show through.
  constexpr float kMargin = 0.8f, kNearEdge = 0.015f;
  if (!covers(map.under(p), region)) return 1;
  float total = 0;
  for (const float x : {-kMargin, kMargin}) {
    for (const float y : {-kMargin, kMargin})
      total += kNearEdge * !covers(map.under(p + Point{x, y}), region);
  }
  return total;
}

}  // namespace strokewise::tracing
