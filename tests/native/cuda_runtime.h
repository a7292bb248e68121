// Stands in for CUDA's header in tests. launcher.cpp runs the kernels on the host, at their real
// block size, so that sanitizers see their accesses and their races.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>

#define __device__
#define __global__
#define __shared__ static thread_local
#define __launch_bounds__(...)
#define SW_NOTE_SCORE(by_whole_block) launcher::note_score(by_whole_block)

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorInvalidValue };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum {
  cudaStreamNonBlocking,
  cudaEventBlockingSync,
  cudaEventDisableTiming,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaMemPoolAttrReservedMemCurrent,
  cudaMemPoolAttrUsedMemCurrent
};
using cudaStream_t = void*;
using cudaEvent_t = void*;
using cudaMemPool_t = void*;
struct cudaDeviceProp {
  const char* name;
  size_t totalGlobalMem;
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};
struct dim3 {
  unsigned x;
  constexpr dim3(size_t x = 0) : x(x) {}
};

inline thread_local dim3 threadIdx, blockIdx;

namespace launcher {

constexpr size_t kTotalBytes = size_t{4} << 30;
constexpr uint64_t kWideBlocks = 128;

struct Counts {
  uint64_t launches, allocations, copies, read_backs;
  uint64_t scores, wide_scores;  // The second are in launches where kWideBlocks or more score.
};

enum class Exchange { kBallot, kIndexed, kUp, kXor };

// Waits for the lanes of `mask`, and gives the value of lane `source`, or all their votes.
uint64_t exchange(Exchange kind, unsigned mask, uint64_t value, unsigned source);
void barrier();
void note_score(bool by_whole_block);
cudaError_t launch(void (*run)(const void*), const void* context, unsigned blocks,
                   unsigned threads);
cudaError_t copy(void* to, size_t to_step, const void* from, size_t from_step, size_t bytes,
                 size_t rows, cudaMemcpyKind kind);

inline unsigned lane() { return threadIdx.x % 32; }

template <class T>
T shuffle(Exchange kind, unsigned mask, T value, unsigned source) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange(kind, mask, bits, source % 32);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace launcher

#define __syncthreads launcher::barrier

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  return launcher::shuffle(launcher::Exchange::kIndexed, mask, value, source);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned by) {
  const unsigned lane = launcher::lane();
  return launcher::shuffle(launcher::Exchange::kUp, mask, value, lane < by ? lane : lane - by);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return launcher::shuffle(launcher::Exchange::kXor, mask, value, launcher::lane() ^ bits);
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  return launcher::exchange(launcher::Exchange::kBallot, mask, vote, launcher::lane());
}
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
template <class T>
T atomicAdd(T* total, T value) {
  return __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
}

template <class Body>
cudaError_t cudaLaunchKernel(void (*kernel)(Body), dim3 blocks, dim3 threads, void** arguments,
                             size_t, cudaStream_t) {
  const auto run = [&] { kernel(*static_cast<Body*>(arguments[0])); };
  return launcher::launch([](const void* it) { (*static_cast<decltype(&run)>(it))(); }, &run,
                          blocks.x, threads.x);
}

cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t, cudaStream_t);
cudaError_t cudaFreeAsync(void* data, cudaStream_t);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t) {
  return launcher::copy(to, bytes, from, bytes, bytes, 1, kind);
}
inline cudaError_t cudaMemcpy2DAsync(void* to, size_t to_step, const void* from, size_t from_step,
                                     size_t bytes, size_t rows, cudaMemcpyKind kind, cudaStream_t) {
  return launcher::copy(to, to_step, from, from_step, bytes, rows, kind);
}
inline cudaError_t cudaMallocHost(void** data, size_t bytes) {
  return *data = std::malloc(bytes), cudaSuccess;
}
inline cudaError_t cudaFreeHost(void* data) { return std::free(data), cudaSuccess; }

inline cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t) {
  std::memset(data, value, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {"host launcher", launcher::kTotalBytes};
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t) { return "invalid argument"; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int device) {
  return device ? cudaErrorInvalidValue : cudaSuccess;
}
inline cudaError_t cudaMemPoolCreate(cudaMemPool_t*, const cudaMemPoolProps*) {
  return cudaSuccess;
}
inline cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
inline cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int) {
  return *stream = stream, cudaSuccess;
}
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int) {
  return *event = event, cudaSuccess;
}
inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
