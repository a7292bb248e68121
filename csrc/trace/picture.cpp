#include "trace/picture.hpp"

namespace strokewise::tracing {

Picture read_picture(Pixels pixels, int width, int height) {
  Picture picture(width, height, 0.f);
  for (size_t i = 0; i < picture.values.size(); ++i) {
    const uint8_t* byte = pixels.at(i);
    const float clear = pixels.bytes > kAlphaByte ? 1 - byte[kAlphaByte] / 255.f : 0;
    picture.values[i] = make_tone(byte[0], byte[1], byte[2], 0) +
                        clear * make_tone(kGrey, kGrey, kGrey, kWhollyClear);
  }
  return picture;
}

std::vector<uint8_t> to_bytes(const Picture& picture, int bytes) {
  std::vector<uint8_t> out(picture.values.size() * bytes);
  uint8_t* next = out.data();
  for (const Tone& tone : picture.values) {
    const float clear = tone[kClearLane] / kWhollyClear;
    const Tone levels = clamp(tone + make_tone(0, 0, 0, 255) -
                                  clear * make_tone(kGrey, kGrey, kGrey, kWhollyClear + 255) + 0.5f,
                              0.f, 255.f);
    for (int c = 0; c < bytes; ++c) *next++ = static_cast<uint8_t>(levels[c]);
  }
  return out;
}

Survey survey(const Picture& picture) {
  // In levels. A higher peak is a thin line, and a lower step may be noise.
  constexpr float kHighestRipple = 24, kLeastEdge = 48;
  constexpr int kMostLines = 300;  // Of each direction.
  double ripples = 0, heights = 0, edges = 0, widths = 0;
  const auto scan = [&](Pixel p, Pixel step) {
    Tone last = 0.f;
    float last_size = 0, rise = 0, steepest = 0;
    for (; picture.has(p + step); p = p + step) {
      const Tone change = picture[p + step] - picture[p];
      const float size = sqrt(dot(change, change)), agreement = dot(change, last);
      if (const float height = min(size, last_size); agreement < 0 && height < kHighestRipple) {
        ++ripples;
        heights += height;
      }
      // An edge is a run of steps in one direction, without its faint tails.
      if (agreement <= 0 || size < 0.1f * steepest || steepest < 0.1f * size) {
        if (rise > kLeastEdge) {
          ++edges;
          widths += steepest / rise;
        }
        rise = steepest = 0;
      }
      rise += size;
      steepest = max(size, steepest);
      last = change;
      last_size = size;
    }
  };
  for (int y = 0; y < picture.height; y += 1 + picture.height / kMostLines) scan({0, y}, {1, 0});
  for (int x = 0; x < picture.width; x += 1 + picture.width / kMostLines) scan({x, 0}, {0, 1});
  return {static_cast<float>(heights / std::max({ripples, 2 * edges, 1.0})),
          static_cast<float>(edges > 0 ? edges / widths : 1)};
}

Picture smoothed(Picture picture, float reach, int rounds) {
  Picture out = picture;
  const float per_reach = 1 / squared(reach);
  for (int round = 0; round < rounds; ++round) {
    const int step = 1 + round % 2;  // Every other round looks further, at no more cost.
    picture.for_each([&](Pixel p) {
      const Tone own = picture[p];
      Tone change = 0.f;
      float total = 1;
      for (const Pixel side : kSides) {
        const Pixel offset = step == 1 ? side : Pixel{side.x - side.y, side.x + side.y} + side;
        const Tone other = picture.nearest(p + offset) - own;
        const float weight = max(1 - dot(other, other) * per_reach, 0);
        change += other * weight;
        total += weight;
      }
      out[p] = own + change * (1 / total);
    });
    std::swap(out, picture);
  }
  return picture;
}

int number_components(Labels& labels) {
  Sets sets;
  std::vector<int> above(labels.width, kNone);
  int before = kNone;
  labels.for_each([&](Pixel p) {
    const int label = labels[p];
    int set = p.x > 0 && before == label ? labels[{p.x - 1, p.y}] : kNone;
    if (label != kNone && above[p.x] == label) {
      const int upper = labels[{p.x, p.y - 1}];
      set = set == kNone || set == upper ? upper : sets.join(sets.root(set), sets.root(upper));
    }
    labels[p] = set == kNone && label != kNone ? sets.add() : set;
    before = above[p.x] = label;
  });
  std::vector<int> numbers(sets.size());
  int count = 0;
  for (int set = 0; set < sets.size(); ++set)
    numbers[set] = sets.root(set) == set ? count++ : numbers[sets.root(set)];
  for (int& label : labels.values) label = label == kNone ? kNone : numbers[label];
  return count;
}

}  // namespace strokewise::tracing
