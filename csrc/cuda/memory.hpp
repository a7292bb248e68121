// Memory on a GPU.
#pragma once

#include "cuda/stream.hpp"

namespace strokewise::gpu {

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
    if (!values.empty())
      stream_->copy(data(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice);
  }
  void read(std::span<T> values) const {
    if (!values.empty())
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

 private:
  SharedStream stream_;
  std::shared_ptr<T> data_;
  size_t size_ = 0;
};

// Hands out the arrays of one allocation.
class Arena {
 public:
  // plan(arena) takes the arrays. It is called twice: to measure them, and to place them.
  template <class Plan>
  static Buffer<std::byte> carve(const SharedStream& stream, Plan plan) {
    Arena measured(nullptr);
    plan(measured);
    const Buffer<std::byte> memory(stream, std::max<size_t>(measured.used_, 1));
    Arena placed(memory.data());
    plan(placed);
    return memory;
  }

  template <class T>
  T* take(size_t count) {
    constexpr size_t kAlignment = 32;  // The GPU reads memory in sectors of this size.
    std::byte* place = start_ ? start_ + used_ : nullptr;
    used_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return reinterpret_cast<T*>(place);
  }

 private:
  explicit Arena(std::byte* start) : start_(start) {}

  std::byte* start_;
  size_t used_ = 0;
};

// A list for each image of a batch. All have the same room, so one copy moves them all.
template <class T>
class Lists {
 public:
  T* operator[](size_t image) const { return buffer.data() + image * room; }

  // Keeps what they hold.
  void reserve(const SharedStream& stream, size_t images, size_t wanted) {
    if (wanted <= room) return;
    const Buffer<T> larger(stream, images * wanted);
    if (room > 0) {
      const Stream::Current current(*stream);
      check(cudaMemcpy2DAsync(larger.data(), wanted * sizeof(T), buffer.data(), room * sizeof(T),
                              room * sizeof(T), images, cudaMemcpyDeviceToDevice, stream->handle));
    }
    buffer = larger;
    room = wanted;
  }

  Buffer<T> buffer;
  size_t room = 0;
};

}  // namespace strokewise::gpu
