// One sweep up the stack of blobs: each is annealed in turn, and new ones are tried in each layer.
#pragma once

#include "pack/moves.hpp"
#include "pack/prices.hpp"

namespace strokewise::packing {

struct Sweep {
  float trials;       // For a blob of a usual size.
  float temperature;  // In bits.
  int births;         // How many new blobs to try.
  bool keeps_order;   // A move that changes the order is scored as if it did not.
  float spare_bits;   // The most that the sweep may add.
};

class Search {
 public:
  Canvas canvas;
  Prices prices;

  Search(Packed& picture, Random& random)
      : prices(picture), picture_(picture), random_(random), moves_(picture, random) {}

  // Gives the error. The canvas is then under all the blobs.
  float descend(bool solves_background) {
    const Moments ground = canvas.descend(picture_.blobs, [&](auto& blob) { return paint(blob); });
    if (picture_.transparent) return canvas.lay_background({});
    // Where little of it shows, it only serves to predict colours, and changing it would cost bits.
    if (solves_background && ground.area * canvas.pixel_area() > 1) {
      const float limit = kHalf + kColorSteps[picture_.color_step] / 255.f;
      float color[kChannels];
      for (int c = 0; c < kChannels; ++c) {
        color[c] = ground.residual[c] / ground.area;
        if (std::abs(color[c]) > kHalf - 0.01f) color[c] = std::copysign(limit, color[c]);
      }
      picture_.background = nearest_color(color, picture_);
    }
    return canvas.lay_background(paint_of(picture_, picture_.background));
  }

  void run(const Sweep& sweep) {
    std::vector<Blob>& blobs = picture_.blobs;
    spare_bits_ = sweep.spare_bits;
    descend(std::isinf(spare_bits_));
    born_.clear();
    for (int layer = 0, k = 0; layer < kLayers; ++layer) {
      for (; k < std::ssize(blobs) && blobs[k].layer == layer; ++k) revise(k, sweep);
      add_blobs(layer, (sweep.births + random_.below(kLayers)) / kLayers);
    }
    blobs.insert(blobs.end(), born_.begin(), born_.end());
    std::ranges::stable_sort(blobs, {}, &Blob::place);
  }

 private:
  // A new blob is kept for less than it costs, since its neighbours have yet to make room for it.
  static constexpr float kNewShare = 0.55f;
  static constexpr int kGuesses = 11, kFirstTrials = 16, kMoreTrials = 32;
  static constexpr float kUsualArea = 40;  // A product of radii, in cells.

  Paint paint(const Blob& blob) const { return paint_of(picture_, blob.color, blob.opacity); }

  bool can_afford(const Blob& before, const Blob& after) {
    const float more = after.bits - before.bits;
    if (more > 0 && more > spare_bits_) return false;
    spare_bits_ -= more;
    return true;
  }

  // Takes the changed blob if it is worth more than `bar`.
  void attempt(Blob& blob, Blob changed, const Moments& moments, const Color& expected, float bar) {
    if (prices.solve(changed, moments, canvas.pixel_area(), expected, bar) > bar &&
        can_afford(blob, changed))
      blob = changed;
  }

  void revise(int k, const Sweep& sweep) {
    Blob& blob = picture_.blobs[k];
    canvas.lift(paint(blob));
    const Color expected = picture_.expected_color(k, blob.x, blob.y);
    const Moments moments = canvas.moments(blob);
    prices.price(blob, moments, canvas.pixel_area(), expected);
    attempt(blob, blob, moments, expected, prices.worth(blob));
    // A large blob's trials are dearer.
    const float area = radius_of(blob.major) * radius_of(blob.minor);
    const int trials = sweep.trials * std::pow(kUsualArea / (area + kUsualArea / 2), 0.2f) + 0.5f;
    for (int trial = 0; trial < trials; ++trial) {
      Blob changed = blob;
      if (!moves_.change(changed, 1)) continue;
      if (sweep.keeps_order && changes_order(picture_.blobs, k, changed)) continue;
      const float heat = sweep.temperature * prices.per_bit * std::log(random_.unit() + 1e-9f);
      attempt(blob, changed, canvas.moments(changed), expected, prices.worth(blob) + heat);
    }
    canvas.paint(blob, paint(blob));
  }

  // They are scored on top of the layer, and only take their places in it afterwards.
  void add_blobs(int layer, int tries) {
    if (tries > 0) canvas.sum_needs(needs_);
    for (; tries > 0 && picture_.blobs.size() + born_.size() < kMostBlobs; --tries) {
      auto [blob, expected] = best_guess(layer);
      const auto climb = [&, &blob = blob, &expected = expected](int trials, float share) {
        for (Blob changed; trials--;) {
          if (moves_.change(changed = blob, 2))
            attempt(blob, changed, canvas.moments(changed), expected, prices.worth(blob));
        }
        return blob.gain > share * prices.per_bit * blob.bits;
      };
      if (blob.bits > 0 && climb(kFirstTrials, 0.6f * kNewShare) && climb(kMoreTrials, kNewShare)) {
        canvas.paint(blob, paint(blob));
        born_.push_back(blob);
      }
    }
  }

  // With about the colour that is expected of it. It has no bits where there is none.
  std::pair<Blob, Color> best_guess(int layer) {
    const float size = sqrt(picture_.columns() * picture_.rows() / (picture_.blobs.size() + 2.f));
    std::pair<Blob, Color> best{};
    float bar = Prices::kWorthless;
    for (int guess = 0; guess < kGuesses; ++guess) {
      const float need = random_.unit() * needs_.back();
      const int block = std::lower_bound(needs_.begin(), needs_.end() - 1, need) - needs_.begin();
      const auto [corner, under] = canvas.look(block, random_.unit());
      const Point pixel = canvas.pixel_size();
      Blob blob{.layer = layer};
      if (!moves_.invent(blob, corner + Point{random_.unit() * pixel.x, random_.unit() * pixel.y},
                         size))
        continue;
      Color expected = nearest_color(under.channel, picture_);
      expected[0] = (expected[0] + picture_.background[0]) / 2;
      const float worth =
          prices.solve(blob, canvas.moments(blob), canvas.pixel_area(), expected, bar);
      if (worth > bar) bar = worth, best = {blob, expected};
    }
    return best;
  }

  Packed& picture_;
  Random& random_;
  Moves moves_;
  float spare_bits_ = 0;
  std::vector<float> needs_;
  std::vector<Blob> born_;
};

}  // namespace strokewise::packing
