// Watches the frames of one shot: how they move, where they change, and what to aim at in each.
#pragma once

#include "core/scene.hpp"
#include "frames/motion.hpp"

namespace strokewise::frames {

// Everything is in the frames' pixels. They all have one size, and one number of bytes.
class Footage {
 public:
  Footage(Pixels first, int width, int height);

  // Takes in the next frame.
  void advance(Pixels frame);

  const Motion& motion() const { return motion_; }
  // The share of that box in which anything but noise has lately changed.
  float live_share(const Box& box) const;

  // Writes the target for the latest frame, with kMostBytes a pixel. `shown` is the last drawing's
  // RGBA. A still pixel counts its change from that `steadiness` times as much as its error, which
  // is the same as a heavier pixel whose colour lies between the two.
  void aim(const uint8_t* shown, float steadiness, uint8_t* out) const;

  const int width, height, bytes;

 private:
  static constexpr int kCell = 8, kKinds = kChannels + 1;
  static constexpr int kSlack = 4;  // Each pixel is read as a whole word.
  struct Cell {
    float settled[kKinds];  // Its mean when it last changed.
    int quiet;              // The frames since then.
  };

  std::vector<float> cell_means() const;
  void find_live_cells();

  const int across_, down_;
  std::vector<uint8_t> latest_, previous_;
  std::vector<Plane> pyramid_;
  Motion motion_;
  std::vector<Cell> cells_;
  std::vector<uint8_t> live_;
};

}  // namespace strokewise::frames
