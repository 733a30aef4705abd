#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace glueball {

/// The count inside an object that `Ref`s share.
class RefCount {
 public:
  void increment() const { count_.fetch_add(1, std::memory_order_relaxed); }

  /// Returns whether that was the last reference.
  bool decrement() const {
    // Nobody can race with a sole owner, and most tensors have one: skip the locked instruction.
    return unique() || count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  /// Whether the caller's reference is the only one.
  bool unique() const { return count_.load(std::memory_order_acquire) == 1; }

 private:
  mutable std::atomic<std::int64_t> count_ = 1;
};

/// A shared pointer of one word. It counts through `retain(T*)` and `release(T*)`, so `T` can stay
/// incomplete in public headers.
template <class T>
class Ref {
 public:
  Ref() = default;
  /// Takes over the first reference of a new object.
  explicit Ref(T* fresh) : pointer_(fresh) {}
  Ref(const Ref& other) : pointer_(other.pointer_) {
    if (pointer_ != nullptr) {
      retain(pointer_);
    }
  }
  Ref(Ref&& other) noexcept : pointer_(std::exchange(other.pointer_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Ref() {
    if (pointer_ != nullptr) {
      release(pointer_);
    }
  }

  T* get() const { return pointer_; }
  T& operator*() const { return *pointer_; }
  T* operator->() const { return pointer_; }
  explicit operator bool() const { return pointer_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  T* pointer_ = nullptr;
};

}  // namespace glueball
