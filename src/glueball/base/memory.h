#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace glueball {

/// Every block starts on a cache line, which is also the widest vector.
inline constexpr std::int64_t block_alignment = 64;

/// An uninitialised, aligned block. Freed blocks are kept for reuse, because fresh pages from the
/// system cost more than most kernels do. Throws `std::bad_alloc`.
void* allocate_block(std::size_t bytes);

/// Gives back a block, with the size that it was asked for. Any thread may do so.
void free_block(void* block, std::size_t bytes) noexcept;

/// Owns one block.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes) : data_(allocate_block(bytes)), size_(bytes) {}
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) {
      free_block(data_, size_);
    }
  }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  std::size_t size() const { return size_; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A base for the small objects that every operator call creates: it makes `new` use blocks.
struct Pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form below is its partner.
  static void* operator new(std::size_t bytes) { return allocate_block(bytes); }
  static void operator delete(void* block, std::size_t bytes) { free_block(block, bytes); }
};

}  // namespace glueball
