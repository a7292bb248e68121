// One GPU: its stream of work, and memory on it. Every call to CUDA is checked.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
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
  }

  void wait() const { check(cudaStreamSynchronize(handle)); }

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

  const int device;
  std::string name;
  cudaStream_t handle{};

 private:
  cudaMemPool_t pool_{};
};

using SharedStream = std::shared_ptr<const Stream>;

// An array on the GPU. Copies share it, and the last frees it after the work that is queued.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const SharedStream& stream, size_t size) : stream_(stream), size_(size) {
    if (size == 0) return;
    data_.reset(static_cast<T*>(stream->allocate(size * sizeof(T))),
                [stream](T* data) { (void)cudaFreeAsync(data, stream->handle); });
  }
  Buffer(const SharedStream& stream, std::span<const T> values) : Buffer(stream, values.size()) {
    write(values);
  }

  T* data() const { return data_.get(); }
  size_t size() const { return size_; }

  void write(std::span<const T> values) const {
    stream_->copy(data(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice);
  }
  void read(std::span<T> values) const {
    stream_->copy(values.data(), data(), values.size_bytes(), cudaMemcpyDeviceToHost);
  }

  std::vector<T> to_vector() const {
    std::vector<T> values(size_);
    read(values);
    return values;
  }

  void clear() const {
    const Stream::Current current(*stream_);
    if (size_ > 0) check(cudaMemsetAsync(data(), 0, size_ * sizeof(T), stream_->handle));
  }

  // Makes room for `size` values, and keeps the first `kept`.
  T* reserve(const SharedStream& stream, size_t size, size_t kept = 0) {
    if (size <= size_ && stream_) return data();
    Buffer larger(stream, kept ? size + size / 2 : size);
    stream->copy(larger.data(), data(), kept * sizeof(T), cudaMemcpyDeviceToDevice);
    *this = larger;
    return data();
  }

 private:
  SharedStream stream_;
  std::shared_ptr<T> data_;
  size_t size_ = 0;
};

}  // namespace strokewise::gpu
