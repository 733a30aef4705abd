#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace glueball::python {

/// The Python string `text` in UTF-8. A lone surrogate, for which `c_str` gives null, is escaped.
inline std::string text_of(nanobind::handle text) {
  const auto bytes = nanobind::steal<nanobind::bytes>(
      PyUnicode_AsEncodedString(text.ptr(), "utf-8", "backslashreplace"));
  if (!bytes.is_valid()) {
    throw nanobind::python_error();
  }
  return {bytes.c_str(), bytes.size()};
}

/// The same for `repr(object)`.
inline std::string repr_of(nanobind::handle object) { return text_of(nanobind::repr(object)); }

}  // namespace glueball::python
