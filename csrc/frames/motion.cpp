#include "frames/motion.hpp"

#include "core/simd.hpp"

namespace strokewise::frames {
namespace {

constexpr int kBlock = kLanes, kSmallestSide = 3 * kBlock;
// In levels for each pixel away from what is expected. Where there is no detail, that then wins.
constexpr float kSurprise = 0.12f;

// The mean difference between a block and another place, or a flat level.
template <class RowAt>
float difference(const Plane& plane, int x, int y, RowAt row_at) {
  F8 total = 0.f;
  for (int row = 0; row < kBlock; ++row) {
    const F8 gap = F8::load(plane.at(x, y + row)) - row_at(row);
    total += max(gap, 0.f - gap);
  }
  return sum(total) / (kBlock * kBlock);
}

class Matcher {
 public:
  Matcher(const Plane& before, const Plane& after, int x, int y, Point expected)
      : before_(before), after_(after), x_(x), y_(y), expected_(expected) {}

  void consider(Point shift) {
    const int dx = std::lrint(shift.x), dy = std::lrint(shift.y);
    const float surprise = min(std::abs(dx - expected_.x) + std::abs(dy - expected_.y), 8);
    const float misfit = misfit_at(dx, dy), cost = misfit + kSurprise * surprise;
    if (cost < cost_) cost_ = cost, this->misfit = misfit, dx_ = dx, dy_ = dy;
  }

  void search(int reach) {
    for (int dy = -reach; dy <= reach; ++dy) {
      for (int dx = -reach; dx <= reach; ++dx) consider({1.f * dx, 1.f * dy});
    }
  }

  // Downhill, and then between pixels.
  Point settle() {
    for (float before = INFINITY; cost_ < before;) {
      before = cost_;
      const Point from{1.f * dx_, 1.f * dy_};
      for (const Point step : {Point{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) consider(from + step);
    }
    const auto between = [&](float less, float more) {
      const float slope = max(less, more) - misfit;
      return slope > kSurprise ? clamp((less - more) / (2 * slope), -0.5f, 0.5f) : 0;
    };
    return {dx_ + between(misfit_at(dx_ - 1, dy_), misfit_at(dx_ + 1, dy_)),
            dy_ + between(misfit_at(dx_, dy_ - 1), misfit_at(dx_, dy_ + 1))};
  }

  float misfit = 0;

 private:
  float misfit_at(int dx, int dy) const {
    const int x = std::clamp(x_ + dx, -Plane::kMargin, after_.width + Plane::kMargin - kBlock),
              y = std::clamp(y_ + dy, -Plane::kMargin, after_.height + Plane::kMargin - kBlock);
    return difference(before_, x_, y_, [&](int row) { return F8::load(after_.at(x, y + row)); });
  }

  const Plane &before_, &after_;
  const int x_, y_;
  const Point expected_;
  int dx_ = 0, dy_ = 0;
  float cost_ = INFINITY;
};

float contrast_of(const Plane& plane, int x, int y) {
  const float mean = difference(plane, x, y, [](int) { return F8(0.f); });
  return difference(plane, x, y, [&](int) { return F8(mean); });
}

}  // namespace

std::vector<Plane> pyramid_of(Pixels pixels, int width, int height) {
  std::vector<Plane> planes;
  const auto halve = [&](int width, int height, auto level_at) {
    Plane half((width + 1) / 2, (height + 1) / 2, [&](int x, int y) {
      const int right = std::min(2 * x + 1, width - 1), below = std::min(2 * y + 1, height - 1);
      return (level_at(2 * x, 2 * y) + level_at(right, 2 * y) + level_at(2 * x, below) +
              level_at(right, below)) /
             4;
    });
    planes.push_back(std::move(half));
  };
  halve(width, height, [&](int x, int y) {
    const uint8_t* bytes = pixels.at(static_cast<size_t>(y) * width + x);
    // With its alpha, so that a black shape shows against nothing.
    const int clear = pixels.bytes > kAlphaByte ? 255 - bytes[kAlphaByte] : 0;
    return (bytes[0] + 2 * bytes[1] + bytes[2] + 2 * clear) / 4.f;
  });
  while (std::max(planes.back().width, planes.back().height) > 2 * kSmallestSide) {
    const Plane& last = planes.back();
    halve(last.width, last.height, [&](int x, int y) { return *last.at(x, y); });
  }
  return planes;
}

Motion::Motion(const std::vector<Plane>& before, const std::vector<Plane>& after) {
  constexpr int kCoarsestReach = 4;
  const size_t compared = std::min<size_t>(before.size() - 1, 1);  // It has less noise.
  std::vector<float> misfits;
  for (size_t level = before.size(); level--;) {
    const Plane& plane = before[level];
    Field finer{(plane.width + kBlock - 1) / kBlock, (plane.height + kBlock - 1) / kBlock, {}};
    for (int row = 0; row < finer.down; ++row) {
      for (int column = 0; column < finer.across; ++column) {
        const int x = column * kBlock, y = row * kBlock;
        Matcher matcher(plane, after[level], x, y, 2 * field_.at(column / 2, row / 2));
        matcher.search(level + 1 == before.size() ? kCoarsestReach : 0);
        for (int near = 0; near < 4; ++near)
          matcher.consider(
              2 * field_.at((column - 1 + near % 2 * 2) >> 1, (row - 1 + near / 2 * 2) >> 1));
        if (column > 0) matcher.consider(finer.shifts.back());
        if (row > 0) matcher.consider(finer.at(column, row - 1));
        finer.shifts.push_back(matcher.settle());
        if (level == 0) misfits.push_back(matcher.misfit);
        if (level != compared) continue;
        misfit += matcher.misfit;
        contrast += contrast_of(plane, x, y) + contrast_of(after[level], x, y);
      }
    }
    field_ = std::move(finer);
    if (level == compared) misfit /= field_.shifts.size(), contrast /= 2 * field_.shifts.size();
  }
  std::ranges::nth_element(misfits, misfits.begin() + misfits.size() / 2);
  usual_misfit = misfits[misfits.size() / 2];
}

Point Motion::at(Point place) const {
  const float x = clamp(place.x / (2 * kBlock) - 0.5f, 0, field_.across),
              y = clamp(place.y / (2 * kBlock) - 0.5f, 0, field_.down);
  const int column = static_cast<int>(x), row = static_cast<int>(y);
  const auto along = [&](int row) {
    return field_.at(column, row) +
           (x - column) * (field_.at(column + 1, row) - field_.at(column, row));
  };
  return 2 * (along(row) + (y - row) * (along(row + 1) - along(row)));
}

}  // namespace strokewise::frames
