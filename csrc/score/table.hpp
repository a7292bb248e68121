// Per-row prefix sums of the moments, which score a shape in time proportional to its height.
#pragma once

#include "raster/rasterizer.hpp"
#include "score/moments.hpp"

namespace strokewise {

// The eight moments of a pixel fill one vector. A weighted table also sums the squared weights, in
// a plane of its own. In a plain one all weights are 1, and a shape's area comes from its outline.
template <bool kWeighted>
class Table {
 public:
  const Grid& grid() const { return grid_; }

  // The sums of the pixels left of column x.
  const MomentVector& at(int row, int x) const { return sums_[place(row, x)]; }

  // scene_at takes a block's place in the image.
  template <class SceneAt>
  void build(const Grid& grid, const Rules& rules, SceneAt scene_at) {
    grid_ = grid;
    rules_ = rules;
    // An odd number of blocks keeps a column's rows in different sets of the cache.
    stride_ = ((blocks_across(grid) + 1) | 1) * kBlockColumns;
    const int strips = strips_for(grid.height);
    make_room(sums_, place(strips * kStripRows, 0));
    if (kWeighted) make_room(weights_, sums_.size());
    for (int row = 0; row < strips * kStripRows; ++row) {
      sums_[place(row, 0)] = 0.f;
      if (kWeighted) weights_[place(row, 0)] = 0;
    }
    for (int strip = 0; strip < strips; ++strip) fill({strip, 0, blocks_across(grid)}, scene_at);
  }

  // Takes in a change to those blocks.
  template <class SceneAt>
  void update(const Coverage::Run& run, SceneAt scene_at) {
    const int top = run.strip * kStripRows, x = run.end * kBlockColumns;
    MomentVector before[kStripRows];
    for (int row = 0; row < kStripRows; ++row) before[row] = at(top + row, x);
    fill(run, scene_at);
    Wide changes[kStripRows];
    for (int row = 0; row < kStripRows; ++row)
      changes[row] = repeated(at(top + row, x) - before[row]);
    MomentVector* sums = &sums_[place(top, x + 1)];
    const size_t stride = stride_;
    for (int left = blocks_across(grid_) - run.end; left > 0; --left, sums += kBlockColumns) {
      for (int row = 0; row < kStripRows; ++row)
        store_halves(load_halves(sums + row * stride) + changes[row], sums + row * stride);
    }
  }

  template <class Basis>
  SW_HOT Solution score(const float* params, float to_beat = 0) const {
    Crossings crossings;
    Reader reader(*this, crossings);
    Basis::outline(params, reader);
    return solve(reader.total(), rules_, to_beat);
  }

  Solution score(const Shape& shape, float to_beat) const {
    Solution out;
    Bases::visit(shape.basis,
                 [&](auto basis) { out = score<decltype(basis)>(shape.params, to_beat); });
    return out;
  }

 private:
  // A row starts so that the sums after each column of a block fill one aligned vector.
  static constexpr int kLead = kBlockColumns - 1;
  size_t place(int row, int x) const { return static_cast<size_t>(row) * stride_ + kLead + x; }

  template <class SceneAt>
  void fill(const Coverage::Run& run, SceneAt scene_at) {
    const int top = run.strip * kStripRows, left = run.first * kBlockColumns;
    const size_t origin = static_cast<size_t>(run.strip) * blocks_across(grid_);
    const size_t stride = stride_;
    MomentVector* to = &sums_[place(top, left + 1)];
    Wide running[kStripRows];
    for (int row = 0; row < kStripRows; ++row) running[row] = repeated(at(top + row, left));
    for (size_t block = origin + run.first, end = origin + run.end; block < end; ++block) {
      const Scene scene = scene_at(block);
      const Wide weight = kWeighted ? scene.weight : 1.f;
      Wide terms[kMomentTerms];
      moment_terms(scene, weight, terms);
      transpose(terms);
      for (int row = 0; row < kStripRows; ++row)
        store_halves(accumulate(running[row], terms[row]), to + row * stride);
      to += kBlockColumns;
    }
    // Painting on top changes no weight, so only a whole strip needs them.
    if (!kWeighted || run.end - run.first < blocks_across(grid_)) return;
    Wide total = 0.f;
    for (int block = 0; block < run.end; ++block) {
      const Wide weight = scene_at(origin + block).weight,
                 sums = accumulate(total, weight * weight);
      for (int lane = 0; lane < Wide::kSize; ++lane) {
        const int x = block * kBlockColumns + lane / kStripRows;
        weights_[place(top + lane % kStripRows, x + 1)] = sums[lane];
      }
    }
  }

  struct Crossings {
    static constexpr int kCapacity = 256;  // They stay in the first-level cache.
    int32_t index[kCapacity + 1];
    float left[kCapacity + 1], right[kCapacity + 1];
  };

  // The sink for an outline. It notes where edges cross rows, a vector of rows at a time, and then
  // reads the table at all the crossings in one loop.
  class Reader {
   public:
    Reader(const Table& table, Crossings& noted)
        : table_(table), grid_(table.grid_), noted_(noted) {}

    template <class XAt>
    void edge(float top, float bottom, float coverage, XAt x_at) {
      top *= grid_.scale_y;
      bottom *= grid_.scale_y;
      const float begin = max(top, 0), end = min(bottom, grid_.height), width = grid_.width;
      if (!(end > begin)) return;
      const float per_half_row = 0.5f / max(bottom - top, 1e-6f);
      int left = static_cast<int>(std::ceil(end)) - static_cast<int>(begin);
      for (Wide rows = Wide::iota() + std::floor(begin); left > 0;
           left -= Wide::kSize, rows += Wide::kSize) {
        if (count_ > Crossings::kCapacity - Wide::kSize) [[unlikely]] {
          add_noted();
        }
        const auto [weight, t] = Crossing<Wide>(rows, begin, end, top, per_half_row, coverage);
        const Wide x = clamp(x_at(t) * Wide(grid_.scale_x), 0.f, width);
        const Wide column = truncate(min(x, width - 1)), share = weight * (x - column);
        if (!kWeighted) covered_ += weight * x;
        store_index(rows, table_.stride_, column, noted_.index + count_);
        (weight - share).store(noted_.left + count_);
        share.store(noted_.right + count_);
        count_ += std::min(Wide::kSize, left);
      }
    }

    float tolerance() const { return kScoringTolerance / max(grid_.scale_x, grid_.scale_y); }
    template <class Action>
    void for_each_slice(float top, float bottom, Action action) const {
      grid_.for_each_slice(grid_.whole(), kScoringSlices, top, bottom, action);
    }

    Moments total() {
      add_noted();
      return to_moments(sums_, kWeighted ? weight_ : sum(covered_));
    }

   private:
    void add_noted() {
      const int count = std::exchange(count_, 0);
      noted_.index[count] = 0;  // Pads an odd count.
      noted_.left[count] = noted_.right[count] = 0;
      const MomentVector* sums = table_.sums_.data() + kLead;
      const float* weights = kWeighted ? table_.weights_.data() + kLead : nullptr;
      MomentVector totals[4] = {sums_, 0.f, 0.f, 0.f};
      float weight[2] = {weight_, 0};
      for (int pair = 0; pair < count; pair += 2) {
        for (int k = 0; k < 2; ++k) {
          const size_t at = noted_.index[pair + k];
          const float left = noted_.left[pair + k], right = noted_.right[pair + k];
          totals[k] += left * sums[at];
          totals[2 + k] += right * sums[at + 1];
          if (kWeighted) weight[k] += left * weights[at] + right * weights[at + 1];
        }
      }
      sums_ = (totals[0] + totals[1]) + (totals[2] + totals[3]);
      weight_ = weight[0] + weight[1];
    }

    const Table& table_;
    const Grid grid_;
    Crossings& noted_;
    MomentVector sums_ = 0.f;
    Wide covered_ = 0.f;
    float weight_ = 0;
    int count_ = 0;
  };

  Grid grid_{};
  Rules rules_;
  int stride_ = 0;
  Buffer<MomentVector> sums_;
  Buffer<float> weights_;
};

}  // namespace strokewise
