// Stands in for CUDA's header in tests. Kernels run on the host, with a real thread for each of a
// block's, so that sanitizers see their accesses and their races.
#pragma once

#include <barrier>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorInvalidValue };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum {
  cudaStreamNonBlocking,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaMemPoolAttrReservedMemCurrent,
  cudaMemPoolAttrUsedMemCurrent
};
using cudaStream_t = void*;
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
  dim3(size_t x = 0) : x(x) {}
};

inline thread_local dim3 threadIdx, blockIdx;

namespace launcher {

constexpr size_t kTotalBytes = size_t{1} << 30;
inline std::mutex lock;
inline std::map<const char*, size_t> allocations;
inline size_t used = 0;
inline std::barrier<>* barrier = nullptr;

// It may be less than what is reported as free, as when another program takes memory.
inline size_t limit() {
  const char* text = std::getenv("LAUNCHER_BYTES");
  return text ? std::strtoull(text, nullptr, 10) : kTotalBytes;
}

inline bool on_device(const void* pointer, size_t bytes) {
  const char* first = static_cast<const char*>(pointer);
  auto found = allocations.upper_bound(first);
  return found != allocations.begin() && first + bytes <= (--found)->first + found->second;
}

}  // namespace launcher

inline void __syncthreads() {
  if (launcher::barrier) launcher::barrier->arrive_and_wait();
}

template <class Body>
cudaError_t cudaLaunchKernel(void (*kernel)(Body), dim3 blocks, dim3 threads, void** arguments,
                             size_t, cudaStream_t) {
  const std::lock_guard guard(launcher::lock);
  std::barrier<> barrier(threads.x);
  launcher::barrier = threads.x > 1 ? &barrier : nullptr;
  const auto run = [&](unsigned rank) {
    threadIdx = rank;
    for (blockIdx = 0; blockIdx.x < blocks.x; ++blockIdx.x) {
      kernel(*static_cast<Body*>(arguments[0]));
      __syncthreads();
    }
  };
  std::vector<std::jthread> others;
  for (unsigned rank = 1; rank < threads.x; ++rank) others.emplace_back(run, rank);
  run(0);
  return cudaSuccess;
}

inline cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t, cudaStream_t) {
  const std::lock_guard guard(launcher::lock);
  if (launcher::used + bytes > launcher::limit()) return cudaErrorMemoryAllocation;
  *data = std::memset(std::malloc(bytes), 0xff, bytes);  // What is read too early is NaN.
  launcher::used += launcher::allocations[static_cast<char*>(*data)] = bytes;
  return cudaSuccess;
}

inline cudaError_t cudaFreeAsync(void* data, cudaStream_t) {
  const std::lock_guard guard(launcher::lock);
  launcher::used -= launcher::allocations.extract(static_cast<char*>(data)).mapped();
  std::free(data);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t) {
  const std::lock_guard guard(launcher::lock);
  if (launcher::on_device(to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
      launcher::on_device(from, bytes) != (kind != cudaMemcpyHostToDevice)) {
    return cudaErrorInvalidValue;
  }
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t) {
  std::memset(data, value, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard guard(launcher::lock);
  *free = (*total = launcher::kTotalBytes) - launcher::used;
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
  return *stream = &launcher::lock, cudaSuccess;
}
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
