#pragma once

#include <span>

#include "glueball/engine/layout.h"
#include "glueball/kernels/epilogue.h"
#include "glueball/kernels/pack_cache.h"

namespace glueball::engine {

/// A kernel's operand.
struct Array {
  const Layout* layout;
  /// The element whose indices are all zero. Only a dense output is aligned beyond its element.
  std::byte* bytes;
  /// Not null if packed copies are worth keeping, as for a parameter.
  kernels::PackCache* packs = nullptr;

  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(bytes);
  }
  DType dtype() const { return layout->dtype; }
  const Dims& dims() const { return layout->dims; }
  const Dims& strides() const { return layout->strides; }
};

/// What an operator's `run` works on. It is not called if every output is empty. It may throw
/// `std::bad_alloc`, and nothing else: whatever can be wrong was found by `infer`.
struct KernelArguments {
  std::span<const Array> inputs;
  std::span<const Array> outputs;
  /// For an operator that takes one: it covers output 0, in memory order.
  kernels::Epilogue epilogue;
};

}  // namespace glueball::engine
