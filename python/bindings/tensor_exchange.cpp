#include <nanobind/ndarray.h>

#include "bindings/define.h"
#include "bindings/from_host.h"
#include "bindings/model/classes.h"
#include "bindings/tensor.h"
#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"

namespace glueball::python {
namespace {

nb::dlpack::dtype to_dlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == DType::bfloat16 ? Code::Bfloat
                    : is_floating(dtype)     ? Code::Float
                    : is_unsigned(dtype)     ? Code::UInt
                    : is_integer(dtype)      ? Code::Int
                                             : Code::Bool;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

// An array over the elements of `x`. Its handle keeps them alive, and keeps writes away from them.
template <class... Traits>
nb::object view_of(const Tensor& x) {
  auto* data = const_cast<std::byte*>(read(x));
  const engine::Layout& layout = engine::layout_of(x);
  const SmallVector<std::size_t, 6> shape(layout.dims.begin(), layout.dims.end());
  const nb::object owner = to_python(Tensor(x.value()));
  return nb::ndarray<Traits...>(data, shape.size(), shape.data(), owner, layout.strides.data(),
                                to_dlpack(layout.dtype), nb::device::cpu::value)
      .cast(nb::rv_policy::reference);
}

// A row-major copy that no other handle shares.
Tensor private_copy(const Tensor& x) {
  read(x);
  const ReleaseGil released(Work(x).is_large());
  return engine::make_tensor(engine::Layout::dense(x.dtype(), x.shape().dims()),
                             [&](std::byte* elements) { x.copy_to(elements, x.dtype()); });
}

nb::object to_numpy(const Tensor& x) {
  if (x.dtype() == DType::bfloat16) {
    fail<TypeError>("numpy: NumPy has no bfloat16; astype(\"float32\") keeps every value exactly");
  }
  return view_of<nb::numpy, nb::ro>(x);
}

nb::object to_numpy_widened(const Tensor& x) {
  return to_numpy(x.dtype() == DType::bfloat16 ? astype(Tensor(x.value()), DType::float32) : x);
}

nb::object to_array(const Tensor& x, nb::handle dtype, std::optional<bool> copy) {
  const nb::object view = dtype.is_none() ? to_numpy(x) : to_numpy_widened(x);
  const nb::object target = dtype.is_none() ? view.attr("dtype") : nb::borrow(dtype);
  nb::object result = view.attr("astype")(target, "copy"_a = copy.value_or(false));
  if (copy == false && (!result.is(view) || x.dtype() == DType::bfloat16)) {
    fail("__array__: another dtype than {} needs a copy, but copy is False", x.dtype());
  }
  return result;
}

nb::object item(const Tensor& x) {
  if (x.size() == 1) {
    read(x);
  }
  const DType dtype = x.dtype();
  return is_floating(dtype)   ? nb::cast(x.item<double>())
         : is_unsigned(dtype) ? nb::cast(x.item<std::uint64_t>())
         : is_integer(dtype)  ? nb::cast(x.item<std::int64_t>())
                              : nb::cast(x.item<bool>());
}

bool to_bool(const Tensor& x) {
  if (x.size() != 1) {
    fail("bool: the truth of a tensor of shape {} is ambiguous; use any() or all()", x.shape());
  }
  return static_cast<bool>(nb::bool_(item(x)));
}

nb::int_ to_index(const Tensor& x) {
  if (!is_integer(x.dtype()) || x.rank() != 0) {
    fail<TypeError>("only an integer tensor of rank 0 can be an index, not {}",
                    to_string(engine::layout_of(x)));
  }
  return nb::int_(item(x));
}

nb::str repr(const Tensor& x) {
  const nb::str elements(nb::module_::import_("numpy").attr("array2string")(
      to_numpy_widened(x), "separator"_a = ", ", "prefix"_a = "Tensor("));
  const std::string_view text = elements.c_str();
  const bool hides_shape = x.size() == 0 || text.find("...") != std::string_view::npos;
  const std::string shape = hides_shape ? fmt::format(", shape={}", x.shape()) : "";
  return nb::str(fmt::format("Tensor({}{}, dtype={})", text, shape, x.dtype()).c_str());
}

nb::str to_text(const Tensor& x) { return nb::str(nb::handle(to_numpy_widened(x))); }

nb::str format(const Tensor& x, const nb::str& specification) {
  return nb::len(specification) == 0 ? to_text(x)
                                     : nb::str(item(x).attr("__format__")(specification));
}

nb::object rounded(const Tensor& x, std::optional<int> digits) {
  return nb::module_::import_("builtins").attr("round")(item(x), digits);
}

nb::object export_dlpack(const Tensor& x, nb::handle stream, nb::handle max_version,
                         nb::handle device, std::optional<bool> copy) {
  // Not every consumer honours the read-only flag, so only one that insists gets our memory.
  const nb::object array =
      copy == false ? view_of<nb::array_api, nb::ro>(x) : view_of<nb::array_api>(private_copy(x));
  const bool has_flags = !max_version.is_none() && max_version[0] >= nb::int_(1);
  if (copy == false && !has_flags) {
    throw nb::buffer_error("__dlpack__: only DLPack 1.0 can mark memory read-only; allow a copy");
  }
  return array.attr("__dlpack__")("stream"_a = stream, "max_version"_a = max_version,
                                  "dl_device"_a = device);
}

Tensor from_dlpack(nb::handle source, Device /*device*/, std::optional<bool> copy) {
  if (const Tensor* held = tensor_in(source)) {
    return Tensor(held->value());
  }
  if (copy == false) {
    throw nb::buffer_error("from_dlpack: a tensor is a value, and always copies another's memory");
  }
  nb::ndarray<nb::ro, nb::device::cpu> array;
  if (!nb::try_cast(source, array, false)) {
    fail<TypeError>("from_dlpack: the {} offers no DLPack array on the CPU", class_name(source));
  }
  const auto* dtype = std::find_if(all_dtypes.begin(), all_dtypes.end(),
                                   [&](DType d) { return to_dlpack(d) == array.dtype(); });
  if (dtype == all_dtypes.end()) {
    fail<TypeError>("from_dlpack: the array holds no bools, integers or floats of up to 64 bits");
  }
  SmallVector<Py_ssize_t, 6> shape;
  SmallVector<Py_ssize_t, 6> strides;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    shape.push_back(array.shape_ptr()[axis]);
    strides.push_back(array.stride(axis) * size_of(*dtype));
  }
  return from_buffer({.buf = const_cast<void*>(array.data()),
                      .len = static_cast<Py_ssize_t>(array.nbytes()),
                      .itemsize = size_of(*dtype),
                      .ndim = static_cast<int>(array.ndim()),
                      .format = const_cast<char*>("B"),
                      .shape = shape.data(),
                      .strides = strides.data()},
                     *dtype);
}

nb::tuple get_state(const Tensor& x) {
  const Tensor dense = private_copy(x);
  const std::string dtype(to_string(x.dtype()));
  return nb::make_tuple(dtype.c_str(), x.shape(),
                        nb::bytes(read(dense), engine::layout_of(dense).bytes()));
}

void set_state(TensorObject& self, const nb::tuple& state) {
  DType dtype{};
  Dims dims;
  const bool complete = state.size() == 3 && load(state[0], dtype) && load(state[1], dims) &&
                        nb::isinstance<nb::bytes>(state[2]);
  check_shape("Tensor", dims);
  if (!complete || std::cmp_not_equal(nb::bytes(state[2]).size(), product(dims) * size_of(dtype))) {
    fail<FormatError>("Tensor: the pickle is not a dtype, a shape and that many elements");
  }
  new (&self) TensorObject{Tensor::from_bytes(nb::bytes(state[2]).data(), dims, dtype)};
}

}  // namespace

void bind_exchange(nb::module_& module, TensorClass& type) {
  type.def(
      "numpy", to_numpy, nb::sig("def numpy(self) -> glueball.typing.Array"),
      "A read-only NumPy array over the elements. Later writes to the tensor do not reach it.");
  type.def("__array__", to_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) "
                   "-> glueball.typing.Array"));
  def_in_python(type, "__array_ufunc__", "glueball._numpy", "call_ufunc",
                "def __array_ufunc__(self, *args: typing.Any, **kwargs: typing.Any) -> typing.Any");
  def_in_python(type, "__array_function__", "glueball._numpy", "call_function",
                "def __array_function__(self, *args: typing.Any) -> typing.Any");
  type.def("item", item, nb::sig("def item(self) -> typing.Any"),
           "The only element, as a bool, an int or a float.");
  type.def(
      "tolist", [](const Tensor& x) { return to_numpy_widened(x).attr("tolist")(); },
      nb::sig("def tolist(self) -> typing.Any"), "The elements, as nested lists.");
  type.def("__bool__", to_bool);
  type.def("__int__", [](const Tensor& x) { return nb::int_(item(x)); });
  type.def("__float__", [](const Tensor& x) { return nb::float_(item(x)); });
  type.def("__index__", to_index);
  type.def("__repr__", repr);
  type.def("__str__", to_text);
  type.def("__format__", format);
  type.def("__round__", rounded, "ndigits"_a = nb::none(),
           nb::sig("def __round__(self, ndigits: int | None = None) -> typing.Any"));
  type.def("__reduce__", reduce_to_state);
  type.def("__getstate__", get_state, nb::sig("def __getstate__(self) -> object"));
  type.def("__setstate__", set_state, nb::sig("def __setstate__(self, state: object, /) -> None"));

  type.def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "A DLPack capsule of a copy or, with `copy=False`, of the elements marked read-only.");
  type.def(
      "__dlpack_device__",
      [](nb::handle /*self*/) { return nb::make_tuple(nb::device::cpu::value, 0); },
      nb::sig("def __dlpack_device__(self) -> tuple[int, int]"));
  module.def("from_dlpack", from_dlpack, "x"_a, nb::kw_only(), "device"_a = nb::none(),
             "copy"_a = nb::none(), "A copy of another library's array, in its dtype.");
}

}  // namespace glueball::python
