#include "cuda/drawing.hpp"
#include "refit/sum_system.hpp"

namespace strokewise::gpu {
namespace {

Rgb color_of(const Product& p) { return {Rgb::Lanes{p.color[0], p.color[1], p.color[2], 0}}; }

class ShapeSystem : public SumSystem {
 public:
  static constexpr double kRidge = 1e-6;

  ShapeSystem(std::span<const Command> commands, const Paint& ground, const Image& target,
              const Grid& grid, const RefitGoal& goal)
      : SumSystem(commands, goal), products_(commands, ground, target, grid), poll_(goal.poll) {
    const std::vector<Product> products = products_.with_target(energy);
    std::ranges::transform(products, correlations.begin(), color_of);
    std::ranges::transform(products, norms.begin(), &Product::norm);
  }

  void apply(const std::vector<Rgb>& x, std::vector<Rgb>& out) const {
    poll_();
    std::vector<Channels<float>> values(x.size());
    for (size_t k = 0; k < x.size(); ++k) {
      for (int c = 0; c < kChannels; ++c) values[k][c] = static_cast<float>(x[k].lanes[c]);
    }
    std::ranges::transform(products_.with_sum(values), out.begin(), color_of);
  }

 private:
  const Products products_;
  const std::function<void()>& poll_;
};

}  // namespace

std::vector<bool> refit_add(std::span<Command> commands, const bool* frozen, const Paint& ground,
                            const Image& target, const Grid& grid, const RefitGoal& goal) {
  ShapeSystem system(commands, ground, target, grid, goal);
  return solve_sum(system, commands, frozen, goal);
}

}  // namespace strokewise::gpu
