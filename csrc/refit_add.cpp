#include "bands.hpp"
#include "least_squares.hpp"
#include "rasterizer.hpp"
#include "refit.hpp"

namespace strokewise {
namespace {

constexpr int kBandRows = 64;

// Red, green, blue and a spare lane. The sums along a row cancel too much for floats.
struct Rgb {
  using Lanes = double __attribute__((vector_size(32)));
  alignas(32) Lanes lanes{};
};
inline Rgb operator+(const Rgb& a, const Rgb& b) { return {a.lanes + b.lanes}; }
inline Rgb operator-(const Rgb& a, const Rgb& b) { return {a.lanes - b.lanes}; }
inline Rgb operator*(const Rgb& a, double b) { return {a.lanes * b}; }
inline double dot(const Rgb& a, const Rgb& b) {
  const Rgb::Lanes product = a.lanes * b.lanes;
  return product[0] + product[1] + product[2];
}
Rgb to_rgb(const Paint& paint) {
  return {Rgb::Lanes{paint.color[0], paint.color[1], paint.color[2], 0}};
}

// Along a row, coverage changes only at a shape's edges. The system keeps those changes alone, in
// reading order, so memory and time follow the shapes' perimeters and not their areas.
class ShapeSystem {
 public:
  using Value = Rgb;
  static constexpr double kRidge = 1e-9, kTolerance = 1e-4;

  ShapeSystem(std::span<const Command> commands, const Paint& background, const uint8_t* rgb,
              const Grid& grid, const RefitGoal& goal)
      : correlations(commands.size()), norms(commands.size()), poll_(goal.poll) {
    for (size_t k = 0; k < commands.size() && !goal.colors; ++k) {
      const Rgb color = to_rgb(commands[k].paint);
      const double length = std::sqrt(dot(color, color));
      hues_.push_back(color * (length > 0 ? 1 / length : 0));
    }
    Rasterizer rasterizer;
    Coverage coverage;
    std::vector<Change> rows[kBandRows];
    for_each_band(commands, grid, kBandRows,
                  [&](int top, int bottom, std::span<const Reach> present) {
                    poll_();
                    for (const auto& [k, area] : present) {
                      rasterizer.cover(commands[k].shape, grid, top, bottom, coverage);
                      find_changes(coverage, k, rows);
                    }
                    for (int y = top; y < bottom; ++y) {
                      add_row(rows[y - top], rgb + static_cast<size_t>(y) * grid.width * kChannels,
                              grid.width, background);
                    }
                  });
    // A sliver that hardly shows would get a wild alpha, which would show at a larger size.
    for (double& norm : norms) norm = norm > 1e-3 ? norm : 0;
  }

  void apply(const std::vector<Rgb>& x, std::vector<Rgb>& out) const {
    poll_();
    std::fill(out.begin(), out.end(), Rgb{});
    const Rgb* in = x.data();
    Rgb* to = out.data();
    const Change* change = changes_.data();
    for (const size_t end : row_ends_) {
      Rgb level, integral;  // The painted sum at this column, and its integral up to here.
      for (const Change* stop = changes_.data() + end; change < stop; ++change) {
        const double amount = change->amount;
        integral = integral + level * change->column;
        to[change->command] = to[change->command] - integral * amount;
        level = level + in[change->command] * amount;
      }
    }
  }

  Rgb project(size_t k, const Rgb& value) const {
    return hues_.empty() ? value : hues_[k] * dot(hues_[k], value);
  }

  double energy = 0;
  std::vector<Rgb> correlations;
  std::vector<double> norms;

 private:
  struct Change {
    uint32_t command;
    float column;  // Once its row is sorted, the distance from the change before.
    float amount;
  };

  void find_changes(const Coverage& coverage, uint32_t command, std::vector<Change>* rows) {
    // Rounding to this makes the changes of a row sum to exactly zero.
    constexpr float kLevels = 4096;
    const F8* values = coverage.values.data();
    double squares = 0;
    for (const Coverage::Run& run : coverage.runs) {
      float before = 0;
      for (int block = run.first(); block < run.end(); ++block) {
        const F8 rounded = truncate(*values++ * kLevels + 0.5f) * (1 / kLevels);
        squares += sum(rounded * rounded);
        const int start = block * kLanes;
        for (int x = std::max(start, run.left); x < std::min(start + kLanes, run.right); ++x) {
          const float now = rounded[x - start];
          if (now != before)
            rows[run.row].push_back({command, static_cast<float>(x), now - before});
          before = now;
        }
      }
      if (before > 0) rows[run.row].push_back({command, static_cast<float>(run.right), -before});
    }
    norms[command] += squares;
  }

  // Sorts a row's changes by column, and sums the target between them.
  void add_row(std::vector<Change>& row, const uint8_t* rgb, int width, const Paint& background) {
    starts_.assign(width + 2, 0);
    for (const Change& change : row) ++starts_[static_cast<int>(change.column) + 1];
    for (int x = 0; x <= width; ++x) starts_[x + 1] += starts_[x];
    const size_t first = changes_.size();
    changes_.resize(first + row.size());
    for (const Change& change : row) {
      changes_[first + starts_[static_cast<int>(change.column)]++] = change;
    }
    row.clear();
    row_ends_.push_back(changes_.size());

    const Rgb ground = to_rgb(background) + Rgb{Rgb::Lanes{kHalf, kHalf, kHalf, 0}};
    Rgb integral, squares;
    int x = 0;
    const auto advance = [&](int end) {
      for (; x < end; ++x, rgb += kChannels) {
        const Rgb level{Rgb::Lanes{1. * rgb[0], 1. * rgb[1], 1. * rgb[2], 0}};
        const Rgb wanted = level * (1. / 255) - ground;
        integral = integral + wanted;
        squares.lanes += wanted.lanes * wanted.lanes;
      }
    };
    for (size_t i = first; i < changes_.size(); ++i) {
      Change& change = changes_[i];
      const int column = static_cast<int>(change.column);
      change.column -= x;
      advance(column);
      correlations[change.command] = correlations[change.command] - integral * change.amount;
    }
    advance(width);
    energy += dot(squares, Rgb{Rgb::Lanes{1, 1, 1, 0}});
  }

  const std::function<void()>& poll_;
  std::vector<Rgb> hues_;  // Where colours are fixed, each one's direction.
  std::vector<Change> changes_;
  std::vector<size_t> row_ends_;
  std::vector<uint32_t> starts_;
};

}  // namespace

std::vector<bool> refit_add(std::span<Command> commands, const Paint& background,
                            const uint8_t* rgb, const Grid& grid, const RefitGoal& goal) {
  const ShapeSystem system(commands, background, rgb, grid, goal);
  std::vector<Rgb> x;
  for (const Command& command : commands) {
    // Alphas far past any use would cost the sums their precision.
    x.push_back(to_rgb(command.paint) *
                (std::abs(command.paint.alpha) < 100 ? command.paint.alpha : 0));
  }
  const std::vector<bool> kept = LeastSquares(system, x).solve(goal.sparsity);
  for (size_t k = 0; k < commands.size(); ++k) {
    Paint& paint = commands[k].paint;
    const Rgb color = to_rgb(paint);
    if (system.norms[k] == 0) continue;
    if (goal.colors) {
      for (int c = 0; c < kChannels; ++c) paint.color[c] = static_cast<float>(x[k].lanes[c]);
      paint.alpha = 1;
    } else if (dot(color, color) > 0) {
      paint.alpha = static_cast<float>(dot(x[k], color) / dot(color, color));
    }
  }
  return kept;
}

}  // namespace strokewise
