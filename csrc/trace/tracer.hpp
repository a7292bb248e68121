// Traces an image into a stack of filled outlines. docs/method.md explains the steps.
#pragma once

#include "descend/slopes.hpp"
#include "trace/edge_points.hpp"
#include "trace/ovals.hpp"

namespace strokewise::tracing {

struct Goal {
  float detail = 1;
  int most_paths = 1;
  int most_colors = 0;                     // With 0, as many as it needs.
  std::vector<Channels<float>> palette{};  // If it has any, the only colours, in levels.
  std::optional<Channels<float>> ground{};
  bool has_ground = true;
  bool is_stencil = false;  // It is known to be opaque black on nothing.
};

// Everything is in the pixels of its target.
class Tracer {
 public:
  struct Traced {
    Path path;
    std::optional<Oval> oval;  // Where the path is just that.
    Paint paint;
  };

  // Finds the fills.
  Tracer(Pixels target, int width, int height, const Goal& goal);

  bool seems_photo() const { return explains_little(filling_, quiet()); }
  // Finds the regions, their order and first splines. It must come before all that follow.
  void outline();
  // Calls for different parts may run at once.
  void fit(bool simplifies, int part, int part_count);
  // Moves the samples to where the error's gradient says that the edges are. fit() must follow.
  bool measure();
  std::vector<Traced> result() const;
  Paint background() const;

 private:
  struct Contour {
    int region;
    Spline spline;
    float price;  // Of a line.
  };

  const Picture& quiet() const { return smoothed_ ? *smoothed_ : picture_; }
  void choose_colors();
  void refine_gradients(std::vector<Traced>& all) const;
  Prices prices_for(const Contour& contour) const;
  Paint paint_of(const Tone& tone, float saturation) const;
  std::optional<Oval> oval_of(const Contour& contour, bool is_alone) const;

  const Goal goal_;
  const int bytes_;
  const std::vector<uint8_t> target_;
  Picture picture_;
  std::optional<Picture> smoothed_;
  Tolerance tolerance_;
  float saturation_, price_;
  bool is_exact_ = true;
  Filling filling_;
  std::vector<Fill> fills_;  // As they are painted.
  int ground_ = kNone;
  std::optional<Stacking> stacking_;
  std::optional<SlopeFinder> finder_;
  std::vector<Contour> contours_;
};

}  // namespace strokewise::tracing
