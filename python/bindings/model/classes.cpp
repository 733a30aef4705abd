#include "bindings/model/classes.h"

#include "glueball/base/fail.h"

namespace glueball::python {

void check_constructed(nb::handle object) {
  if (!nb::inst_ready(object)) {
    fail<Error>("{}: call super().__init__() first in its __init__", class_name(object));
  }
}

PyObject*& attributes_of(PyObject* object) {
  auto* place = reinterpret_cast<std::byte*>(object) + Py_TYPE(object)->tp_dictoffset;
  return *reinterpret_cast<PyObject**>(place);
}

void def_in_python(nb::handle type, const char* name, const char* module, const char* function,
                   const char* signature, const char* doc) {
  // The import waits for the call, as those modules import this one.
  const auto method = [=](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
    return call(nb::module_::import_(module).attr(function), nb::tuple(nb::make_tuple(self) + args),
                kwargs);
  };
  nb::cpp_function_def(method, nb::scope(type), nb::name(name), nb::is_method(), nb::sig(signature),
                       doc);
}

void def_pickling(nb::handle type, const char* module) {
  def_in_python(type, "__reduce__", module, "reduce",
                "def __reduce__(self) -> tuple[typing.Any, ...]");
  def_in_python(type, "__getstate__", module, "get_state",
                "def __getstate__(self) -> dict[str, typing.Any]");
  def_in_python(type, "__setstate__", module, "set_state",
                "def __setstate__(self, state: dict[str, typing.Any], /) -> None");
}

void def_repr(nb::handle type) {
  def_in_python(type, "__repr__", "glueball._recipes", "describe", "def __repr__(self) -> str");
}

void keep_recipe(nb::handle self, nb::handle type, const nb::dict& settings) {
  self.attr("__dict__")["__recipe__"] = nb::make_tuple(type, settings);
}

}  // namespace glueball::python
