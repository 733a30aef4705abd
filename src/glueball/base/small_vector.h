#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace glueball {

/// A vector that keeps its first `N` elements inside itself, so that the shapes and operand lists
/// on every operator's path cost no allocation.
template <class T, std::size_t N>
class SmallVector {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  // Not defaulted: value-initialisation would then zero the unused room.
  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default)
  explicit SmallVector(std::size_t count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) { append(values.begin(), values.end()); }
  template <std::forward_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { reset(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other.begin(), other.end());
    }
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) [[unlikely]] {
      grow(capacity);
    }
  }
  /// The arguments must not refer to this vector's elements, which growth would move.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    reserve(size_ + 1);
    T* element = new (end()) T(std::forward<Args>(args)...);
    ++size_;
    return *element;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { data_[--size_].~T(); }
  template <std::forward_iterator Iterator>
  void append(Iterator first, Iterator last) {
    reserve(size_ + std::distance(first, last));
    for (; first != last; ++first, ++size_) {
      new (end()) T(*first);
    }
  }
  /// Appends `count` uninitialised elements, and returns the first.
  T* extend(std::size_t count)
    requires std::is_trivial_v<T>
  {
    reserve(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }
  void insert(const T* position, T value) {
    const std::ptrdiff_t index = position - data_;
    push_back(std::move(value));
    std::rotate(data_ + index, end() - 1, end());
  }
  void erase(const T* position) {
    T* hole = data_ + (position - data_);
    std::move(hole + 1, end(), hole);
    pop_back();
  }
  void resize(std::size_t count, const T& value = T()) {
    reserve(count);
    while (size_ < count) {
      emplace_back(value);
    }
    std::destroy(data_ + count, end());
    size_ = count;
  }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return a.size_ == b.size_ && std::mismatch(a.begin(), a.end(), b.begin()).first == a.end();
  }

 private:
  T* room() { return reinterpret_cast<T*>(room_); }

  [[gnu::noinline]] void grow(std::size_t needed) {
    const std::size_t capacity = std::max<std::size_t>(needed, 2 * std::size_t{capacity_});
    T* data = std::allocator<T>().allocate(capacity);
    const std::uint32_t size = size_;
    std::uninitialized_move(begin(), end(), data);
    reset();
    data_ = data;
    size_ = size;
    capacity_ = capacity;
  }
  void reset() {
    clear();
    if (capacity_ > N) [[unlikely]] {
      std::allocator<T>().deallocate(data_, capacity_);
      data_ = room();
      capacity_ = N;
    }
  }
  void take(SmallVector& other) {
    if (other.capacity_ > N) [[unlikely]] {
      data_ = std::exchange(other.data_, other.room());
      size_ = std::exchange(other.size_, 0);
      capacity_ = std::exchange(other.capacity_, N);
      return;
    }
    for (; size_ < other.size_; ++size_) {
      new (end()) T(std::move(other[size_]));
    }
    other.clear();
  }

  T* data_ = room();
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = N;
  alignas(T) std::byte room_[N * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

}  // namespace glueball
