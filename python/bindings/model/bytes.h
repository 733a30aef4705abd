#pragma once

#include "bindings/gil.h"

namespace glueball::python {

/// A copy of `bytes` for Python.
inline nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

/// The same for the result of `make`, which runs without the GIL.
inline nb::bytes bytes_without_gil(FunctionRef<std::string()> make) {
  std::string bytes;
  {
    const ReleaseGil released;
    bytes = make();
  }
  return to_bytes(bytes);
}

}  // namespace glueball::python
