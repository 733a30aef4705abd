#include "bindings/tensor.h"

#include "bindings/define.h"
#include "bindings/from_host.h"
#include "glueball/base/fail.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(An n-dimensional array. `asarray` makes one.

A tensor is a value: slices may share memory, but no write is ever seen through another tensor.
`x[i] = v` and `x += v` change only the object `x`. They write in place when nothing else shares
its memory and, for `x[i] = v`, when `v` is small beside it.)";

Tensor as_array(nb::handle source, std::optional<DType> dtype, Device /*device*/,
                std::optional<bool> copy) {
  const Tensor* held = tensor_in(source);
  if (copy == false && (held == nullptr || (dtype && *dtype != held->dtype()))) {
    fail("asarray: copy is False, but only a tensor that keeps its dtype needs no copy");
  }
  Tensor result = from_host(source, dtype);
  return result.defined() ? result : to_tensor("asarray", source);
}

// The iterator has a handle of its own, so that assignments in the loop do not change its rows.
nb::typed<nb::iterator, Tensor> iterate(const Tensor& x) {
  if (x.rank() == 0) {
    fail<TypeError>("iter: a tensor of rank 0 has no rows; item() gives its value");
  }
  return nb::steal<nb::iterator>(PySeqIter_New(to_python(x).ptr()));
}

bool contains(const Tensor& x, const Operand& value) { return any(equal(x, value)).item<bool>(); }

nb::module_ array_namespace(nb::handle /*self*/, std::optional<std::string_view> version) {
  if (version) {
    choice("api_version", *version, {"2021.12", "2022.12", "2023.12", "2024.12"});
  }
  return nb::module_::import_("glueball");
}

Tensor to_device(const Tensor& x, Device /*device*/, nb::handle stream) {
  if (!stream.is_none()) {
    fail("to_device: the CPU has no streams");
  }
  return x;
}

void bind_properties(TensorClass& type) {
  type.def_prop_ro("shape", [](const Tensor& x) { return x.shape(); }, "The size of each axis.");
  type.def_prop_ro("dtype", [](const Tensor& x) { return x.dtype(); }, "The type of the elements.");
  type.def_prop_ro("ndim", [](const Tensor& x) { return x.rank(); }, "The number of axes.");
  type.def_prop_ro("size", [](const Tensor& x) { return x.size(); }, "The number of elements.");
  type.def_prop_ro("device", [](nb::handle /*self*/) { return Device(); }, "Always \"cpu\".");
  type.def_prop_ro("T", transpose, "The tensor with its axes reversed.");
  type.def_prop_ro("mT", matrix_transpose, "The tensor with its last two axes exchanged.");
}

}  // namespace

void bind_tensor(nb::module_& module) {
  Slots slots;
  add_operator_slots(slots);
  add_indexing_slots(slots);
  slots.push_back({});
  TensorClass type(module, "Tensor", documentation, nb::type_slots(slots.data()), nb::is_final(),
                   nb::is_weak_referenceable());

  bind_properties(type);
  bind_exchange(module, type);
  type.def("__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none(),
           "The module `glueball`, which follows the array API standard.");
  type.def("to_device", to_device, "device"_a, nb::kw_only(), "stream"_a = nb::none(),
           "The same tensor, as the only device is \"cpu\".");
  type.def("__iter__", iterate);
  type.def("__contains__", releasing_gil(contains));
  type.def("__copy__", [](const Tensor& x) { return x; });
  type.def(
      "__deepcopy__", [](const Tensor& x, nb::handle /*memo*/) { return Tensor(x.value()); },
      "The same value, off the tape.");

  module.def("asarray", as_array, "obj"_a, "dtype"_a = nb::none(), nb::kw_only(),
             "device"_a = nb::none(), "copy"_a = nb::none(),
             "A tensor from a tensor, an array, a number or nested lists of those.\n\n"
             "An array is copied and keeps its dtype. Python's floats give float32, and its ints "
             "int64.");
}

}  // namespace glueball::python
