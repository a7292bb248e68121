// Work on a finished drawing. A team takes one tile of the raster.
#pragma once

#include "cuda/image.hpp"
#include "refit/rules.hpp"
#include "shapes/command.hpp"

namespace strokewise::gpu {

// RGB and straight alpha.
Image render(const SharedStream& stream, std::span<const Command> commands, const Paint& ground,
             Blend blend, const Grid& grid);

// The sum of pixel_error(), each pixel counted by its weight in 255ths, or else 255 times.
double squared_error(const Image& picture, const Image& target, bool weighted);

struct Product {
  double color[kChannels], norm;
};

// Each command's inner products, for least squares with `add`.
class Products {
 public:
  Products(std::span<const Command> commands, const Paint& ground, const Image& target,
           const Grid& grid);

  // With the target less the background, whose product with itself is `energy`.
  std::vector<Product> with_target(double& energy) const;
  // With the sum of all the commands, each times its `x`. The norms are not filled in.
  std::vector<Product> with_sum(std::span<const Channels<float>> x) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

std::vector<bool> refit_add(std::span<Command> commands, const bool* frozen, const Paint& ground,
                            const Image& target, const Grid& grid, const RefitGoal& goal);

}  // namespace strokewise::gpu
