#pragma once

#include <cstddef>

#include "glueball/base/memory.h"

namespace glueball::kernels {

/// Uninitialised memory for one task of a kernel. Its thread keeps a few such blocks for later
/// tasks, which then take no lock and find them in their own core's cache.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(std::size_t bytes);
  Scratch(Scratch&&) noexcept = default;
  Scratch& operator=(Scratch&&) noexcept = default;
  ~Scratch();

  template <class T>
  T* data() const {
    return buffer_.data<T>();
  }

 private:
  Buffer buffer_;
};

}  // namespace glueball::kernels
