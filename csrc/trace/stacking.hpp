// Regions of one fill, stacked so that each runs on under those above it and no seam shows.
#pragma once

#include "trace/fills.hpp"

namespace strokewise::tracing {

// One side of a pixel. Along a loop of them, the pixels are on the right.
struct Crack {
  Pixel inside;
  int side;  // A place in kSides.

  Pixel outside() const { return inside + kSides[side]; }
  Point normal() const {
    return {static_cast<float>(kSides[side].x), static_cast<float>(kSides[side].y)};
  }
  Point middle() const { return inside.centre() + 0.5f * normal(); }
  Point start() const { return middle() + 0.5f * outward(normal()); }
};
using Loop = std::vector<Crack>;

class Stacking {
 public:
  struct Region {
    int fill;
    int area = 0;
    int height = kNone;  // Its place in the order of painting. The ground has none.
    bool is_opaque = false;
    std::vector<Pixel> rim{};
  };

  // The regions of the fill `ground` that lie open are not painted, and nor is any clear one.
  Stacking(const std::vector<Fill>& fills, Labels labels, int ground);

  // The outlines of a region, once it has grown a little way under those that cover it.
  std::vector<Loop> loops(int region);

  bool covers(int upper, int region) const {
    return regions[upper].is_opaque && regions[upper].height > regions[region].height;
  }
  // 0 where an edge of the region would be well hidden, and up to 1 where it would show.
  float exposure(Point p, int region) const;

  Labels map;  // Places in `regions`.
  std::vector<Region> regions;
  std::vector<int> order;  // From the lowest up.

 private:
  std::vector<bool> find_ground(const std::vector<Fill>& fills, int ground) const;
  void sort(const std::vector<bool>& is_ground);
  std::vector<Pixel> grow(int region);
  std::vector<Loop> follow(int region, const std::vector<Pixel>& rim);
  bool is_filled_in(const Loop& hole, int region) const;

  Labels grown_,
      followed_;  // The region that last grew over a pixel, and the walk that last passed.
  int walks_ = 0;
};

}  // namespace strokewise::tracing
