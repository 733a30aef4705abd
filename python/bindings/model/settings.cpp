#include "bindings/model/settings.h"

#include "bindings/model/classes.h"

namespace glueball::python {
namespace {

constexpr auto glue = "glueball._settings";

/// How nanobind makes an object, which is the same for all of its classes.
vectorcallfunc make_object = nullptr;

// Another overload of `__init__` could raise this error too, but would show in stubs and in `help`.
PyObject* make_or_explain(PyObject* type, PyObject* const* arguments, std::size_t count,
                          PyObject* keywords) {
  PyObject* object = make_object(type, arguments, count, keywords);
  if (object != nullptr || keywords == nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
    return object;
  }
  nb::python_error refusal;
  return guarded(object, [&] {
    nb::module_::import_(glue).attr("check_keywords")(nb::handle(type), nb::handle(keywords));
    refusal.restore();
    return object;
  });
}

void guard_class(nb::handle type) {
  vectorcallfunc& call = reinterpret_cast<PyTypeObject*>(type.ptr())->tp_vectorcall;
  if (call != nullptr && call != make_or_explain) {
    make_object = std::exchange(call, make_or_explain);
  }
  const auto defines = [&](const char* name) {
    return PyMapping_HasKeyString(type.attr("__dict__").ptr(), name) != 0;
  };
  // The first class of each family is the one that says how its recipe is pickled.
  if (!defines("__setstate__")) {
    return;
  }
  def_in_python(type, "__getattr__", glue, "get_attribute",
                "def __getattr__(self, name: str, /) -> typing.Any");
  if (!defines("__setattr__")) {
    def_in_python(type, "__setattr__", glue, "set_attribute",
                  "def __setattr__(self, name: str, value: typing.Any, /) -> None");
  }
}

}  // namespace

void guard_settings(const nb::module_& module) {
  for (const nb::handle member : module.attr("__dict__").attr("values")()) {
    if (member.is_type()) {
      guard_class(member);
    }
  }
}

}  // namespace glueball::python
