// Runs kernels on the host. Two threads stand for a GPU's processors and take blocks in turn. Each
// thread of a block is a fiber, which runs until it must wait for its warp or its block.
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <semaphore>
#include <thread>

#include "cuda_runtime.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define TSAN(call) call
#else
#define TSAN(call)
#endif
// To the race detector, only barriers order the fibers. It must not see how they take turns.
// Nor may the optimiser assume that a register outlives a call which switches fibers.
#define UNSEEN __attribute__((no_sanitize("thread", "address", "undefined"), noipa))

namespace launcher {
namespace {

constexpr unsigned kLanes = 32, kMostThreads = 128, kProcessors = 2;
constexpr size_t kStackBytes = 256 << 10;

UNSEEN void require(bool condition, const char* fault) {
  if (condition) return;
  std::fprintf(stderr, "launcher: %s\n", fault);
  std::abort();
}

struct Fiber {
  enum State { kReady, kAtWarp, kAtBlock, kDone } state;
  void* registers[5];
  void* seen_as;
  Exchange kind;
  unsigned mask, source, barriers;
  uint64_t given, taken;
};

struct Job {
  void (*run)(const void*);
  const void* context;
  unsigned blocks, threads;
} job;

struct Processor {
  Fiber fibers[kMostThreads], scheduler, *current;
  char barriers[2], started, ended;  // Addresses at which the race detector is told of an order.
  uint64_t scores, scoring_blocks;
  std::binary_semaphore go{0}, done{0};
};
thread_local Processor* here;

UNSEEN void jump(Fiber& to) {
  TSAN(__tsan_switch_to_fiber(to.seen_as, __tsan_switch_to_fiber_no_sync));
  __builtin_longjmp(to.registers, 1);
}

// Unlike swapcontext, this makes no system call.
UNSEEN void pass(Fiber& from, Fiber& to) {
  if (__builtin_setjmp(from.registers) == 0) jump(to);
}

UNSEEN void wait_as(Fiber::State state) {
  here->current->state = state;
  pass(*here->current, here->scheduler);
}

UNSEEN void live() {
  for (;;) {
    wait_as(Fiber::kDone);
    TSAN(__tsan_acquire(&here->started));
    job.run(job.context);
    TSAN(__tsan_release(&here->ended));
  }
}

UNSEEN void create(Fiber& fiber) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {std::malloc(kStackBytes), 0, kStackBytes};
  makecontext(&context, live, 0);
  TSAN(fiber.seen_as = __tsan_create_fiber(0));
  here->current = &fiber;
  if (__builtin_setjmp(here->scheduler.registers)) return;
  TSAN(__tsan_switch_to_fiber(fiber.seen_as, 0));
  setcontext(&context);
}

// Completes each exchange whose lanes have all come to it, or have ended.
UNSEEN bool exchange_within(Fiber* warp) {
  unsigned waiting = 0, ended = 0, released = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    waiting |= unsigned{warp[lane].state == Fiber::kAtWarp} << lane;
    ended |= unsigned{warp[lane].state == Fiber::kDone} << lane;
  }
  while (waiting) {
    const Fiber& first = warp[__builtin_ctz(waiting)];
    unsigned group = 0, votes = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      if (!((waiting & first.mask) >> lane & 1) || warp[lane].mask != first.mask ||
          warp[lane].kind != first.kind)
        continue;
      group |= 1u << lane;
      votes |= unsigned{warp[lane].given != 0} << lane;
    }
    waiting &= ~group;
    if (group != (first.mask & ~ended)) continue;
    released |= group;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      if (!(group >> lane & 1)) continue;
      Fiber& fiber = warp[lane];
      if (!(group >> fiber.source & 1)) require(false, "a shuffle reads a lane that takes no part");
      fiber.taken = fiber.kind == Exchange::kBallot ? votes : warp[fiber.source].given;
      fiber.state = Fiber::kReady;
    }
  }
  return released;
}

UNSEEN void run_block(unsigned number) {
  Fiber* fibers = here->fibers;
  blockIdx.x = number;
  TSAN(__tsan_release(&here->started));
  for (unsigned rank = 0; rank < job.threads; ++rank) fibers[rank].barriers = 0;
  // Warps take their turns in either order, so that a missing barrier changes the result.
  for (bool backwards = number % 2;; backwards = !backwards) {
    for (unsigned rank = 0; rank < job.threads; ++rank) fibers[rank].state = Fiber::kReady;
    for (unsigned turn = 0; turn < job.threads; turn += kLanes) {
      const unsigned first = backwards ? job.threads - kLanes - turn : turn;
      do {
        for (unsigned rank = first; rank < first + kLanes; ++rank) {
          if (fibers[rank].state != Fiber::kReady) continue;
          threadIdx.x = rank;
          pass(here->scheduler, *(here->current = fibers + rank));
        }
      } while (exchange_within(fibers + first));
    }
    for (unsigned rank = 0; rank < job.threads; ++rank) {
      const Fiber& fiber = fibers[rank];
      if (fiber.state == Fiber::kAtWarp)
        require(false, "a lane waits for one of its mask that never comes");
      if (fiber.state != fibers->state) require(false, "threads part ways around a barrier");
    }
    if (fibers->state == Fiber::kDone) break;
  }
  TSAN(__tsan_acquire(&here->ended));
}

UNSEEN void run_share(unsigned first) {
  here->scores = here->scoring_blocks = 0;
  for (unsigned number = first; number < job.blocks; number += kProcessors) {
    const uint64_t before = here->scores;
    run_block(number);
    here->scoring_blocks += here->scores > before;
  }
}

UNSEEN void serve(Processor* processor, unsigned first) {
  here = processor;
  TSAN(here->scheduler.seen_as = __tsan_get_current_fiber());
  for (Fiber& fiber : here->fibers) create(fiber);
  for (;;) {
    here->go.acquire();
    TSAN(__tsan_acquire(&here->go));
    run_share(first);
    TSAN(__tsan_release(&here->done));
    here->done.release();
  }
}

std::mutex lock;
std::map<const char*, size_t> allocations;
size_t used = 0;
Counts counts;

// It may be less than what is reported as free, as when another program takes memory.
size_t limit() {
  const char* text = std::getenv("LAUNCHER_BYTES");
  return text ? std::strtoull(text, nullptr, 10) : kTotalBytes;
}

bool on_device(const void* pointer, size_t bytes) {
  const char* first = static_cast<const char*>(pointer);
  auto found = allocations.upper_bound(first);
  return found != allocations.begin() && first + bytes <= (--found)->first + found->second;
}

}  // namespace

UNSEEN uint64_t exchange(Exchange kind, unsigned mask, uint64_t value, unsigned source) {
  Fiber& fiber = *here->current;
  if (!(mask >> threadIdx.x % kLanes & 1)) require(false, "a lane is not in its own mask");
  fiber.kind = kind;
  fiber.mask = mask;
  fiber.given = value;
  fiber.source = source;
  wait_as(Fiber::kAtWarp);
  return fiber.taken;
}

UNSEEN void barrier() {
  // Two take turns, since a fiber may reach the next before another has left this one.
  TSAN(char* order = here->barriers + here->current->barriers++ % 2);
  TSAN(__tsan_release(order));
  wait_as(Fiber::kAtBlock);
  TSAN(__tsan_acquire(order));
}

UNSEEN void note_score(bool by_whole_block) { here->scores += !by_whole_block || threadIdx.x == 0; }

cudaError_t launch(void (*run)(const void*), const void* context, unsigned blocks,
                   unsigned threads) {
  if (threads % kLanes || threads > kMostThreads || blocks == 0) return cudaErrorInvalidValue;
  const std::lock_guard guard(lock);
  static Processor* const processors = [] {
    Processor* all = new Processor[kProcessors]{};
    for (unsigned i = 0; i < kProcessors; ++i) std::thread(serve, all + i, i).detach();
    return all;
  }();
  job = {run, context, blocks, threads};
  uint64_t scores = 0, scoring_blocks = 0;
  for (unsigned i = 0; i < std::min(blocks, kProcessors); ++i) {
    TSAN(__tsan_release(&processors[i].go));
    processors[i].go.release();
  }
  for (unsigned i = 0; i < std::min(blocks, kProcessors); ++i) {
    processors[i].done.acquire();
    TSAN(__tsan_acquire(&processors[i].done));
    scores += processors[i].scores;
    scoring_blocks += processors[i].scoring_blocks;
  }
  ++counts.launches;
  counts.scores += scores;
  counts.wide_scores += scoring_blocks >= kWideBlocks ? scores : 0;
  return cudaSuccess;
}

cudaError_t copy(void* to, size_t to_step, const void* from, size_t from_step, size_t bytes,
                 size_t rows, cudaMemcpyKind kind) {
  const std::lock_guard guard(lock);
  if (bytes > std::min(to_step, from_step) ||
      on_device(to, (rows - 1) * to_step + bytes) != (kind != cudaMemcpyDeviceToHost) ||
      on_device(from, (rows - 1) * from_step + bytes) != (kind != cudaMemcpyHostToDevice)) {
    return cudaErrorInvalidValue;
  }
  for (size_t row = 0; row < rows; ++row)
    std::memcpy(static_cast<char*>(to) + row * to_step,
                static_cast<const char*>(from) + row * from_step, bytes);
  ++counts.copies;
  counts.read_backs += kind == cudaMemcpyDeviceToHost;
  return cudaSuccess;
}

}  // namespace launcher

using namespace launcher;

cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t, cudaStream_t) {
  const std::lock_guard guard(lock);
  if (used + bytes > limit()) return cudaErrorMemoryAllocation;
  *data = std::memset(std::malloc(bytes), 0xff, bytes);  // What is read too early is NaN.
  used += allocations[static_cast<char*>(*data)] = bytes;
  ++counts.allocations;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t) {
  const std::lock_guard guard(lock);
  used -= allocations.extract(static_cast<char*>(data)).mapped();
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard guard(lock);
  *free = (*total = kTotalBytes) - used;
  return cudaSuccess;
}

// For ctypes. It starts the counts again.
extern "C" __attribute__((visibility("default"))) void launcher_take_counts(Counts* out) {
  const std::lock_guard guard(lock);
  *out = counts;
  counts = {};
}
