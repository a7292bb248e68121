// A block of threads that works on one image, tile or shape, and the launching of kernels.
//
// Every thread of a block takes the same branches around its methods. Sums of floats always take
// the same order, so results are the same from run to run.
#pragma once

#include "cuda/cell.hpp"
#include "cuda/memory.hpp"

// The tests' launcher counts the scores of each block.
#ifndef SW_NOTE_SCORE
#define SW_NOTE_SCORE(by_whole_block)
#endif

// For a function that holds every basis and has many callers.
#define SW_APART inline __device__ __attribute__((noinline))

// The first keeps an array that a loop indexes in registers. The second keeps code small.
#ifdef __CUDA_ARCH__
#define SW_UNROLL _Pragma("unroll")
#define SW_NO_UNROLL _Pragma("unroll 1")
#else
#define SW_UNROLL
#define SW_NO_UNROLL
#endif

namespace strokewise::gpu {

constexpr int kWarpSize = 32, kWarps = 4, kBlockSize = kWarps * kWarpSize;
constexpr unsigned kWholeWarp = 0xffffffff;

SW_HD inline size_t parts_of(size_t count, size_t each) { return (count + each - 1) / each; }

struct Best {
  float value = -INFINITY;
  int index = -1;

  // Of equal values, the first stays. NaN never wins.
  SW_HD void offer(float other, int at) {
    if (other > value) *this = {other, at};
  }
};

// Gives every lane of a whole warp the sum over them.
template <class T>
__device__ T warp_sum(T value) {
  for (int apart = kWarpSize / 2; apart > 0; apart /= 2)
    value += __shfl_xor_sync(kWholeWarp, value, apart);
  return value;
}

class ThreadBlock {
 public:
  __device__ ThreadBlock(int rank, size_t number) : rank(rank), number(number) {}

  __device__ int lane() const { return rank % kWarpSize; }
  __device__ int warp() const { return rank / kWarpSize; }
  __device__ void sync() const { __syncthreads(); }

  // Gives every thread the sums over all threads.
  template <class T, int kCount>
  __device__ void sum(T (&values)[kCount]) const {
    __shared__ T of_warps[kWarps][kCount];
    for (int k = 0; k < kCount; ++k) {
      values[k] = warp_sum(values[k]);
      if (lane() == 0) of_warps[warp()][k] = values[k];
    }
    sync();
    for (int k = 0; k < kCount; ++k) {
      values[k] = 0;
      for (int each = 0; each < kWarps; ++each) values[k] += of_warps[each][k];
    }
    sync();
  }
  template <class T>
  __device__ T sum(T value) const {
    T values[] = {value};
    sum(values);
    return values[0];
  }

  // The sum over the threads before this one, on top of `total`, to which it then adds them all.
  __device__ size_t place_among(size_t value, size_t& total) const {
    __shared__ size_t of_warps[kWarps];
    size_t through = value;
    for (int apart = 1; apart < kWarpSize; apart *= 2) {
      const size_t before = __shfl_up_sync(kWholeWarp, through, apart);
      if (lane() >= apart) through += before;
    }
    if (lane() == kWarpSize - 1) of_warps[warp()] = through;
    sync();
    size_t place = total + through - value;
    for (int each = 0; each < kWarps; ++each) {
      if (each < warp()) place += of_warps[each];
      total += of_warps[each];
    }
    sync();
    return place;
  }

  __device__ Best best(const Best& mine) const {
    __shared__ float values[kWarps];
    __shared__ int indices[kWarps];
    float most = mine.value;
    for (int apart = kWarpSize / 2; apart > 0; apart /= 2)
      most = max(__shfl_xor_sync(kWholeWarp, most, apart), most);
    if (lane() == __ffs(__ballot_sync(kWholeWarp, mine.value == most)) - 1) {
      values[warp()] = most;
      indices[warp()] = mine.index;
    }
    sync();
    Best all;
    for (int each = 0; each < kWarps; ++each) all.offer(values[each], indices[each]);
    sync();
    return all;
  }

  // These two share the work out. They do not wait for the other threads.
  template <class Action>
  __device__ void for_each(int count, Action action) const {
    for (int i = rank; i < count; i += kBlockSize) action(i);
  }
  // Calls action(x, y, its place in the rectangle), a column at a time.
  template <class Action>
  __device__ void for_each(const Rect& rect, Action action) const {
    if (rect.empty()) return;
    const int height = rect.height();
    for_each(rect.width() * height,
             [&](int i) { action(rect.x0 + i / height, rect.y0 + i % height, i); });
  }

  // A whole warp calls action(k) for each k under `count` that passes the test, in order.
  template <class Test, class Action>
  __device__ void for_each_passing(int count, Test test, Action action) const {
    for (int first = 0; first < count; first += kWarpSize) {
      unsigned passed = __ballot_sync(kWholeWarp, first + lane() < count && test(first + lane()));
      for (; passed; passed &= passed - 1) action(first + __ffs(passed) - 1);
    }
  }

  const int rank;
  const size_t number;  // Among the blocks of the launch.
};

// Three blocks on each processor leave a thread 168 registers. Left to itself, ptxas takes fewer,
// and spills.
template <class Body>
__global__ void __launch_bounds__(kBlockSize, 3) run_block(Body body) {
  body(ThreadBlock(threadIdx.x, blockIdx.x));
}

template <class Body>
void launch(const Stream& stream, size_t blocks, Body body) {
  if (blocks == 0) return;
  const Stream::Current current(stream);
  void* arguments[] = {&body};
  check(cudaLaunchKernel(run_block<Body>, dim3(blocks), dim3(kBlockSize), arguments, 0,
                         stream.handle));
}

constexpr int kItemsPerBlock = 8 * kBlockSize;  // So that starting a block is a small cost.

template <class Body>
struct EachItem {
  Body body;
  size_t count;

  __device__ void operator()(const ThreadBlock& block) const {
    const size_t first = block.number * kItemsPerBlock;
    block.for_each(kItemsPerBlock, [&](int i) {
      if (first + i < count) body(first + i);
    });
  }
};

// Calls body(i) for each i under `count`.
template <class Body>
void for_each_item(const Stream& stream, size_t count, Body body) {
  launch(stream, parts_of(count, kItemsPerBlock), EachItem<Body>{body, count});
}

}  // namespace strokewise::gpu
