#include "cuda/batch.hpp"
#include "cuda/drawing.hpp"
#include "refit/sum_system.hpp"

namespace strokewise::gpu {
namespace {

Rgb color_of(const Product& p) { return {Rgb::Lanes{p.color[0], p.color[1], p.color[2], 0}}; }

class ShapeSystem : public SumSystem {
 public:
  static constexpr double kRidge = 1e-6;

  explicit ShapeSystem(const RefitPart& part)
      : SumSystem(part.drawing.commands, part.goal),
        products_(part.drawing, part.target),
        poll_(part.goal.poll) {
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

std::vector<std::vector<bool>> refit(std::span<RefitPart> parts) {
  std::vector<std::vector<bool>> kept;
  if (parts.empty() || parts[0].drawing.blend == Blend::kAdd) {
    for (RefitPart& part : parts) {
      ShapeSystem system(part);
      kept.push_back(solve_sum(system, part.drawing.commands, part.frozen, part.goal));
    }
    return kept;
  }
  Batch batch(parts[0].target.stream);
  std::vector<RefitGoal> goals;
  for (const RefitPart& part : parts) {
    FitStart start(part.drawing);
    for (size_t k = 0; k < start.entries.size(); ++k) start.entries[k].frozen = part.frozen[k];
    batch.add(part.target, start);
    goals.push_back(part.goal);
  }
  batch.refit(goals);
  for (RefitPart& part : parts) {
    const std::vector<Layer> layers = batch.layers(kept.size());
    std::ranges::transform(layers, part.drawing.commands.begin(), &Layer::command);
    std::ranges::transform(layers, std::back_inserter(kept.emplace_back()),
                           [](const Layer& layer) { return layer.gain > 0; });
  }
  return kept;
}

}  // namespace strokewise::gpu
