// The products that least squares needs, with no matrix: a tile sums its commands, and then takes
// each one's inner product with that sum.
#include "cuda/bins.cuh"
#include "cuda/drawing.hpp"
#include "cuda/thread_block.cuh"

namespace strokewise::gpu {
namespace {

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

}  // namespace

struct Products::State {
  State(const DisplayList& drawing, const Image& target)
      : target(target),
        background(drawing.background),
        bins(target.stream, drawing.commands, drawing.grid),
        entries(target.stream, bins.entries),
        first_entries(target.stream, bins.first_entries),
        x(target.stream, drawing.commands.size()),
        sums(target.stream, target.area()),
        parts(target.stream, bins.entries.size()),
        totals(target.stream, drawing.commands.size()),
        energies(target.stream, bins.view.count()) {}

  std::vector<Product> run(const Channels<float>* values) const {
    launch(*target.stream, bins.view.count(),
           Project{bins.view, target.pixels(), background, values, sums.data(), parts.data(),
                   energies.data()});
    for_each_item(*target.stream, totals.size(),
                  Gather{parts.data(), entries.data(), first_entries.data(), totals.data()});
    std::vector<Product> out(totals.size());
    totals.read(out);
    return out;
  }

  Image target;
  Paint background;
  Bins bins;
  Buffer<int> entries, first_entries;
  Buffer<Channels<float>> x, sums;
  Buffer<Product> parts, totals;
  Buffer<double> energies;
};

Products::Products(const DisplayList& drawing, const Image& target)
    : state_(std::make_shared<State>(drawing, target)) {}

std::vector<Product> Products::with_target(double& energy) const {
  const std::vector<Product> products = state_->run(nullptr);
  std::vector<double> energies(state_->energies.size());
  state_->energies.read(energies);
  energy = 0;
  for (const double each : energies) energy += each;
  return products;
}

std::vector<Product> Products::with_sum(std::span<const Channels<float>> x) const {
  state_->x.write(x);
  return state_->run(state_->x.data());
}

}  // namespace strokewise::gpu
