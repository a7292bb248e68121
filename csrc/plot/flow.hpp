// The way that lines should run: along the image's contours, where it has any.
#pragma once

#include "plot/sheet.hpp"

namespace strokewise::plotting {

// A direction and its opposite are one vector once their angles are doubled, so they can be
// blurred.
class Flow {
 public:
  // Every direction is turned by `degrees`, so that the lines of different pens cross.
  Flow(Point size, Tones guide, float degrees)
      : columns_(static_cast<int>(size.x / kCell) + 1),
        headings_(columns_ * (static_cast<size_t>(size.y / kCell) + 1)) {
    // Near an edge, lines follow it. Further off they follow its surroundings, and else a slant.
    constexpr float kNear = 2.5f, kFar = 12, kFarWorth = 0.7f, kSlantWorth = 4;
    Blurred near[] = {{size, kNear}, {size, kNear}}, far[] = {{size, kFar}, {size, kFar}};
    const Point cell{size.x / guide.width, size.y / guide.height};
    for (int y = 1; y + 1 < guide.height; y += 2) {
      for (int x = 1; x + 1 < guide.width; x += 2) {
        const auto at = [&](int dx, int dy) -> float {
          return guide.levels[static_cast<size_t>(y + dy) * guide.width + x + dx];
        };
        const float falling = at(1, 1) - at(-1, -1), rising = at(1, -1) - at(-1, 1);
        const Point slope = 0.125f * Point{2 * (at(1, 0) - at(-1, 0)) + falling + rising,
                                           2 * (at(0, 1) - at(0, -1)) + falling - rising};
        const Point p{(x + 0.5f) * cell.x, (y + 0.5f) * cell.y};
        const float doubled[] = {slope.y * slope.y - slope.x * slope.x, -2 * slope.x * slope.y};
        for (int i = 0; i < 2; ++i) near[i].add(p, 4 * doubled[i]), far[i].add(p, 4 * doubled[i]);
      }
    }
    for (size_t k = 0; k < headings_.size(); ++k) {
      const Point p{(k % columns_ + 0.5f) * kCell, (k / columns_ + 0.5f) * kCell};
      const float x = near[0].at(p) + kFarWorth * far[0].at(p),
                  y = near[1].at(p) + kFarWorth * far[1].at(p) - kSlantWorth;
      const Turn turn(std::atan2(y, x) * (90 / kPi) + degrees);
      headings_[k] = {turn.cos, turn.sin};
    }
  }

  Point at(Point p) const {
    return headings_[static_cast<int>(p.y / kCell) * columns_ + static_cast<int>(p.x / kCell)];
  }

 private:
  static constexpr float kCell = 2;
  const size_t columns_;
  std::vector<Point> headings_;
};

}  // namespace strokewise::plotting
