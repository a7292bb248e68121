// A sweep in which a command keeps its shape and its paint unless a change gains enough.
#pragma once

#include "optimise/fitter.hpp"

namespace strokewise::frames {

// Of a command that was there at the start. Its order is its place among these.
struct Track {
  Shape other;  // Where else it may belong: with the motion, or without.
  bool has_other;
  float presence;    // The share of its best alpha that it may have.
  float reluctance;  // How many times the usual gain a change needs.
  bool is_fading;    // Then its paint is solved whatever that gains.
};

struct Steadiness {
  Polish polish;
  float least_gain;    // As a share of the error that is left for each command.
  float new_presence;  // Of the commands that have no track.
};

class SteadySweeper {
 public:
  explicit SteadySweeper(std::vector<Track> tracks) : tracks_(std::move(tracks)) {}

  // It drops no command. One that does no good gets an alpha of zero.
  void sweep(Fitter& fitter, const Steadiness& steadiness) {
    fitter.revise([&](Painting& painting, const Limits& limits, Random& random) {
      const float least =
          steadiness.least_gain * painting.squared_error() / (painting.layers.size() + 1);
      walker_.walk(painting, [&](Layer& layer, auto scene_at) {
        Track fresh{{}, false, steadiness.new_presence, 1, true};
        Track& track = std::isnan(layer.order)
                           ? fresh
                           : tracks_.at(static_cast<size_t>(clamp(layer.order, 0, 1e9)));
        Moments moments = painting.moments(layer.coverage, scene_at);
        Solution best = solve(moments, painting.rules);
        const auto attempt = [&](const Shape& shape, float margin) {
          if (!limits.has_extent_of(shape) || !limits.box.holds(bounds(shape))) return;
          painting.rasterizer.cover(shape, painting.grid, moved_);
          const Moments after = painting.moments(moved_, scene_at);
          const Solution solution = solve(after, painting.rules);
          if (!(solution.gain > best.gain + margin)) return;
          best = solution, moments = after, layer.command.shape = shape;
          std::swap(layer.coverage, moved_);
        };
        if (std::exchange(track.has_other, false))
          attempt(track.other, least * (track.reluctance - 1));
        if (steadiness.polish.trials > 0) {
          Shape shape = layer.command.shape;
          polisher_.polish(shape, best, painting, scene_at, steadiness.polish, limits, random);
          if (differs(shape, layer.command.shape)) attempt(shape, least * track.reluctance);
        }
        layer.gain = max(best.gain, 0);
        best.paint.alpha *= track.presence * (best.gain > 0);
        const float kept = gain_of(layer.command.paint, moments, painting.rules.blend);
        if (track.is_fading || layer.gain > kept + kPaintShare * least * track.reluctance)
          layer.command.paint = best.paint;
      });
      if (painting.background.fitted) settle_background(painting, least);
    });
  }

  // Of the commands that have no track, removes those with those places among them.
  static void remove_new(Fitter& fitter, std::span<const int> places) {
    fitter.revise([&](Painting& painting, auto&&...) {
      const size_t first =
          std::ranges::count_if(painting.layers, [](auto& l) { return !std::isnan(l.order); });
      for (const int place : places) painting.layers.at(first + place).gain = -1;
      std::erase_if(painting.layers, [](const Layer& layer) { return layer.gain < 0; });
    });
  }

 private:
  static constexpr float kPaintShare = 0.5f;  // A change of paint shows less than one of shape.

  static bool differs(const Shape& a, const Shape& b) {
    return a.variant != b.variant || !std::ranges::equal(a.params.values, b.params.values);
  }

  static float gain_of(const Paint& paint, const Moments& moments, Blend blend) {
    if (blend == Blend::kOver) return AlphaResponse(moments, paint.color).gain(paint.alpha);
    return paint.alpha * (2 * dot(paint.color, moments.residual) -
                          paint.alpha * moments.area * dot(paint.color, paint.color));
  }

  void settle_background(Painting& painting, float least) {
    const Moments moments = walker_.background_moments(painting);
    const Paint before = painting.background.paint;
    painting.solve_background(moments);
    const auto gain = [&](const Paint& paint) { return gain_of(paint, moments, Blend::kOver); };
    if (!(gain(painting.background.paint) > gain(before) + least))
      painting.background.paint = before;
  }

  std::vector<Track> tracks_;
  FrontToBack walker_;
  Polisher polisher_;
  Coverage moved_;
};

}  // namespace strokewise::frames
