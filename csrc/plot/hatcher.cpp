#include "plot/hatcher.hpp"

#include <algorithm>

#include "plot/route.hpp"

namespace strokewise::plotting {
namespace {

constexpr float kStep = 2;  // Between a line's points.
// The squared error that a line must remove, which keeps them few and long.
constexpr float kLiftPrice = 0.03f;

// Appends those after the first that keep it close to where it was.
void add_needed(std::span<const Point> points, Line& out) {
  constexpr float kTolerance = 0.08f;
  const Point from = points[0], run = points.back() - from;
  const auto miss = [&](Point p) {
    return length(p - from - clamp(dot(p - from, run) / (dot(run, run) + 1e-9f), 0, 1) * run);
  };
  const size_t worst = std::ranges::max_element(points, {}, miss) - points.begin();
  if (miss(points[worst]) <= kTolerance) return out.push_back(points.back());
  add_needed(points.first(worst + 1), out);
  add_needed(points.subspan(worst), out);
}

}  // namespace

// It ends where it had gained the most, and returns that gain.
float Hatcher::extend(Line& line, Point heading, float reserve) const {
  // A step turns by this share of the way to the flow, and may then swerve by so many radians.
  constexpr float kFollowing = 0.45f, kSwerve = 0.13f, kSwervePrice = 0.006f;
  // It cannot see its own ink, so it stops before it could come round to that.
  constexpr float kMostTurning = 2.5f;
  // A line is revised as a whole, which seldom pays for a long one. They are joined in the end.
  constexpr size_t kMostPoints = 22;
  size_t kept = line.size();
  float total = 0, best = 0, turning = 0;
  while (line.size() < kMostPoints && std::abs(turning) < kMostTurning &&
         total > best - kLiftPrice) {
    const Point from = line.back(), flow = flow_.at(from);
    const Point ahead =
        heading + kFollowing * (std::copysign(1.f, dot(flow, heading)) * flow - heading);
    float gain = -INFINITY;
    Point chosen{};
    for (const float swerve : {0.f, -kSwerve, kSwerve}) {
      const Point way = unit(ahead + swerve * outward(ahead)), to = from + kStep * way;
      if (!sheet_.holds(to)) continue;
      const float its = sheet_.gain_at(to, way, reserve) - (swerve != 0) * kSwervePrice;
      if (its > gain) gain = its, chosen = way;
    }
    if (gain == -INFINITY) break;
    turning += cross(heading, chosen);
    line.push_back(from + kStep * (heading = chosen));
    if ((total += kStep * gain) > best) best = total, kept = line.size();
  }
  line.resize(kept);
  return best;
}

// At both ends. Empty if a lone point grows into nothing worth a lift.
Line Hatcher::grown(Line line, float reserve) const {
  const bool is_new = line.size() == 1;
  float gain = 0;
  for (const float side : {1.f, -1.f}) {
    std::ranges::reverse(line);
    gain += extend(line,
                   line.size() > 1 ? unit(line.back() - line.end()[-2]) : side * flow_.at(line[0]),
                   reserve);
  }
  return is_new && gain < kLiftPrice ? Line{} : line;
}

// Each point goes a little to its better side, and the ends are left to grow again.
Line Hatcher::shifted(const Line& line) const {
  constexpr float kProbe = 0.45f, kStiffness = 0.035f, kSmoothing = 0.15f;
  const int count = line.size(), cut = std::min(2, (count - 2) / 2);
  const auto within = [&](int i) { return std::clamp(i, 0, count - 1); };
  Line pulls(count), moved;
  for (int i = 0; i < count; ++i) {
    const Point heading = unit(line[within(i + 1)] - line[within(i - 1)]),
                side = kProbe * outward(heading);
    if (!sheet_.holds(line[i] + side) || !sheet_.holds(line[i] - side)) continue;
    const float pull =
        sheet_.gain_at(line[i] + side, heading, 0) - sheet_.gain_at(line[i] - side, heading, 0);
    pulls[i] = clamp(pull / kStiffness, -1, 1) * side;
  }
  for (int i = cut; i < count - cut; ++i) {
    Point p = line[i];
    for (int k = -2; k <= 2; ++k) p = p + (3 - std::abs(k)) / 9.f * pulls[within(i + k)];
    if (i > 0 && i + 1 < count) p = p + kSmoothing * (line[i - 1] + line[i + 1] - 2.f * line[i]);
    moved.push_back(sheet_.holds(p) ? p : line[i]);
  }
  return moved;
}

bool Hatcher::keep_if_better(const Line& line, float least_gain) {
  if (line.size() < 2) return false;
  if (sheet_.lay(line) > least_gain) return true;
  sheet_.lift(line);
  return false;
}

void Hatcher::add_lines(float reserve) {
  // Starts are so far apart. They are shuffled within squares that stay in the cache.
  constexpr float kSpacing = 3;
  constexpr int kSquare = 32, kShuffle = 633;  // Odd, and near the golden section of its starts.
  for (float top = 0; top < sheet_.size.y; top += kSquare * kSpacing) {
    for (float left = 0; left < sheet_.size.x; left += kSquare * kSpacing) {
      for (int k = 0; k < kSquare * kSquare; ++k) {
        const int place = k * kShuffle % (kSquare * kSquare);
        const Point p{left + kSpacing * (place % kSquare + random_.unit()),
                      top + kSpacing * (place / kSquare + random_.unit())};
        if (!sheet_.holds(p) || sheet_.gain_at(p, flow_.at(p), reserve) <= 0) continue;
        if (Line line = grown({p}, reserve); keep_if_better(line, kLiftPrice))
          lines_.push_back(std::move(line));
      }
    }
  }
}

void Hatcher::revise() {
  constexpr float kRenewedShare = 0.3f;
  for (Line& line : lines_) {
    const float worth = -sheet_.lift(line);
    Line other = grown(
        random_.unit() < kRenewedShare ? Line{line[random_.below(line.size())]} : shifted(line), 0);
    if (keep_if_better(other, max(worth, kLiftPrice))) {
      line = std::move(other);
    } else if (worth > kLiftPrice) {
      sheet_.lay(line);
    } else {
      line.clear();
    }
  }
  std::erase(lines_, Line{});
}

std::vector<Line> Hatcher::finish() {
  constexpr float kLongestJoin = 3.5f;
  route(lines_);
  std::vector<Line> joined;
  for (const Line& line : lines_) {
    const Line gap{joined.empty() ? line[0] : joined.back().back(), line[0]};
    if (joined.empty() || length(gap[1] - gap[0]) > kLongestJoin ||
        !keep_if_better(gap, -kLiftPrice / 2))
      joined.emplace_back();
    joined.back().push_back(line[0]);
    add_needed(line, joined.back());
  }
  route(joined);
  return joined;
}

}  // namespace strokewise::plotting
