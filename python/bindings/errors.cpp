#include "bindings/errors.h"

#include "bindings/module.h"
#include "glueball/base/error.h"
#include "glueball/base/printable.h"

namespace glueball::python {
namespace {

template <class... Args>
void set_error(const char* class_name, const char* message, Args... leading) {
  // A message may quote bytes from a damaged file.
  const nb::str text(printable_lines(message).c_str());
  const nb::object error =
      nb::module_::import_("glueball.errors").attr(class_name)(leading..., text);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

// Rethrows what is not ours.
void translate(const std::exception_ptr& error, void* /*payload*/ = nullptr) {
  try {
    std::rethrow_exception(error);
  } catch (const FileError& e) {
    set_error("FileError", e.what(), e.code().value());
  } catch (const FormatError& e) {
    set_error("FormatError", e.what());
  } catch (const ValueError& e) {
    set_error("ValueError", e.what());
  } catch (const TypeError& e) {
    set_error("TypeError", e.what());
  } catch (const IndexError& e) {
    set_error("IndexError", e.what());
  } catch (const KeyError& e) {
    set_error("KeyError", e.what());
  } catch (const Error& e) {
    set_error("StateError", e.what());
  } catch (const std::bad_alloc&) {
    set_error("MemoryError", "out of memory");
  }
}

}  // namespace

void set_python_error(const std::exception_ptr& error) noexcept {
  try {
    translate(error);
  } catch (nb::python_error& e) {
    e.restore();
  } catch (const std::exception& e) {
    PyErr_SetString(PyExc_RuntimeError, e.what());
  }
}

void bind_errors() { nb::register_exception_translator(translate); }

}  // namespace glueball::python
