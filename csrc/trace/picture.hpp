// An image as the tracer sees it, and what it tells of how the image was made.
#pragma once

#include <span>
#include <vector>

#include "core/grid.hpp"
#include "core/simd.hpp"

namespace strokewise::tracing {

// A colour in levels, as it looks over mid grey, and then its transmittance. Mixing is linear in
// it, and a squared distance is a squared error.
using Tone = Vector<4>;
constexpr int kClearLane = 3;
constexpr float kGrey = 127.5f,
                kWhollyClear = 220.84f;  // 255 times the root of kTransmittanceWorth.

inline float dot(const Tone& a, const Tone& b) {
  const Tone each = a * b;
  return (each[0] + each[2]) + (each[1] + each[3]);
}
inline float apart(const Tone& a, const Tone& b) { return dot(a - b, a - b); }
inline float squared(float value) { return value * value; }
inline Tone make_tone(float red, float green, float blue, float clear) {
  return Tone::of_parts([&](int) { return Tone::Floats{red, green, blue, clear}; });
}
// With its distance from grey scaled.
inline Tone saturated(const Tone& tone, float scale) {
  const float luma = dot(tone, make_tone(0.299f, 0.587f, 0.114f, 0));
  const Tone grey = make_tone(luma, luma, luma, tone[kClearLane]);
  return grey + (tone - grey) * scale;
}

struct Pixel {
  int x, y;

  Pixel operator+(Pixel step) const { return {x + step.x, y + step.y}; }
  Pixel operator-(Pixel step) const { return {x - step.x, y - step.y}; }
  bool operator==(const Pixel&) const = default;
  Point centre() const { return {x + 0.5f, y + 0.5f}; }
};
// Clockwise, from the one above.
constexpr Pixel kSides[] = {{0, -1}, {1, 0}, {0, 1}, {-1, 0}};

template <class T>
struct Plane {
  int width = 0, height = 0;
  std::vector<T> values;

  Plane() = default;
  Plane(int width, int height, const T& value)
      : width(width), height(height), values(static_cast<size_t>(width) * height, value) {}

  bool has(Pixel p) const { return p.x >= 0 && p.y >= 0 && p.x < width && p.y < height; }
  T& operator[](Pixel p) { return values[static_cast<size_t>(p.y) * width + p.x]; }
  const T& operator[](Pixel p) const { return values[static_cast<size_t>(p.y) * width + p.x]; }
  const T& nearest(Pixel p) const {
    return (*this)[{std::clamp(p.x, 0, width - 1), std::clamp(p.y, 0, height - 1)}];
  }
  const T& under(Point p) const {
    return (*this)[{static_cast<int>(clamp(p.x, 0, width - 1)),
                    static_cast<int>(clamp(p.y, 0, height - 1))}];
  }

  template <class Action>
  void for_each(Action action) const {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) action(Pixel{x, y});
    }
  }
  // Calls action(pixel, its neighbour) once for each pair that shares a side.
  template <class Action>
  void for_each_pair(Action action) const {
    for_each([&](Pixel p) {
      if (p.x > 0) action(p, Pixel{p.x - 1, p.y});
      if (p.y > 0) action(p, Pixel{p.x, p.y - 1});
    });
  }
  // Of the pixels within `radius` along both axes.
  template <class Action>
  void for_each_around(Pixel p, int radius, Action action) const {
    for (int y = std::max(p.y - radius, 0); y <= std::min(p.y + radius, height - 1); ++y) {
      for (int x = std::max(p.x - radius, 0); x <= std::min(p.x + radius, width - 1); ++x)
        action(Pixel{x, y});
    }
  }
};
using Picture = Plane<Tone>;
using Labels = Plane<int>;
constexpr int kNone = -1;

Picture read_picture(Pixels pixels, int width, int height);
// RGB, or RGB premultiplied by an alpha.
std::vector<uint8_t> to_bytes(const Picture& picture, int bytes);

struct Survey {
  float noise;       // The usual ripple near edges, in levels.
  float edge_width;  // In pixels: about 1.3 with antialiasing, 1 with none, and more with a blur.
};
Survey survey(const Picture& picture);

// Averages each pixel with those near it that are within `reach` levels.
Picture smoothed(Picture picture, float reach, int rounds);

// Numbers the sets of equal labels that are joined by sides, but for kNone. Returns their count.
int number_components(Labels& labels);

// Sets that can be joined.
class Sets {
 public:
  explicit Sets(int count = 0) {
    while (std::ssize(parents_) < count) add();
  }
  int add() { return parents_.emplace_back(parents_.size()); }
  int size() const { return parents_.size(); }
  int root(int item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  // Of two roots. The lower stays one.
  int join(int a, int b) { return parents_[std::max(a, b)] = std::min(a, b); }

 private:
  std::vector<int> parents_;
};

}  // namespace strokewise::tracing
