// The refit. With `add`, least squares needs no matrix: a tile sums its commands, and then takes
// each one's inner product with that sum.
#include "cuda/batch.hpp"
#include "cuda/bins.cuh"
#include "cuda/drawing.hpp"
#include "cuda/thread_block.cuh"
#include "refit/sum_system.hpp"

namespace strokewise::gpu {
namespace {

struct Product {
  double color[kChannels], norm;
};

// With no `x`, the sum is the target less the background.
struct Project {
  Binned bins;
  Pixels target;
  Paint background;
  const Channels<float>* x;
  Channels<float>* sums;  // For each pixel, times its weight.
  Product* products;      // For each entry of the lists.
  double* energies;       // For each tile.

  __device__ void operator()(const ThreadBlock& block) const {
    const Rect tile = bins.tile(block.number);
    const auto place = [&](int column, int row) {
      return static_cast<size_t>(row) * bins.grid.width + column;
    };
    double energy = 0;
    block.for_each(tile, [&](int column, int row, int) {
      const TargetPixel wanted(target.at(place(column, row)), target.bytes);
      Channels<float> sum{};
      if (x) {
        bins.for_each_cover(block.number, column, row, [&](int k, float coverage) {
          for (int c = 0; c < kChannels; ++c) sum[c] += coverage * x[k][c];
        });
      } else {
        for (int c = 0; c < kChannels; ++c) sum[c] = wanted.color[c] - background.color[c];
      }
      const float weight = wanted.importance * wanted.importance;
      energy += weight * dot(sum, sum);
      sums[place(column, row)] = {{weight * sum[0], weight * sum[1], weight * sum[2]}};
    });
    energy = block.sum(energy);
    if (block.rank == 0) energies[block.number] = energy;

    const int first = bins.starts[block.number];
    block.for_each(bins.starts[block.number + 1] - first, [&](int i) {
      const int k = bins.lists[first + i];
      const Rect area = overlap(bins.areas[k], tile);
      Product product{};
      for (int row = area.y0; row < area.y1; ++row) {
        for (int column = area.x0; column < area.x1; ++column) {
          const size_t at = place(column, row);
          const float coverage = coverage_at(bins.commands[k].shape, bins.grid, column, row);
          for (int c = 0; c < kChannels; ++c) product.color[c] += coverage * sums[at][c];
          const float shown =
              x ? 0 : coverage * TargetPixel(target.at(at), target.bytes).importance;
          product.norm += shown * shown;
        }
      }
      products[first + i] = product;
    });
  }
};

struct Gather {
  const Product* parts;
  const int *entries, *first_entries;
  Product* out;

  __device__ double operator()(size_t k) const {
    Product total{};
    for (int i = first_entries[k]; i < first_entries[k + 1]; ++i) {
      for (int c = 0; c < kChannels; ++c) total.color[c] += parts[entries[i]].color[c];
      total.norm += parts[entries[i]].norm;
    }
    out[k] = total;
    return 0;
  }
};

Rgb color_of(const Product& p) { return {p.color[0], p.color[1], p.color[2]}; }

class ShapeSystem : public SumSystem {
 public:
  static constexpr double kRidge = 1e-6;  // Its products are sums of floats.

  explicit ShapeSystem(const RefitPart& part)
      : SumSystem(part.drawing.commands, part.goal), part_(part) {
    const std::vector<Product> products = run(nullptr);
    std::ranges::transform(products, correlations.begin(), color_of);
    std::ranges::transform(products, norms.begin(), &Product::norm);
    for (const double each : energies_.to_vector()) energy += each;
  }

  void apply(const std::vector<Rgb>& x, std::vector<Rgb>& out) const {
    part_.goal.poll();
    std::vector<Channels<float>> values(x.size());
    for (size_t k = 0; k < x.size(); ++k) {
      for (int c = 0; c < kChannels; ++c) values[k][c] = static_cast<float>(x[k].lanes[c]);
    }
    x_.write(values);
    std::ranges::transform(run(x_.data()), out.begin(), color_of);
  }

 private:
  std::vector<Product> run(const Channels<float>* x) const {
    launch(*stream_, bins_.view.count(),
           Project{bins_.view, part_.target.pixels(), part_.drawing.background, x, sums_.data(),
                   parts_.data(), energies_.data()});
    for_each_item(*stream_, totals_.size(),
                  Gather{parts_.data(), entries_.data(), first_entries_.data(), totals_.data()});
    return totals_.to_vector();
  }

  const RefitPart& part_;
  const SharedStream stream_ = part_.target.stream;
  const Bins bins_{stream_, part_.drawing.commands, part_.drawing.grid};
  const Buffer<int> entries_{stream_, bins_.entries}, first_entries_{stream_, bins_.first_entries};
  const Buffer<Channels<float>> x_{stream_, norms.size()}, sums_{stream_, part_.target.area()};
  const Buffer<Product> parts_{stream_, bins_.entries.size()}, totals_{stream_, norms.size()};
  const Buffer<double> energies_{stream_, bins_.view.count()};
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
