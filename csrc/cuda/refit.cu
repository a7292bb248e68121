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
  Grid grid;
  Pixels target;
  Paint background;
  const Channels<float>* x;
  Product* products;  // For each entry of the lists.
  double* energies;   // For each tile.

  __device__ void operator()(const ThreadBlock& block) const {
    __shared__ float sums[kChannels + 1]
                         [kTileSide * kTileSide];  // Times the weight, and then that.
    const TileRun run(block, tile_of(grid, block.number));
    Channels<float> own[kRunPixels] = {};
    if (x) {
      bins.for_each_cover(block, grid, block.number, run, [&](int k, const Run& covered) {
        run.for_each(run.tile, [&](int i, int) {
          for (int c = 0; c < kChannels; ++c) own[i][c] += covered.coverage[i] * x[k][c];
        });
      });
    }
    double energy = 0;
    run.for_each(run.tile, [&](int i, int column) {
      const TargetPixel wanted(target.at(static_cast<size_t>(run.y) * grid.width + column),
                               target.bytes);
      const size_t at = place_in(run.tile, column, run.y);
      const float weight = sums[kChannels][at] = wanted.importance * wanted.importance;
      for (int c = 0; c < kChannels; ++c) {
        if (!x) own[i][c] = wanted.color[c] - background.color[c];
        sums[c][at] = weight * own[i][c];
      }
      energy += weight * dot(own[i], own[i]);
    });
    energy = block.sum(energy);
    if (block.rank == 0) energies[block.number] = energy;

    // A warp takes a command, with a row in each lane.
    static_assert(kTileSide == kWarpSize);
    for (int entry = bins.starts[block.number] + block.warp();
         entry < bins.starts[block.number + 1]; entry += kWarps) {
      const Layer& layer = bins.layers[bins.lists[entry]];
      const Rect area = overlap(layer.area, run.tile);
      const int row = run.tile.y0 + block.lane();
      double totals[kChannels + 1] = {};
      for (int left = area.x0; left < area.x1; left += kRunPixels) {
        const Run covered = cover(layer.command.shape, area, grid, left, row);
        SW_UNROLL
        for (int i = 0; i < kRunPixels; ++i) {
          const float coverage = covered.coverage[i];
          for (int c = 0; c <= kChannels && coverage > 0; ++c)
            totals[c] += (c < kChannels ? coverage : coverage * coverage) *
                         sums[c][place_in(run.tile, left + i, row)];
        }
      }
      for (double& total : totals) total = warp_sum(total);
      if (block.lane() == 0)
        products[entry] = {{totals[0], totals[1], totals[2]}, totals[kChannels]};
    }
  }
};

struct Total {
  const Product* parts;
  const int *entries, *first_entries;
  Product* out;

  __device__ void operator()(size_t k) const {
    Product total{};
    for (int i = first_entries[k]; i < first_entries[k + 1]; ++i) {
      for (int c = 0; c < kChannels; ++c) total.color[c] += parts[entries[i]].color[c];
      total.norm += parts[entries[i]].norm;
    }
    out[k] = total;
  }
};

Rgb color_of(const Product& p) { return {p.color[0], p.color[1], p.color[2]}; }

class ShapeSystem : public SumSystem {
 public:
  static constexpr double kRidge = 1e-6;  // Its products are sums of floats.

  ShapeSystem(const DisplayList& drawing, const RefitPart& part)
      : SumSystem(drawing.commands, part.goal), drawing_(drawing), part_(part) {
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
    launch(*stream_, energies_.size(),
           Project{bins_.view, drawing_.grid, part_.target.first, drawing_.background, x,
                   parts_.data(), energies_.data()});
    for_each_item(*stream_, totals_.size(),
                  Total{parts_.data(), entries_.data(), first_entries_.data(), totals_.data()});
    return totals_.to_vector();
  }

  const DisplayList& drawing_;
  const RefitPart& part_;
  const SharedStream stream_ = part_.target.stream;
  const Bins bins_{stream_, drawing_};
  const Buffer<int> entries_{stream_, bins_.entries}, first_entries_{stream_, bins_.first_entries};
  const Buffer<Channels<float>> x_{stream_, norms.size()};
  const Buffer<Product> parts_{stream_, bins_.entries.size()}, totals_{stream_, norms.size()};
  const Buffer<double> energies_{stream_, tile_count(drawing_.grid)};
};

}  // namespace

std::vector<bool> refit(const SharedStream& stream, std::span<DisplayList> drawings,
                        std::span<const RefitPart> parts) {
  std::vector<bool> kept;
  if (parts.empty() || drawings[0].blend == Blend::kAdd) {
    for (size_t i = 0; i < parts.size(); ++i) {
      ShapeSystem system(drawings[i], parts[i]);
      std::ranges::copy(solve_sum(system, drawings[i].commands, parts[i].frozen, parts[i].goal),
                        std::back_inserter(kept));
    }
    return kept;
  }
  Batch batch(stream);
  std::vector<RefitGoal> goals;
  for (size_t i = 0; i < parts.size(); ++i) {
    FitStart start(drawings[i]);
    start.spacing = INFINITY;  // No commands are to come.
    for (size_t k = 0; k < start.entries.size(); ++k) start.entries[k].frozen = parts[i].frozen[k];
    batch.add(parts[i].target, start);
    goals.push_back(parts[i].goal);
  }
  batch.refit(goals);
  for (size_t i = 0; i < parts.size(); ++i) {
    const FitResult result = batch.result(i);
    std::ranges::transform(result.entries, drawings[i].commands.begin(), &Entry::command);
    for (const Entry& entry : result.entries) kept.push_back(entry.gain > 0);
  }
  return kept;
}

}  // namespace strokewise::gpu
