// Adam's descent on all the control points and paints of a drawing at once.
#pragma once

#include "descend/slopes.hpp"

namespace strokewise {

// The most that one step changes each by. What has a rate of zero stays.
struct Rates {
  float point = 0;  // In pixels, for a path of a usual size.
  float color = 0, alpha = 0, background = 0;
  float shade = 0;  // As a share of the gradient's length.
};

class Descent {
 public:
  // A path may change in any way, and another shape only in its paint.
  struct Layer {
    Path path;
    Paint paint;
    std::optional<Shape> shape{};
    bool frozen = false;
  };

  // Curves are drawn as chords that stray by at most `tolerance` pixels.
  Descent(std::vector<Layer> layers, const Paint& background, Pixels target, const Grid& grid,
          float tolerance);

  // A step is this for each part, on any threads, and then find_slopes() and move().
  void measure(int part, int part_count) {
    finder_.measure(flattened_, background_, part, part_count);
  }
  // Returns half the squared error.
  double find_slopes();
  void move(const Rates& rates, const Extent& extent = {});

  const std::vector<Layer>& layers() const { return layers_; }
  const Paint& background() const { return background_; }
  const Slopes& slopes() const { return slopes_; }
  // A layer's slopes in its control points, but for each segment's first, which is the one
  // before's.
  std::vector<Point> point_slopes(size_t layer) const;

 private:
  struct Momentum {
    float mean = 0, square = 0;
  };
  struct Part {  // What a chord is of its path.
    const Segment* segment;
    uint32_t start, first;  // The places in point_slopes() of its first two control points.
    float from, to;
  };

  void flatten(size_t layer);
  void keep_within(size_t layer, const Extent& extent);

  std::vector<Layer> layers_;
  Paint background_;
  float tolerance_;
  SlopeFinder finder_;
  std::vector<Flattened> flattened_;
  std::vector<std::vector<Part>> parts_;
  Slopes slopes_;
  std::vector<Momentum> momenta_;
  int steps_ = 0;
};

}  // namespace strokewise
