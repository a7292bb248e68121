// Random steps from one storable blob to another.
#pragma once

#include "core/random.hpp"
#include "pack/canvas.hpp"

namespace strokewise::packing {

class Moves {
 public:
  Moves(const Packed& picture, Random& random)
      : columns_(picture.columns()), rows_(picture.rows()), random_(random) {}

  // Each gives false where what it made cannot be stored.

  // Of about `size` cells.
  bool invent(Blob& blob, Point at, float size) {
    blob.x = static_cast<int>(at.x);
    blob.y = static_cast<int>(at.y);
    const float radius = 16 * size * std::exp2(random_.between(-1, 1.5f) - 0.5f * blob.layer);
    blob.major = std::lower_bound(kRadius.begin(), kRadius.end() - 1, radius) - kRadius.begin();
    blob.minor = std::max(blob.major - random_.below(7), 0);
    blob.angle = random_.below(3) ? random_.below(kAngles) : kAngles / 2 * random_.below(2);
    blob.softness = random_.below(kSoftnesses.size());
    return settle(blob);
  }

  // Most moves keep one end or one side where it is, since that has usually found an edge.
  bool change(Blob& blob, int longest) {
    const int kind = random_.below(20), way = sign(), step = way * (1 + random_.below(longest));
    const Point along = (1.f / 256) * Point{1.f * blob.cos(), 1.f * blob.sin()};
    if (kind < 4) {
      (kind < 2 ? blob.x : blob.y) += step;
    } else if (kind < 5) {
      blob.x += way, blob.y += sign();
    } else if (kind < 6) {
      shift(blob, way * (1 + 0.2f * random_.unit() * radius_of(blob.major)) * along);
    } else if (kind < 10) {
      (kind < 8 ? blob.major : blob.minor) += step;
    } else if (kind < 11) {
      blob.major += way, blob.minor += sign();
    } else if (kind < 13) {
      const int bits = blob.angle_bits();
      blob.major += bits == 0;
      blob.angle += bits ? step * (kAngles >> bits) : random_.below(kAngles);
      const float swing = 2.2f * radius_of(blob.major) / (1 << bits);
      if (kind == 12 && bits) shift(blob, sign() * swing * outward(along));
    } else if (kind < 18) {
      int& radius = kind < 15 ? blob.major : blob.minor;
      if (radius + way < 0 || radius + way >= kRadii) return false;
      const float growth = radius_of(radius + way) - radius_of(radius);
      radius += way;
      shift(blob, sign() * growth * (kind < 15 ? along : outward(along)));
      if (kind == 17) blob.major += way * random_.below(2);
    } else {
      blob.softness ^= 1;
    }
    return settle(blob);
  }

 private:
  int sign() { return 2 * random_.below(2) - 1; }

  void shift(Blob& blob, Point by) {
    blob.x += static_cast<int>(std::floor(by.x + random_.unit()));
    blob.y += static_cast<int>(std::floor(by.y + random_.unit()));
  }

  bool settle(Blob& blob) {
    if (blob.minor > blob.major) std::swap(blob.major, blob.minor), blob.angle += kAngles / 2;
    if (blob.x < 0 || blob.y < 0 || blob.x >= columns_ || blob.y >= rows_ || blob.minor < 0 ||
        blob.major >= kRadii)
      return false;
    const int step = kAngles >> blob.angle_bits();
    blob.angle = (blob.angle + (step - random_.below(2)) / 2) & -step & (kAngles - 1);
    return true;
  }

  int columns_, rows_;
  Random& random_;
};

// Whether moving blob `k` there would take it over or under one that it touches.
inline bool changes_order(std::span<const Blob> blobs, int k, const Blob& moved) {
  const int way = moved.place() > blobs[k].place() ? 1 : -1;
  for (k += way; k >= 0 && k < std::ssize(blobs); k += way) {
    if ((blobs[k].place() - moved.place()) * way > 0) break;
    const Point apart{1.f * (blobs[k].x - moved.x), 1.f * (blobs[k].y - moved.y)};
    const auto reach = [&](const Blob& blob) {  // Towards the other, times their distance.
      const Point along{1.f * blob.cos(), 1.f * blob.sin()};
      return (1 + 0.004f * kSoftnesses[blob.softness]) / 256 *
             length({dot(apart, along) * radius_of(blob.major),
                     cross(apart, along) * radius_of(blob.minor)});
    };
    if (reach(blobs[k]) + reach(moved) >= dot(apart, apart)) return true;
  }
  return false;
}

}  // namespace strokewise::packing
