// Arrays of vectors for the inner loops. They are not cleared, and their memory is used again.
#pragma once

#include <bit>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace strokewise {

using std::size_t;

// The blocks that a thread has freed. A small fit would otherwise spend a tenth of its time in
// malloc, and in page faults on what malloc had given back to the system.
class SpareMemory {
 public:
  static void* take(size_t bytes) {
    const int size = size_class(bytes);
    if (size >= kClasses) return ::operator new(bytes, kAlignment);
    SpareMemory& spare = of_this_thread();
    Free* const block = spare.lists_[size];
    if (!block) return ::operator new(bytes_of(size), kAlignment);
    spare.lists_[size] = block->next;
    spare.held_ -= bytes_of(size);
    return block;
  }

  static void give(void* block, size_t bytes) {
    const int size = size_class(bytes);
    SpareMemory& spare = of_this_thread();
    if (size >= kClasses || spare.held_ + bytes_of(size) > kMostHeld)
      return ::operator delete(block, kAlignment);
    spare.lists_[size] = new (block) Free{spare.lists_[size]};
    spare.held_ += bytes_of(size);
  }

  ~SpareMemory() {
    for (Free*& list : lists_) {
      while (list) ::operator delete(std::exchange(list, list->next), kAlignment);
    }
    held_ = kMostHeld;  // What the thread frees after this goes straight back.
  }

 private:
  struct Free {
    Free* next;
  };

#ifdef __SANITIZE_ADDRESS__
  static constexpr int kClasses = 0;  // The sanitizer must see each array's real end.
#else
  static constexpr int kClasses = 16;  // From 256 bytes to 8 MB.
#endif
  static constexpr size_t kLeastBytes = 256, kMostHeld = 24 << 20;
  static constexpr std::align_val_t kAlignment{64};

  static int size_class(size_t bytes) { return std::bit_width((bytes - 1) / kLeastBytes); }
  static size_t bytes_of(int size) { return kLeastBytes << size; }
  static SpareMemory& of_this_thread() {
    thread_local SpareMemory spare;
    return spare;
  }

  Free* lists_[kClasses + 1] = {};
  size_t held_ = 0;
};

template <class T>
struct SpareAllocator {
  using value_type = T;

  SpareAllocator() = default;
  template <class Other>
  SpareAllocator(const SpareAllocator<Other>&) {}
  bool operator==(const SpareAllocator&) const = default;

  T* allocate(size_t count) { return static_cast<T*>(SpareMemory::take(count * sizeof(T))); }
  void deallocate(T* items, size_t count) { SpareMemory::give(items, count * sizeof(T)); }
  // The usual one would fill it with zeros.
  template <class Item>
  void construct(Item* item) {
    new (item) Item;
  }
};

template <class T>
using Buffer = std::vector<T, SpareAllocator<T>>;

// Gives it that size, and any contents.
template <class T>
void make_room(Buffer<T>& buffer, size_t size) {
  if (size > buffer.capacity()) buffer.clear();
  buffer.resize(size);
}

}  // namespace strokewise
