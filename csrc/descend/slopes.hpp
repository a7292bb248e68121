// The error's gradient in every outline and paint of a drawing, from one walk down its commands.
//
// Moving an edge changes only the pixels that it crosses. So an outline's gradient is an integral
// along it, of transmittance * residual * alpha * (paint - what is under), times the normal.
#pragma once

#include "raster/rasterizer.hpp"
#include "shapes/command.hpp"

namespace strokewise {

// A command, with its outline as chords in pixels. Any other shape has slopes only in its paint.
struct Flattened {
  std::vector<Chord> chords;
  Box box{};
  Paint paint{};
  std::optional<Shade> shade{};
  const Shape* shape = nullptr;  // In place of chords.
};

// Each is of half the squared error, in the kernels' colours.
struct ChordSlope {
  // For each pixel that its start and its end move outwards, if it runs clockwise.
  float start = 0, end = 0;
  float stiffness = 0;  // About the second derivative, where both ends move together.
};
struct PaintSlope {
  Channels<float> color{};
  float alpha = 0;
  Shade shade{};
  float area = 0;   // The second derivative in a channel of its colour.
  float worth = 0;  // What the error would rise by without it.
};

struct Slopes {
  double error = 0;
  PaintSlope background;
  std::vector<PaintSlope> paints;
  std::vector<std::vector<ChordSlope>> chords;
};

// Works a band of rows at a time, so that its memory stays in the cache, and threads can share it.
class SlopeFinder {
 public:
  // `weighted` counts the target's weights, and error where it is empty for more.
  SlopeFinder(Pixels pixels, const Grid& grid, bool transparent, bool weighted);

  // Takes every `part_count`th band. Calls for different parts may run at once.
  void measure(std::span<const Flattened> layers, const Paint& background, int part,
               int part_count);
  // Of all the bands, in an order that does not depend on the parts.
  void total(std::span<const Flattened> layers, Slopes& out) const;

  const Grid grid;

 private:
  struct Band {
    struct Layer {
      uint32_t number;
      PaintSlope slope;
    };
    struct Crossing {
      uint32_t layer, chord;
      ChordSlope slope;
    };
    double error;
    PaintSlope background;
    std::vector<Layer> layers;
    std::vector<Crossing> crossings;
  };
  template <int kCount>
  class Walk;

  TargetBlocks target_;
  std::vector<Band> bands_;
};

}  // namespace strokewise
