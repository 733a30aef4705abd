#pragma once

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// Calls `visit(float{})` for float32 and `visit(double{})` for float64.
template <class Visitor>
void visit_float(DType dtype, const Visitor& visit) {
  if (dtype == DType::float32) {
    visit(float{});
  } else {
    visit(double{});
  }
}

/// `data` as an array of `T`.
template <class T>
const T* elements(const void* data) {
  return static_cast<const T*>(data);
}

/// `data` as a writable array of `T`.
template <class T>
T* elements(void* data) {
  return static_cast<T*>(data);
}

}  // namespace glueball::kernels
