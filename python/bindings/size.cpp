#include "bindings/size.h"

#include <nanobind/stl/string.h>

#include "bindings/from_host.h"
#include "glueball/base/size_observer.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(The size of a dynamic axis, as `shape` gives it within a trace.

It stays dynamic through `+`, `-`, `*`, `//` and `%` with integers, and as a shape, an index or an
operand of a tensor. A comparison makes the graph check its outcome. Any other use, such as `int`,
`range` or `/`, makes the graph check that the size is the example's.)";

/// Python's `Size`. The C++ type of that name has a caster instead of a class.
struct SizeObject {
  Size size;
};

using SizeClass = nb::class_<SizeObject>;

/// `object`, or the int that it stands for if it is a `Size`.
nb::object plain(nb::handle object) {
  const Size* size = size_in(object);
  return size != nullptr ? nb::int_(static_cast<std::int64_t>(*size)) : nb::borrow(object);
}

std::optional<Size> integer_from(nb::handle object) {
  if (const Size* size = size_in(object)) {
    return *size;
  }
  std::int64_t number = 0;
  const bool is_integer = PyLong_Check(object.ptr()) || is_numpy(object, "integer");
  return is_integer && nb::try_cast(object, number) ? std::optional<Size>(number) : std::nullopt;
}

/// The function `name` of the module `operator` on two objects, of which one is a `Size`.
struct Binary {
  const char* name;
  /// What it does with two integers, if that need not fix them.
  nb::object (*on_sizes)(Size, Size) = nullptr;

  nb::object operator()(nb::handle a, nb::handle b) const {
    if (tensor_in(a) != nullptr || tensor_in(b) != nullptr) {
      return nb::not_implemented();
    }
    const std::optional<Size> left = integer_from(a);
    const std::optional<Size> right = integer_from(b);
    if (on_sizes != nullptr && left && right) {
      return on_sizes(*left, *right);
    }
    // No size is None, whatever its value.
    if (a.is_none() || b.is_none()) {
      return nb::not_implemented();
    }
    return nb::module_::import_("operator").attr(method("").c_str())(plain(a), plain(b));
  }

  std::string method(std::string_view prefix) const {
    return "__" + std::string(prefix) + name + "__";
  }
};

template <SizeOp op>
nb::object combined(Size a, Size b) {
  return to_python(combine_sizes(op, a, b));
}

template <class Comparison>
nb::object compared(Size a, Size b) {
  return nb::bool_(Comparison()(a, b));
}

void bind_binary(SizeClass& type) {
  for (const Binary binary : {Binary{"add", combined<SizeOp::add>},
                              {"sub", combined<SizeOp::subtract>},
                              {"mul", combined<SizeOp::multiply>},
                              {"floordiv", combined<SizeOp::divide>},
                              {"mod", combined<SizeOp::remainder>},
                              {"truediv"},
                              {"pow"},
                              {"lshift"},
                              {"rshift"},
                              {"and"},
                              {"or"},
                              {"xor"}}) {
    type.def(binary.method("").c_str(),
             [binary](nb::handle a, nb::handle b) { return binary(a, b); });
    type.def(binary.method("r").c_str(),
             [binary](nb::handle a, nb::handle b) { return binary(b, a); });
  }
  for (const Binary binary : {Binary{"eq", compared<std::equal_to<>>},
                              {"ne", compared<std::not_equal_to<>>},
                              {"lt", compared<std::less<>>},
                              {"le", compared<std::less_equal<>>},
                              {"gt", compared<std::greater<>>},
                              {"ge", compared<std::greater_equal<>>}}) {
    type.def(binary.method("").c_str(),
             [binary](nb::handle a, nb::handle b) { return binary(a, b); });
  }
  type.def("__divmod__", [](nb::handle a, nb::handle b) {
    return nb::make_tuple(a.attr("__floordiv__")(b), a.attr("__mod__")(b));
  });
  type.def("__rdivmod__", [](nb::handle a, nb::handle b) {
    return nb::make_tuple(a.attr("__rfloordiv__")(b), a.attr("__rmod__")(b));
  });
}

// NumPy would take an array of the size for strongly typed, where an int is weak.
nb::object call_ufunc(nb::handle /*self*/, nb::handle ufunc, nb::handle method,
                      const nb::args& arguments, const nb::kwargs& keywords) {
  nb::list numbers;
  for (const nb::handle argument : arguments) {
    numbers.append(plain(argument));
  }
  return ufunc.attr(method)(*numbers, **keywords);
}

nb::object to_array(nb::handle self, nb::handle dtype, nb::handle /*copy*/) {
  return nb::module_::import_("numpy").attr("asarray")(plain(self), dtype);
}

void bind_conversions(SizeClass& type) {
  const auto number = [](const SizeObject& self) -> std::int64_t { return self.size; };
  type.def("__index__", number).def("__int__", number);
  type.def("__hash__", [](nb::handle self) { return nb::hash(plain(self)); });
  type.def("__float__", [](const SizeObject& self) { return static_cast<double>(self.size); });
  type.def("__bool__", [](const SizeObject& self) { return self.size != 0; });
  type.def("__array__", to_array, nb::arg("dtype") = nb::none(), nb::arg("copy") = nb::none());
  type.def("__array_ufunc__", call_ufunc);
  type.def("__reduce__", [](nb::handle self) {
    return nb::make_tuple(nb::handle(&PyLong_Type), nb::make_tuple(plain(self)));
  });
  // Printing a shape must not fix it.
  type.def("__repr__", [](const SizeObject& self) { return to_string(self.size); });
  type.def("__format__", [](const SizeObject& self, const nb::str& format) {
    return nb::int_(self.size.untraced()).attr("__format__")(format);
  });
}

}  // namespace

const Size* size_in(nb::handle object) noexcept {
  static const nb::handle type = nb::type<SizeObject>();
  const bool holds_one = object.type().is(type) && nb::inst_ready(object);
  return holds_one ? &nb::inst_ptr<SizeObject>(object)->size : nullptr;
}

nb::object to_python(Size size) {
  if (size.term() == 0 || size_observer == nullptr) {
    return nb::int_(size.untraced());
  }
  return nb::cast(SizeObject{size});
}

void bind_size(nb::module_& module) {
  SizeClass type(module, "Size", documentation, nb::is_final());
  bind_binary(type);
  bind_conversions(type);
  type.def("__neg__", [](const SizeObject& self) { return -self.size; });
  type.def("__abs__", [](const SizeObject& self) { return max_size(self.size, -self.size); });
  for (const char* name : {"__pos__", "__floor__", "__ceil__", "__trunc__", "__round__"}) {
    type.def(name, [](const SizeObject& self) { return self.size; });
  }
  nb::module_::import_("numbers").attr("Integral").attr("register")(type);
}

}  // namespace glueball::python
