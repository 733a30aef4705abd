#pragma once

#include <exception>

namespace glueball::python {

/// Makes the C++ exception `error` Python's current one, as a class of `glueball.errors`.
void set_python_error(const std::exception_ptr& error) noexcept;

/// `function()`, or `failure` with Python's error set. It is for type slots, which the interpreter
/// calls without nanobind in between.
template <class Result, class Function>
Result guarded(Result failure, Function function) noexcept {
  try {
    return function();
  } catch (...) {
    set_python_error(std::current_exception());
    return failure;
  }
}

}  // namespace glueball::python
