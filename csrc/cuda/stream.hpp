// One GPU: its stream of work, and copies to and from it. Every call to CUDA is checked.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace strokewise::gpu {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  (void)cudaGetLastError();  // Clears it, unless it is one that spoils the device for good.
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory("the GPU is out of memory");
  throw Failure(cudaGetErrorString(status));
}

// Threads may share it. Their work runs in the order in which they give it.
class Stream {
 public:
  // Makes the stream's GPU the thread's current one for a while. Other libraries go by that too.
  class Current {
   public:
    explicit Current(const Stream& stream) : ours_(stream.device) {
      check(cudaGetDevice(&before_));
      if (before_ != ours_) check(cudaSetDevice(ours_));
    }
    Current(const Current&) = delete;
    ~Current() {
      if (before_ != ours_) (void)cudaSetDevice(before_);
    }

   private:
    int ours_, before_ = 0;
  };

  explicit Stream(int device) : device(device) {
    const Current current(*this);
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, device));
    name = properties.name;
    // A pool of our own can keep memory between calls, and changes no other library's.
    cudaMemPoolProps kind{};
    kind.allocType = cudaMemAllocationTypePinned;
    kind.location.type = cudaMemLocationTypeDevice;
    kind.location.id = device;
    check(cudaMemPoolCreate(&pool_, &kind));
    uint64_t kept = properties.totalGlobalMem / 8;
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept));
    check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
  }
  Stream(const Stream&) = delete;
  // A destructor cannot throw. The only failures here are those of a device that is already gone.
  ~Stream() {
    (void)cudaStreamDestroy(handle);
    (void)cudaMemPoolDestroy(pool_);
    for (const std::span<std::byte> block : pinned_) (void)cudaFreeHost(block.data());
  }

  // For the work so far, and not for what other threads add meanwhile.
  void wait() const {
    const Current current(*this);
    cudaEvent_t event;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync));
    cudaError_t status = cudaEventRecord(event, handle);
    if (status == cudaSuccess) status = cudaEventSynchronize(event);
    (void)cudaEventDestroy(event);
    check(status);
  }

  size_t free_bytes() const {
    const Current current(*this);
    size_t free = 0, total = 0;
    uint64_t reserved = 0, used = 0;
    check(cudaMemGetInfo(&free, &total));
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved));
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used));
    return free + (reserved > used ? reserved - used : 0);
  }

  void* allocate(size_t bytes) const {
    const Current current(*this);
    void* data = nullptr;
    check(cudaMallocFromPoolAsync(&data, bytes, pool_, handle));
    return data;
  }

  // The host's side may be reused as soon as this returns: CUDA stages pageable memory first.
  void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) const {
    if (bytes == 0) return;
    const Current current(*this);
    check(cudaMemcpyAsync(to, from, bytes, kind, handle));
    if (kind == cudaMemcpyDeviceToHost) wait();
  }

  // Copies the parts end to end, by way of pinned memory, which the GPU reads at full speed.
  void upload(std::byte* to, std::span<const std::span<const std::byte>> parts) const {
    size_t left = 0, held = 0;
    for (const auto& part : parts) left += part.size();
    if (left == 0) return;
    const auto staging = take_pinned(std::min(std::bit_ceil(left), kMostPinned));
    for (std::span<const std::byte> part : parts) {
      while (!part.empty()) {
        const size_t bytes = std::min(part.size(), staging->size() - held);
        std::memcpy(staging->data() + held, part.data(), bytes);
        part = part.subspan(bytes);
        held += bytes;
        left -= bytes;
        if (held < staging->size() && left > 0) continue;
        copy(to, staging->data(), held, cudaMemcpyHostToDevice);
        wait();
        to += std::exchange(held, 0);
      }
    }
  }

  const int device;
  std::string name;
  cudaStream_t handle{};

 private:
  static constexpr size_t kMostPinned = 64 << 20;  // For each thread that is uploading.

  // Pinning is slow, so each block comes back for the next upload.
  std::shared_ptr<std::span<std::byte>> take_pinned(size_t bytes) const {
    const std::lock_guard guard(pinning_);
    const auto found =
        std::ranges::find_if(pinned_, [&](auto block) { return block.size() >= bytes; });
    std::span<std::byte> block;
    if (found != pinned_.end()) {
      block = *found;
      pinned_.erase(found);
    } else {
      const Current current(*this);
      void* data = nullptr;
      check(cudaMallocHost(&data, bytes));
      block = {static_cast<std::byte*>(data), bytes};
    }
    return {new std::span(block), [this](std::span<std::byte>* done) {
              const std::lock_guard guard(pinning_);
              pinned_.push_back(*done);
              delete done;
            }};
  }

  cudaMemPool_t pool_{};
  mutable std::mutex pinning_;
  mutable std::vector<std::span<std::byte>> pinned_;
};

using SharedStream = std::shared_ptr<const Stream>;

}  // namespace strokewise::gpu
