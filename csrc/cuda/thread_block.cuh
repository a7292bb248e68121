// A block of threads that works on one image or tile, and the launching of kernels.
//
// Every thread of a block takes the same branches around sync(), sum() and best(). No atomics are
// used, so results are the same from run to run.
#pragma once

#include "core/grid.hpp"
#include "cuda/stream.hpp"

#ifndef STROKEWISE_BLOCK_SIZE
#define STROKEWISE_BLOCK_SIZE 128
#endif

namespace strokewise::gpu {

constexpr int kBlockSize = STROKEWISE_BLOCK_SIZE;
static_assert((kBlockSize & (kBlockSize - 1)) == 0);

struct Best {
  float value = -INFINITY;
  int index = -1;

  // Of equal values, the first wins.
  SW_HD void offer(float other, int at) {
    if (other > value || (other == value && at < index)) *this = {other, at};
  }
};

class ThreadBlock {
 public:
  static constexpr int kMostSums = 9;  // The moments and the area.
  using Scratch = double[kMostSums][kBlockSize];

  __device__ ThreadBlock(int rank, size_t number, Scratch& scratch)
      : rank(rank), number(number), scratch_(scratch) {}

  __device__ void sync() const { __syncthreads(); }

  // Gives every thread the sums over all threads.
  template <class T, int kCount>
  __device__ void sum(T (&values)[kCount]) const {
    static_assert(kCount <= kMostSums);
    for (int k = 0; k < kCount; ++k) scratch_[k][rank] = values[k];
    reduce([&](int other) {
      for (int k = 0; k < kCount; ++k) scratch_[k][rank] += scratch_[k][other];
    });
    for (int k = 0; k < kCount; ++k) values[k] = static_cast<T>(scratch_[k][0]);
    sync();
  }
  __device__ double sum(double value) const {
    double values[] = {value};
    sum(values);
    return values[0];
  }

  __device__ Best best(Best mine) const {
    const auto at = [&](int i) {
      return Best{static_cast<float>(scratch_[0][i]), static_cast<int>(scratch_[1][i])};
    };
    const auto publish = [&] {
      scratch_[0][rank] = mine.value;
      scratch_[1][rank] = mine.index;
    };
    publish();
    reduce([&](int other) {
      mine.offer(at(other).value, at(other).index);
      publish();
    });
    mine = at(0);
    sync();
    return mine;
  }

  // These two share the work out. They do not wait for the other threads.
  template <class Action>
  __device__ void for_each(int count, Action action) const {
    for (int i = rank; i < count; i += kBlockSize) action(i);
  }
  // Calls action(x, y, its place in the rectangle).
  template <class Action>
  __device__ void for_each(const Rect& rect, Action action) const {
    if (rect.empty()) return;
    const int width = rect.width();
    for_each(width * rect.height(),
             [&](int i) { action(rect.x0 + i % width, rect.y0 + i / width, i); });
  }

  const int rank;
  const size_t number;  // Among the blocks of the launch.

 private:
  template <class Merge>
  __device__ void reduce(Merge merge) const {
    sync();
    for (int half = kBlockSize / 2; half > 0; half /= 2) {
      if (rank < half) merge(rank + half);
      sync();
    }
  }

  Scratch& scratch_;
};

template <class Body>
__global__ void __launch_bounds__(kBlockSize) run_block(Body body) {
  __shared__ ThreadBlock::Scratch scratch;
  body(ThreadBlock(threadIdx.x, blockIdx.x, scratch));
}

template <class Body>
void launch(const Stream& stream, size_t blocks, Body body) {
  if (blocks == 0) return;
  const Stream::Current current(stream);
  void* arguments[] = {&body};
  check(cudaLaunchKernel(run_block<Body>, dim3(blocks), dim3(kBlockSize), arguments, 0,
                         stream.handle));
}

constexpr int kItemsPerBlock = 1024;  // Eight for each thread, to spread the cost of a sum.

template <class Body>
struct EachItem {
  Body body;
  size_t count;
  double* sums;

  __device__ void operator()(const ThreadBlock& block) const {
    const size_t first = block.number * kItemsPerBlock;
    double total = 0;
    block.for_each(kItemsPerBlock, [&](int i) {
      if (first + i < count) total += body(first + i);
    });
    if (!sums) return;
    total = block.sum(total);
    if (block.rank == 0) sums[block.number] = total;
  }
};

// Calls body(i) for each i under `count`.
template <class Body>
void for_each_item(const Stream& stream, size_t count, Body body, double* sums = nullptr) {
  launch(stream, (count + kItemsPerBlock - 1) / kItemsPerBlock, EachItem<Body>{body, count, sums});
}

// The same, and waits for the sum of what it returns.
template <class Body>
double sum_over_items(const SharedStream& stream, size_t count, Body body) {
  const Buffer<double> sums(stream, (count + kItemsPerBlock - 1) / kItemsPerBlock);
  for_each_item(*stream, count, body, sums.data());
  double total = 0;
  for (const double each : sums.to_vector()) total += each;
  return total;
}

}  // namespace strokewise::gpu
