#include "bindings/from_host.h"

#include <bit>
#include <cmath>

#include "bindings/gil.h"
#include "bindings/size.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"

namespace glueball::python {
namespace {

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

bool is_number(nb::handle object) {
  return PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr());
}

double to_double(nb::handle number) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    fail("asarray: an integer is too large for any float");
  }
  return value;
}

/// A Python int that fits in int64 or uint64.
struct Integer {
  std::uint64_t bits;
  bool negative;

  static std::optional<Integer> from(nb::handle number) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    if (overflow == 0) {
      return Integer{static_cast<std::uint64_t>(value), value < 0};
    }
    std::uint64_t large = 0;
    return nb::try_cast(number, large) ? std::optional(Integer{large, false}) : std::nullopt;
  }

  bool fits(DType dtype) const {
    const int magnitude_bits = 8 * static_cast<int>(size_of(dtype)) - (is_unsigned(dtype) ? 0 : 1);
    const int used_bits = static_cast<int>(std::bit_width(negative ? ~bits : bits));
    return used_bits <= magnitude_bits && !(negative && is_unsigned(dtype));
  }
};

// The two's complement bits of `number`, which must fit in the integer `dtype`.
std::uint64_t to_integer(nb::handle number, DType dtype) {
  if (PyLong_Check(number.ptr()) || std::isfinite(to_double(number))) {
    const std::optional<Integer> integer = Integer::from(nb::int_(number));
    if (integer && integer->fits(dtype)) {
      return integer->bits;
    }
  }
  fail("asarray: {} does not fit in {}", repr_of(number), dtype);
}

/// Nested lists of Python's own numbers.
class Numbers {
 public:
  /// Takes in `source`, and returns false at the first thing that is neither a list nor a number.
  bool gather(nb::handle source, std::size_t depth = 0) {
    if (is_number(source)) {
      check_regular(depth == dims_.size());
      complete_ = true;
      numbers_.push_back(nb::borrow(source));
      return true;
    }
    if (!is_list(source)) {
      return false;
    }
    const auto length = static_cast<std::int64_t>(nb::len(source));
    if (!complete_) {
      dims_.push_back(length);
      check_shape("asarray", dims_);
      complete_ = length == 0;
    }
    check_regular(depth < dims_.size() && dims_[depth] == length);
    for (const nb::handle item : source) {
      if (!gather(item, depth + 1)) {
        return false;
      }
    }
    return true;
  }

  Tensor tensor(DType dtype) const {
    std::vector<std::uint64_t> words;
    words.reserve(numbers_.size());
    for (const nb::object& number : numbers_) {
      words.push_back(is_integer(dtype) ? to_integer(number, dtype)
                                        : std::bit_cast<std::uint64_t>(to_double(number)));
    }
    // The host converts, so that neither a plan nor a trace holds the wide copy.
    const Tensor wide = engine::from_elements(words.data(), words.size(), dims_,
                                              is_integer(dtype) ? DType::int64 : DType::float64);
    const engine::Override untraced(engine::thread_state.tracer, nullptr);
    return engine::make_tensor(engine::Layout::dense(dtype, dims_),
                               [&](std::byte* elements) { wide.copy_to(elements, dtype); });
  }

  DType default_dtype() const {
    const auto all = [&](auto test) { return std::all_of(numbers_.begin(), numbers_.end(), test); };
    if (numbers_.empty() || !all([](nb::handle n) { return PyLong_Check(n.ptr()); })) {
      return DType::float32;
    }
    return all([](nb::handle n) { return PyBool_Check(n.ptr()); }) ? DType::boolean : DType::int64;
  }

 private:
  static void check_regular(bool regular) {
    if (!regular) {
      fail("asarray: the nested lists differ in length or in depth");
    }
  }

  Dims dims_;
  // Whether the first descent has ended, and with it given the shape.
  bool complete_ = false;
  std::vector<nb::object> numbers_;
};

// The dtype for a code of the `struct` module. Its width depends on the prefix, so `bytes` gives
// it.
DType dtype_of_format(std::string_view code, std::int64_t bytes) {
  const auto among = [&](std::string_view codes) {
    return code.size() == 1 && codes.find(code) != std::string_view::npos;
  };
  for (const DType dtype : all_dtypes) {
    const bool same_kind = is_floating(dtype)   ? among("efd") && dtype != DType::bfloat16
                           : is_unsigned(dtype) ? among("BHILQN")
                           : is_integer(dtype)  ? among("bhilqn")
                                                : among("?");
    if (same_kind && size_of(dtype) == bytes) {
      return dtype;
    }
  }
  fail<TypeError>("asarray: the array holds \"{}\", not bools, integers or floats of up to 64 bits",
                  code);
}

Tensor from_exporter(nb::handle source) {
  Py_buffer view;
  if (PyObject_GetBuffer(source.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    const nb::python_error refusal;
    fail<TypeError>("asarray: cannot read the {}: {}", class_name(source),
                    text_of(nb::str(refusal.value())));
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  std::string_view code = view.format != nullptr ? view.format : "B";
  const bool foreign_order = std::endian::native == std::endian::little
                                 ? code.starts_with('>') || code.starts_with('!')
                                 : code.starts_with('<');
  code.remove_prefix(std::min(code.find_first_not_of("@=<>!"), code.size()));
  return from_buffer(view, dtype_of_format(code, view.itemsize), foreign_order);
}

Tensor convert(nb::handle source, std::optional<DType> dtype, int depth) {
  Tensor result;
  if (const Tensor* held = tensor_in(source)) {
    result = *held;
  } else if (const Size* size = size_in(source)) {
    return full({}, *size, dtype);
  } else if (PyObject_CheckBuffer(source.ptr()) != 0) {
    result = from_exporter(source);
  } else if (Numbers numbers; numbers.gather(source)) {
    return numbers.tensor(dtype ? *dtype : numbers.default_dtype());
  } else if (is_list(source)) {
    if (depth == max_rank) {
      fail("asarray: the lists are nested more than {} deep", max_rank);
    }
    Tensors items;
    for (const nb::handle item : source) {
      if (!items.emplace_back(convert(item, dtype, depth + 1)).defined()) {
        fail<TypeError>("asarray: a list holds a {}, not a number or an array", class_name(item));
      }
    }
    return releasing_gil(stack)(items, 0);
  } else if (!source.is_type() && nb::hasattr(source, "__array__")) {
    result = from_exporter(source.attr("__array__")());
  }
  const bool casts = result.defined() && dtype && *dtype != result.dtype();
  return casts ? releasing_gil(astype)(result, *dtype) : result;
}

}  // namespace

bool is_numpy(nb::handle object, const char* name) {
  // An instance of the class itself needs no look-up.
  constexpr std::string_view prefix = "numpy.";
  if (const std::string_view type = Py_TYPE(object.ptr())->tp_name;
      type.starts_with(prefix) && type.substr(prefix.size()) == name) {
    return true;
  }
  const nb::handle numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  return numpy.is_valid() && nb::hasattr(numpy, name) && nb::isinstance(object, numpy.attr(name));
}

Tensor weak_scalar_from(nb::handle source) {
  if (PyFloat_Check(source.ptr())) {
    return engine::weak_scalar(PyFloat_AS_DOUBLE(source.ptr()));
  }
  if (PyBool_Check(source.ptr())) {
    return engine::weak_scalar(source.ptr() == Py_True);
  }
  if (PyLong_Check(source.ptr())) {
    const std::optional<Integer> integer = Integer::from(source);
    if (!integer) {
      fail("the integer {} does not fit in 64 bits; pass a float", repr_of(source));
    }
    return integer->negative ? engine::weak_scalar(static_cast<std::int64_t>(integer->bits))
                             : engine::weak_scalar(integer->bits);
  }
  if (const Size* size = size_in(source)) {
    return engine::weak_scalar(*size);
  }
  if (is_numpy(source, "generic")) {
    const nb::object number = source.attr("item")();
    return is_number(number) ? weak_scalar_from(number) : Tensor();
  }
  return {};
}

Tensor from_host(nb::handle source, std::optional<DType> dtype) {
  return convert(source, dtype, 0);
}

Tensor from_buffer(const Py_buffer& view, DType dtype, bool swap_bytes) {
  const Shape shape(view.shape, view.shape + view.ndim);
  check_shape("asarray", shape.dims());
  const void* elements = view.buf;
  std::vector<std::byte> gathered;
  if (swap_bytes || PyBuffer_IsContiguous(&view, 'C') == 0) {
    gathered.resize(view.len);
    if (PyBuffer_ToContiguous(gathered.data(), const_cast<Py_buffer*>(&view), view.len, 'C') != 0) {
      throw nb::python_error();
    }
    elements = gathered.data();
  }
  const ReleaseGil released(Work(shape).is_large());
  if (swap_bytes) {
    for (auto element = gathered.begin(); element != gathered.end(); element += view.itemsize) {
      std::reverse(element, element + view.itemsize);
    }
  }
  return Tensor::from_bytes(elements, shape, dtype);
}

}  // namespace glueball::python
