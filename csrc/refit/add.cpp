#include "raster/bands.hpp"
#include "raster/rasterizer.hpp"
#include "refit/refit.hpp"
#include "refit/sum_system.hpp"

namespace strokewise {
namespace {

constexpr int kBandRows = 64;  // Fewer rows would trace tall shapes more often.
using Doubles = double __attribute__((vector_size(32)));  // An Rgb in the inner loops.

// Along a row, coverage changes only at a shape's edges. The system keeps those changes alone, in
// reading order, so memory and time follow the shapes' perimeters and not their areas.
class ShapeSystem : public SumSystem {
 public:
  static constexpr double kRidge = 1e-9;  // Its products are sums of doubles.

  ShapeSystem(const DisplayList& drawing, Pixels target, const RefitGoal& goal)
      : SumSystem(drawing.commands, goal), poll_(goal.poll) {
    const Grid& grid = drawing.grid;
    Rasterizer rasterizer;
    Coverage coverage;
    std::vector<Change> rows[kBandRows];
    for_each_band(drawing, kBandRows, [&](int top, int bottom, std::span<const Reach> present) {
      poll_();
      const auto row = [&](int y) {
        return Pixels{target.at(static_cast<size_t>(y) * grid.width), target.bytes};
      };
      Buffer<Wide> importance;
      if (target.bytes > kWeightByte)
        importance = TargetBlocks(row(top), {grid.width, bottom - top, 1, 1}, false).importance;
      for (const auto& [k, area] : present) {
        rasterizer.cover(drawing.commands[k].shape, grid, top, bottom, coverage);
        find_changes(coverage, k, grid.width, rows);
        coverage.for_each_block([&](size_t i, size_t at) {
          const Wide shown =
              importance.empty() ? coverage.values[i] : coverage.values[i] * importance[at];
          norms[k] += sum(shown * shown);
        });
      }
      for (int y = top; y < bottom; ++y)
        add_row(rows[y - top], row(y), grid.width, drawing.background);
    });
  }

  void apply(const std::vector<Rgb>& x, std::vector<Rgb>& out) const {
    poll_();
    std::fill(out.begin(), out.end(), Rgb{});
    const Doubles* in = reinterpret_cast<const Doubles*>(x.data());
    Doubles* to = reinterpret_cast<Doubles*>(out.data());
    const Change* change = changes_.data();
    for (const size_t end : row_ends_) {
      Doubles level{}, integral{};  // The painted sum at this column, and its integral up to here.
      for (const Change* stop = changes_.data() + end; change < stop; ++change) {
        const double amount = change->amount;
        integral += level * double{change->column};
        to[change->command] -= integral * amount;
        level += in[change->command] * amount;
      }
    }
  }

 private:
  struct Change {
    uint32_t command;
    float column;  // Once its row is sorted, the weight of the pixels since the change before.
    float amount;
  };

  void find_changes(const Coverage& coverage, uint32_t command, int width,
                    std::vector<Change>* rows) {
    // Rounding to this makes the changes of a row sum to exactly zero.
    constexpr float kLevels = 4096;
    const Wide* values = coverage.values.data();
    for (const Coverage::Run& run : coverage.runs) {
      F8 before = 0.f;
      const auto note = [&](int x, const F8& column) {
        const F8 now = truncate(column * kLevels + 0.5f) * (1 / kLevels), change = now - before;
        before = now;
        if (!any_above_zero(repeated(change * change))) return;
        for (int row = 0; row < kStripRows; ++row) {
          if (change[row] != 0)
            rows[run.strip * kStripRows + row].push_back({command, 1.f * x, change[row]});
        }
      };
      values = Coverage::for_each_column(run, values, note);
      note(std::min(run.end * kBlockColumns, width), 0.f);
    }
  }

  // Sorts a row's changes by column, and sums the target between them.
  void add_row(std::vector<Change>& row, Pixels target, int width, const Paint& background) {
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

    const Doubles base = std::bit_cast<Doubles>(to_rgb(background)) + Doubles{kHalf, kHalf, kHalf};
    Doubles integral{}, squares{};
    int x = 0;
    const auto advance = [&](int end) {
      double passed = 0;
      for (; x < end; ++x) {
        const uint8_t* rgb = target.at(x);
        // In whole 256ths, so that their sum is exact as a float.
        const double weight = target.bytes > kWeightByte ? rgb[kWeightByte] / 256. : 1;
        const Doubles level{1. * rgb[0], 1. * rgb[1], 1. * rgb[2]};
        const Doubles wanted = level * (1. / 255) - base;
        integral += wanted * weight;
        squares += wanted * wanted * weight;
        passed += weight;
      }
      return static_cast<float>(passed);
    };
    for (size_t i = first; i < changes_.size(); ++i) {
      Change& change = changes_[i];
      change.column = advance(static_cast<int>(change.column));
      Rgb& correlation = correlations[change.command];
      correlation = correlation - std::bit_cast<Rgb>(integral) * change.amount;
    }
    advance(width);
    energy += squares[0] + squares[1] + squares[2];
  }

  const std::function<void()>& poll_;
  std::vector<Change> changes_;
  std::vector<size_t> row_ends_;
  std::vector<uint32_t> starts_;
};

}  // namespace

std::vector<bool> refit_add(DisplayList& drawing, const bool* frozen, Pixels target,
                            const RefitGoal& goal) {
  ShapeSystem system(drawing, target, goal);
  return solve_sum(system, drawing.commands, frozen, goal);
}

}  // namespace strokewise
