// A fit in progress: the target, the commands so far and the canvas that they make.
#pragma once

#include <array>

#include "core/palette.hpp"
#include "raster/rasterizer.hpp"
#include "score/table.hpp"
#include "score/variant_scorer.hpp"
#include "shapes/command.hpp"

namespace strokewise {

struct Layer : Entry {
  Coverage coverage;
  // With `over`, the canvas before it, for each block of its coverage.
  Buffer<Block> under;
  Buffer<Wide> transmittance_under;
};

class Painting {
 public:
  Painting(Pixels pixels, const Grid& grid, const Rules& rules, const Background& background);

  // Paints a layer onto the canvas, and keeps what it hides.
  void paint(Layer& layer);
  // Takes the top layer off the canvas, or with `add` any layer.
  void lift(const Layer& layer);
  // Paints the background and all layers again.
  void repaint();
  // Adds a layer on top, with the best paint for it. False if it would remove no error.
  // It may pass a soft target's alpha by the `tolerated` share of its gain.
  bool add(const Shape& shape, float tolerated);
  // Adds a layer on top as it is.
  void add(Layer layer);
  // From the lowest up, with the frozen ones.
  std::vector<Entry> entries() const {
    std::vector<Entry> entries = flattened_;
    entries.insert(entries.end(), layers.begin(), layers.end());
    return entries;
  }
  // Gives an empty painting its layers.
  void restore(std::span<const Entry> entries);
  // Of the commands that are not frozen.
  size_t count() const { return layers.size() - frozen_layers_; }

  // Wraps a scene of colours alone, to give it the transparency and weights of this painting.
  template <class ColorsAt>
  auto complete(ColorsAt colors_at) const {
    const auto plane = [](const Buffer<Wide>& p) { return p.empty() ? nullptr : p.data(); };
    return [=, wanted = plane(target.transmittance), transmittance = transmittance.data(),
            importance = plane(target.importance)](size_t at) __attribute__((always_inline)) {
      Scene scene = colors_at(at);
      if (wanted) scene.take_transmittance(wanted[at], transmittance[at]);
      if (importance) scene.take_importance(importance[at]);
      return scene;
    };
  }

  // The scenes for a shape on top of all others.
  auto top_colors() const {
    const Wide shown = rules.blend == Blend::kOver ? 1.f : 0.f;
    return [target = target.colors.data(), canvas = canvas.data(), shown](size_t at) {
      return scene_on_top(target[at], canvas[at], shown);
    };
  }
  auto top_scene() const { return complete(top_colors()); }

  auto scorer(const Shape& shape) const { return VariantScorer(shape, grid, rules, top_scene()); }
  // The estimated gain and paint of a shape on top of all others.
  Solution score(const Shape& shape, float to_beat = 0) {
    if (shape.own) return scorer(shape).score<Pose>(shape.params, to_beat);
    return is_plain() ? view().score(shape, to_beat) : weighted_table().score(shape, to_beat);
  }

  // With no transparency and no weights, one table serves both windows and scores.
  bool is_plain() const { return target.transmittance.empty() && target.importance.empty(); }
  // The table from which windows are read.
  const Table<false>& view();
  const Table<true>& weighted_table() {
    if (!weighted_is_current_) weighted_.build(grid, rules, top_scene());
    weighted_is_current_ = true;
    return weighted_;
  }
  void solve_background(const Moments& moments) {
    background.solve(moments, rules.color_step);
    if (background_is_of_palette()) snap_to(*rules.palette, background.paint.color);
  }
  bool background_is_of_palette() const { return rules.palette && rules.palette->size > 1; }
  double squared_error() const;

  // The sums over exact coverage. scene_at takes a block's place in the image.
  template <class SceneAt>
  Moments moments(const Coverage& coverage, SceneAt scene_at) const {
    MomentSums sums;
    coverage.for_each_block(
        [&](size_t i, size_t at) { sums.add(scene_at(at), coverage.values[i]); });
    return sums.total();
  }

  // The same for the background, which covers everything.
  template <class SceneAt>
  Moments whole_moments(SceneAt scene_at) const {
    double totals[kMomentTerms + 1] = {};  // Floats would lose whole levels over a large image.
    for (int strip = 0; strip < strips_for(grid.height); ++strip) {
      MomentSums rows;
      for_each_block(grid, strip,
                     [&](size_t at, const Wide& inside) { rows.add(scene_at(at), inside); });
      const auto sums = std::bit_cast<std::array<float, kMomentTerms + 1>>(rows.total());
      for (size_t k = 0; k < sums.size(); ++k) totals[k] += sums[k];
    }
    std::array<float, kMomentTerms + 1> sums;
    std::ranges::copy(totals, sums.begin());
    return std::bit_cast<Moments>(sums);
  }

  const Grid grid;
  Rules rules;  // repaint() must follow a change.
  const TargetBlocks target;
  Background background;
  Buffer<Block> canvas;
  Buffer<Wide> transmittance;  // Of the canvas. Empty where there is a background.
  std::vector<Layer> layers;
  Rasterizer rasterizer;

 private:
  // No later command can take alpha away. So on a soft shadow, a shape is made fainter until it
  // hardly passes the target's alpha, and leaves the rest to the shapes that follow.
  Solution held_back(Solution best, const Moments& sums, const Coverage& coverage,
                     float tolerated) const;

  // Frozen commands under all others never change, so they are painted once and kept as pixels.
  std::vector<Entry> flattened_;
  Buffer<Block> flat_canvas_;
  Buffer<Wide> flat_transmittance_;
  size_t frozen_layers_ = 0;
  Table<false> view_;
  Table<true> weighted_;
  bool view_is_current_ = false, weighted_is_current_ = false;
};

}  // namespace strokewise
