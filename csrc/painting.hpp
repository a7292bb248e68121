// A fit in progress: the target, the commands so far and the canvas that they make.
#pragma once

#include "rasterizer.hpp"
#include "render.hpp"
#include "table.hpp"

namespace strokewise {

// A command in a fit. A tile of a large image also holds its neighbours' commands, frozen.
struct Entry {
  Command command;
  bool frozen = false;
  double order = NAN;  // Its place among the commands of all tiles, once it has one.
};

struct Layer : Entry {
  float gain = INFINITY;  // The error that it removed when it was last solved.
  Coverage coverage;
  std::vector<Block> under;  // With `over`, the canvas before it, for each block of its coverage.
};

class Painting {
 public:
  // With no background given, it is fitted.
  Painting(const uint8_t* rgb, const Grid& grid, Blend blend,
           const std::optional<Paint>& background);

  // Paints a layer onto the canvas, and keeps what it hides.
  void paint(Layer& layer);
  // Takes the top layer off the canvas, or with `add` any layer.
  void lift(const Layer& layer);
  // Paints the background and all layers again.
  void repaint();
  // Adds a layer on top, with the best paint for it. False if it would remove no error.
  bool add(const Shape& shape);
  // Adds a layer on top as it is.
  void add(Layer layer);
  // From the lowest up, with the frozen ones.
  std::vector<Entry> entries() const;
  // Gives an empty painting its layers.
  void restore(std::span<const Entry> entries, const Paint& ground);
  // Of the commands that are not frozen.
  size_t count() const { return layers.size() - frozen_layers_; }

  // The scene for a shape on top of all others.
  auto top_scene() const {
    const F8 shown = blend == Blend::kOver ? 1.f : 0.f;
    return [target = target.data(), canvas = canvas.data(), shown](size_t at) {
      const Block &t = target[at], &b = canvas[at];
      return Scene{{{t[0] - b[0], t[1] - b[1], t[2] - b[2]}},
                   {{shown * b[0], shown * b[1], shown * b[2]}},
                   1.f};
    };
  }

  auto scorer(const Family& family) const { return FigureScorer(family, grid, blend, top_scene()); }
  // The estimated gain and paint of a shape on top of all others.
  Solution score(const Shape& shape, float to_beat = 0) {
    if (shape.family) return scorer(*shape.family).score<Stamp>(shape.params, to_beat);
    return table().score(shape, to_beat);
  }

  // The table of the whole image, for shapes on top of all others.
  const Table<false>& table();
  double squared_error() const;

  // The sums over exact coverage. scene_at takes a block's place in the image.
  template <class SceneAt>
  Moments moments(const Coverage& coverage, SceneAt scene_at) const {
    MomentSums sums;
    coverage.for_each_block(grid.blocks_across(), [&](size_t i, size_t at) {
      sums.add(scene_at(at), coverage.values[i]);
    });
    return sums.total();
  }

  // 1 for the lanes of a block that lie in the image, given its place in a row.
  F8 inside(int block) const { return clamp((grid.width - block * kLanes) - F8::iota(), 0.f, 1.f); }

  const Grid grid;
  const Blend blend;
  const std::vector<Block> target;
  const bool fits_background;
  Paint background{};
  std::vector<Block> canvas;
  std::vector<Layer> layers;
  Rasterizer rasterizer;

 private:
  // Frozen commands under all others never change, so they are painted once and kept as pixels.
  std::vector<Entry> flattened_;
  std::vector<Block> flat_canvas_;
  size_t frozen_layers_ = 0;
  Table<false> table_;
  bool table_is_current_ = false;
};

}  // namespace strokewise
