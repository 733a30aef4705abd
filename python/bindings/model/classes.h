#pragma once

#include <nanobind/stl/string.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "bindings/define.h"
#include "bindings/gil.h"

// What the classes of blocks, optimizers, schedules and initialisers have in common.
namespace glueball::python {

/// Converts through `load_value` and `store_value`. It is `Caster` for types declared after that.
template <class T, bool (*load_value)(nb::handle, T&), nb::object (*store_value)(const T&)>
struct TwoWayCaster : Caster<T, load_value> {
  static nb::handle from_cpp(const T& value, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    return guarded(nb::handle(), [&] { return store_value(value).release(); });
  }
};

/// The reverse of `choice`.
template <class Enumeration>
std::string spell(Enumeration value, std::initializer_list<std::string_view> words) {
  return std::string(words.begin()[static_cast<int>(value)]);
}

/// Raises if the `__init__` of the library's class never ran on `object`.
void check_constructed(nb::handle object);

/// The `__dict__` of `object`, or null. Unlike a look-up, this is safe in the collector.
PyObject*& attributes_of(PyObject* object);

/// Adds the method `name`, which is the function `function` of the Python module `module`.
void def_in_python(nb::handle type, const char* name, const char* module, const char* function,
                   const char* signature, const char* doc = "");

/// Makes the objects of `type`, and of its subclasses, pickle and copy as a call of their
/// constructor, followed by `__getstate__` and `__setstate__` from the Python module `module`.
void def_pickling(nb::handle type, const char* module = "glueball._recipes");

/// Makes `repr` show the call of the constructor.
void def_repr(nb::handle type);

/// Whether a constructor's argument of this type is kept to make the call again. It is not for one
/// whose effect is pickled as state, as an initialiser's is in the parameters.
template <class T>
inline constexpr bool is_setting = true;

/// Notes on `self` that the class `type` was constructed with the keywords `settings`.
void keep_recipe(nb::handle self, nb::handle type, const nb::dict& settings);

/// Moves `value` into the new object `self`, as an `Alias` if that is of a Python subclass.
template <class Alias, class T>
void construct(nb::pointer_and_handle<T> self, T value, const nb::dict& settings = {}) {
  keep_recipe(self.h, nb::type<T>(), settings);
  if constexpr (!std::is_same_v<Alias, T>) {
    if (!self.h.type().is(nb::type<T>())) {
      new (static_cast<void*>(self.p)) Alias(self.h, std::move(value));
      return;
    }
  }
  new (self.p) T(std::move(value));
}

/// Makes `make`, which runs without the GIL, the constructor of `type`. `extra` must name each of
/// its arguments. `prepare` then sees the new object.
template <class Class, class T, class... Args, class... Extra>
void def_constructor(Class& type, T (*make)(Args...), void (*prepare)(nb::handle),
                     const Extra&... extra) {
  std::vector<const char*> names;
  [[maybe_unused]] const auto add_name = [&]<class Annotation>(const Annotation& annotation) {
    if constexpr (nb::detail::arg_traits<Annotation>::is_arg) {
      names.push_back(annotation.name_);
    }
  };
  (add_name(extra), ...);
  const auto init = [=](nb::pointer_and_handle<T> self, Args... arguments) {
    const nb::dict settings;
    auto name = names.begin();
    [[maybe_unused]] const auto keep = [&]<class Argument>(const Argument& argument) {
      if constexpr (is_setting<Argument>) {
        settings[*name] = nb::cast(argument, nb::rv_policy::copy);
      }
      ++name;
    };
    (keep(arguments), ...);
    const auto made = [&] {
      const ReleaseGil released;
      return make(arguments...);
    };
    construct<typename Class::Alias>(self, made(), settings);
    if (prepare != nullptr) {
      prepare(self.h);
    }
  };
  type.def("__init__", init, extra...);
}

}  // namespace glueball::python
