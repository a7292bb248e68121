#include "raster/nonzero.hpp"

#include <algorithm>
#include <bit>

namespace strokewise {
namespace {

// Heights are whole steps, which bounds the slabs in a row. The finest step is 4 levels of
// coverage. A tangle that would take more than kMostWork gets coarser ones, down to resvg's.
constexpr float kMostStepsPerRow = 64, kLeastStepsPerRow = 4, kMostWork = 4e6;

struct Side {
  int top, bottom, winding;
  double x, slope;          // At its top, and for each step.
  int role = 0, since = 0;  // 1 where the inside starts at it, -1 where it ends.
  double key = 0;

  double x_at(double y) const { return x + (y - top) * slope; }
};

// Walks down slabs within which no side starts, ends or crosses another.
class Sweep {
 public:
  explicit Sweep(float steps_per_row) : steps_per_row_(steps_per_row) {}

  std::vector<Chord> run(std::vector<Side>& sides) {
    std::ranges::sort(sides, {}, &Side::top);
    auto next = sides.begin();
    for (int y = 0; next != sides.end() || !active_.empty();) {
      if (active_.empty()) y = next->top;
      for (; next != sides.end() && next->top == y; ++next) active_.push_back(*next);
      int end = next == sides.end() ? active_[0].bottom : next->top;
      for (const Side& side : active_) end = std::min(end, side.bottom);
      while (y < end) y = slab(y, end);
      for (Side& side : active_) {
        if (side.bottom == y) set_role(side, 0, y);
      }
      std::erase_if(active_, [&](const Side& side) { return side.bottom == y; });
    }
    return std::move(boundary_);
  }

 private:
  // Gives each side its role at `y`, and returns how far down those hold.
  int slab(int y, int end) {
    for (Side& side : active_) side.key = side.x_at(y + 0.5);
    if (!std::ranges::is_sorted(active_, {}, &Side::key))
      std::ranges::sort(active_, {}, &Side::key);
    int winding = 0;
    for (size_t i = 0; i < active_.size(); ++i) {
      Side& side = active_[i];
      const int was_inside = winding != 0;
      set_role(side, ((winding += side.winding) != 0) - was_inside, y);
      if (i == 0) continue;
      const double closing = active_[i - 1].slope - side.slope, gap = side.key - active_[i - 1].key;
      if (closing * (end - y - 1) > gap) end = y + 1 + static_cast<int>(gap / closing);
    }
    return end;
  }

  void set_role(Side& side, int role, int y) {
    if (role == side.role) return;
    const auto point = [&](int at) {
      return Point{static_cast<float>(side.x_at(at)), at / steps_per_row_};
    };
    if (side.role > 0) boundary_.push_back({point(side.since), point(y)});
    if (side.role < 0) boundary_.push_back({point(y), point(side.since)});
    side.role = role;
    side.since = y;
  }

  const float steps_per_row_;
  std::vector<Side> active_;
  std::vector<Chord> boundary_;
};

}  // namespace

std::vector<Chord> nonzero_boundary(std::span<const Chord> chords, float top, float bottom) {
  float rows = 1;
  for (const auto [from, to] : chords)
    rows += std::abs(clamp(to.y, top, bottom) - clamp(from.y, top, bottom));
  const float steps = std::bit_floor(
      static_cast<unsigned>(clamp(kMostWork / rows, kLeastStepsPerRow, kMostStepsPerRow)));
  const auto step_of = [&](float y) {
    return static_cast<int>(std::lrint(clamp(y, top, bottom) * steps));
  };
  std::vector<Side> sides;
  for (auto [from, to] : chords) {
    if (!std::isfinite(dot(from, to))) continue;  // They could not be sorted.
    const int winding = to.y > from.y ? 1 : -1;
    if (winding < 0) std::swap(from, to);
    const int first = step_of(from.y), last = step_of(to.y);
    if (first == last) continue;
    const auto x_at = [&](float y) {
      return from.x + (double{to.x} - from.x) * (double{clamp(y, from.y, to.y)} - from.y) /
                          (double{to.y} - from.y);
    };
    sides.push_back({first, last, winding, x_at(top), (x_at(bottom) - x_at(top)) / (last - first)});
  }
  return Sweep(steps).run(sides);
}

}  // namespace strokewise
