// Per-row prefix sums of the moments, which score a shape in time proportional to its height.
#pragma once

#include <memory>

#include "score/moments.hpp"
#include "score/region.hpp"
#include "shapes/registry.hpp"

namespace strokewise {

// The eight moments of a pixel fill one vector. A weighted table also sums the squared weights, in
// a plane of its own, and may cover just the region around one shape. In a plain one all weights
// are 1, and a shape's area comes from its outline.
template <bool kWeighted>
class Table {
 public:
  const Grid& grid() const { return grid_; }

  // The sums of the pixels left of column x.
  const MomentVector& at(int row, int x) const
    requires(!kWeighted)
  {
    return sums_[static_cast<size_t>(row) * stride_ + x];
  }

  // scene_at takes a block's place in the image.
  template <class SceneAt>
  void build(const Grid& grid, const Rules& rules, SceneAt scene_at) {
    region_ = Region::whole(grid);
    fill_region(grid, rules, scene_at);
  }

  template <class SceneAt>
  void build_around(const Coverage& coverage, const Grid& grid, const Rules& rules,
                    SceneAt scene_at)
    requires(kWeighted)
  {
    region_.surround(coverage, grid);
    fill_region(grid, rules, scene_at);
  }

  // Takes in a change to blocks `first` to `end` of one row.
  template <class SceneAt>
  void update(int row, int first, int end, SceneAt scene_at) {
    MomentVector* line = &sums_[static_cast<size_t>(row) * stride_];
    const MomentVector before = line[end * kLanes];
    fill(row, first, end, scene_at);
    const MomentVector change = line[end * kLanes] - before;
    for (int x = end * kLanes + 1, stop = stride_; x < stop; ++x) line[x] += change;
  }

  template <class Basis>
  [[gnu::flatten, gnu::noinline]] Solution score(const float* params, float to_beat = 0) const {
    Crossings crossings(*this);
    Basis::outline(params, crossings);
    return crossings.escaped() ? Solution{} : solve(crossings.total(), rules_, to_beat);
  }

  Solution score(const Shape& shape, float to_beat) const {
    Solution out;
    Bases::visit(shape.basis,
                 [&](auto basis) { out = score<decltype(basis)>(shape.params, to_beat); });
    return out;
  }

 private:
  template <class SceneAt>
  void fill_region(const Grid& grid, const Rules& rules, SceneAt scene_at) {
    grid_ = grid;
    rules_ = rules;
    const auto blocks = [&](int row) {
      return (static_cast<int>(region_.right[row] - region_.left[row]) + kLanes - 1) / kLanes;
    };
    int widest = 0;
    for (int row = 0; row < region_.rows; ++row) widest = std::max(widest, blocks(row));
    stride_ = widest * kLanes + 1;
    const size_t size = static_cast<size_t>(stride_) * region_.rows;
    if (size > capacity_) {
      sums_.reset(new MomentVector[size]);
      if (kWeighted) weights_.reset(new float[size]);
      capacity_ = size;
    }
    for (int row = 0; row < region_.rows; ++row) {
      sums_[static_cast<size_t>(row) * stride_] = 0.f;
      if (kWeighted) weights_[static_cast<size_t>(row) * stride_] = 0;
      fill(row, 0, blocks(row), scene_at);
    }
  }

  template <class SceneAt>
  void fill(int row, int first, int end, SceneAt scene_at) {
    const size_t origin = static_cast<size_t>(region_.top + row) * grid_.blocks_across() +
                          static_cast<int>(region_.left[row]) / kLanes;
    size_t at = static_cast<size_t>(row) * stride_ + first * kLanes;
    MomentVector* const sums = sums_.get();
    float* const weights = weights_.get();
    MomentVector running = sums[at];
    F8 running_weight = kWeighted ? weights[at] : 0;
    for (int block = first; block < end; ++block, at += kLanes) {
      const Scene scene = scene_at(origin + block);
      const F8 weight = kWeighted ? scene.weight : 1.f;
      F8 terms[kMomentTerms];
      moment_terms(scene, weight, terms);
      auto& pixels = by_pixel(terms);
      // Summing within the block first shortens the chain of dependent additions.
      for (int lane = 1; lane < kLanes; ++lane) pixels[lane] += pixels[lane - 1];
      for (int lane = 0; lane < kLanes; ++lane) sums[at + 1 + lane] = running + pixels[lane];
      running += pixels[kLanes - 1];
      if constexpr (kWeighted) {
        const F8 squares = prefix_sum(weight * weight);
        (running_weight + squares).store(&weights[at + 1]);
        running_weight += squares[kLanes - 1];
      }
    }
  }

  // The sink for an outline. It finds where edges cross rows, eight rows at a time, and then reads
  // the table at all the crossings in one loop.
  class Crossings {
   public:
    explicit Crossings(const Table& table) : table_(table) {}

    template <class XAt>
    void edge(float top, float bottom, float coverage, XAt x_at) {
      const Grid& grid = table_.grid_;
      const Region& region = table_.region_;
      top *= grid.scale_y;
      bottom *= grid.scale_y;
      const float begin = max(top, 0), end = min(bottom, grid.height);
      if (!(end > begin)) return;
      if (kWeighted && (begin < region.top || end > region.top + region.rows)) {
        outside_ = 1.f;
        return;
      }
      const float per_half_row = 0.5f / max(bottom - top, 1e-6f), width = grid.width;
      const int end_row = static_cast<int>(std::ceil(end));
      int count = count_;
      F8 tally = kWeighted ? outside_ : covered_;
      F8 rows = F8::iota() + static_cast<int>(begin);
      for (int row = static_cast<int>(begin); row < end_row; row += kLanes, rows += kLanes) {
        if (count > kCapacity - kLanes) [[unlikely]] {
          read(count);
          count = 0;
        }
        const auto [weight, t] = Crossing<F8>(rows, begin, end, top, per_half_row, coverage);
        F8 x = clamp(x_at(t) * F8(grid.scale_x), 0.f, width), last = width - 1;
        if constexpr (kWeighted) {
          const F8 left = F8::load(&region.left[row - region.top]);
          const F8 right = F8::load(&region.right[row - region.top]);
          const F8 kept = clamp(x, left, right), lost = weight * (x - kept);
          tally += lost * lost;
          x = kept - left;
          last = right - left - 1.f;
        } else {
          tally += weight * x;
        }
        const F8 column = truncate(min(x, last));
        const F8 share = weight * (x - column);
        store_index(kWeighted ? rows - region.top : rows, table_.stride_, column, index_ + count);
        (weight - share).store(left_ + count);
        share.store(right_ + count);
        count += std::min(kLanes, end_row - row);
      }
      count_ = count;
      (kWeighted ? outside_ : covered_) = tally;
    }

    float tolerance() const {
      return kScoringTolerance / max(table_.grid_.scale_x, table_.grid_.scale_y);
    }
    template <class Action>
    void for_each_slice(float top, float bottom, Action action) const {
      table_.grid_.for_each_slice(table_.grid_.whole(), kScoringSlices, top, bottom, action);
    }

    // Whether the shape has left the table's region.
    bool escaped() const { return kWeighted && sum(outside_) > 0.1f; }

    Moments total() {
      read(count_);
      return to_moments(sums_, kWeighted ? weight_ : sum(covered_));
    }

   private:
    static constexpr int kCapacity = 256;  // Crossings. They stay in the first-level cache.

    void read(int count) {
      if (count == 0) return;
      index_[count] = 0;  // Pads an odd count.
      left_[count] = right_[count] = 0;
      const MomentVector* sums = table_.sums_.get();
      const float* weights = table_.weights_.get();
      MomentVector totals[2] = {sums_, 0.f};
      float weight[2] = {weight_, 0};
      for (int pair = 0; pair < count; pair += 2) {
        for (int k = 0; k < 2; ++k) {
          const size_t at = index_[pair + k];
          const float left = left_[pair + k], right = right_[pair + k];
          totals[k] += left * sums[at] + right * sums[at + 1];
          if (kWeighted) weight[k] += left * weights[at] + right * weights[at + 1];
        }
      }
      sums_ = totals[0] + totals[1];
      weight_ = weight[0] + weight[1];
    }

    const Table& table_;
    MomentVector sums_ = 0.f;
    F8 covered_ = 0.f, outside_ = 0.f;
    float weight_ = 0;
    int count_ = 0;
    int32_t index_[kCapacity + 1];
    float left_[kCapacity + 1], right_[kCapacity + 1];
  };

  Grid grid_{};
  Region region_;
  Rules rules_;
  int stride_ = 0;
  size_t capacity_ = 0;
  std::unique_ptr<MomentVector[]> sums_;  // Not a vector, which would transmittance it first.
  std::unique_ptr<float[]> weights_;
};

}  // namespace strokewise
