#include "bindings/from_host.h"
#include "bindings/size.h"
#include "bindings/tensor.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"

namespace glueball::python {
namespace {

// Like a list, a slice clamps a bound of any size.
std::optional<Size> to_bound(nb::handle bound) {
  if (bound.is_none()) {
    return std::nullopt;
  }
  if (const Size* size = size_in(bound)) {
    return *size;
  }
  if (PyIndex_Check(bound.ptr()) == 0) {
    fail<TypeError>("index: a slice takes integers and None, not {}", class_name(bound));
  }
  const std::int64_t value = PyNumber_AsSsize_t(bound.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) {
    throw nb::python_error();
  }
  return std::clamp(value, -2 * max_elements, 2 * max_elements);
}

Index to_index(nb::handle entry) {
  if (PyLong_Check(entry.ptr()) && !PyBool_Check(entry.ptr())) {
    std::int64_t position = 0;
    if (!nb::try_cast(entry, position)) {
      fail<IndexError>("index: {} is out of range for any axis", repr_of(entry));
    }
    return position;
  }
  if (PySlice_Check(entry.ptr())) {
    const auto* slice = reinterpret_cast<const PySliceObject*>(entry.ptr());
    return Slice(to_bound(slice->start), to_bound(slice->stop), to_bound(slice->step).value_or(1));
  }
  if (entry.is_none()) {
    return newaxis;
  }
  if (entry.ptr() == Py_Ellipsis) {
    return ellipsis;
  }
  const bool is_array =
      PySequence_Check(entry.ptr()) != 0 || PyBool_Check(entry.ptr()) || is_numpy(entry, "bool_");
  if (Size position; !is_array && load(entry, position)) {
    return position;
  }
  if (Tensor tensor; is_array && load(entry, tensor)) {
    // An empty list has no number to show that it lists integers.
    const bool untyped =
        tensor_in(entry) == nullptr && !nb::hasattr(entry, "dtype") && tensor.size() == 0;
    return untyped ? zeros(tensor.shape(), DType::int64) : tensor;
  }
  fail<IndexError>("index: takes integers, slices, ..., None, integer arrays and masks, not {}",
                   class_name(entry));
}

/// What stands between the brackets.
struct Key {
  explicit Key(nb::handle key) {
    if (PyTuple_Check(key.ptr())) {
      for (const nb::handle entry : nb::borrow<nb::tuple>(key)) {
        append(entry);
      }
    } else {
      append(key);
    }
  }

  void append(nb::handle entry) {
    if (const auto* tensor = std::get_if<Tensor>(&indices.emplace_back(to_index(entry)).entry())) {
      work.add(*tensor);
      has_tensors = true;
    }
  }

  SmallVector<Index, 4> indices;
  Work work;
  bool has_tensors = false;
};

// Whether only the interpreter's stack holds `object`, so that nothing could see it change.
bool is_temporary(PyObject* object) {
#if PY_VERSION_HEX >= 0x030e0000
  return PyUnstable_Object_IsUniqueReferencedTemporary(object) != 0;
#else
  return Py_REFCNT(object) == 1;
#endif
}

Py_ssize_t length(PyObject* self) {
  return guarded(Py_ssize_t{-1}, [&] {
    const Tensor x = to_tensor("len", self);
    if (x.rank() == 0) {
      fail<TypeError>("len: a tensor of rank 0 has no length; item() gives its value");
    }
    return static_cast<Py_ssize_t>(x.size(0));
  });
}

PyObject* get_item(PyObject* self, PyObject* subscripts) {
  return guarded<PyObject*>(nullptr, [&] {
    Key key(subscripts);
    const Tensor x = to_tensor("index", self);
    key.work.add(x);
    Tensor result = [&] {
      const ReleaseGil released(key.has_tensors && key.work.is_large());
      return subscript(x, key.indices);
    }();
    return to_python(std::move(result)).release().ptr();
  });
}

// With this a tensor is a sequence, which `iter` and `reversed` can walk.
PyObject* get_row(PyObject* self, Py_ssize_t row) {
  return guarded<PyObject*>(
      nullptr, [&] { return to_python(to_tensor("index", self)[row]).release().ptr(); });
}

int set_item(PyObject* self, PyObject* subscripts, PyObject* source) {
  return guarded(-1, [&] {
    Tensor* x = tensor_in(self);
    if (source == nullptr || x == nullptr) {
      fail<TypeError>("index: elements cannot be deleted; select the others instead");
    }
    if (is_temporary(self)) {
      fail<TypeError>(
          "assign: the tensor is a temporary value, so the write would be lost. Write x[i, j] = v "
          "for x[i][j] = v, or give the tensor a name first");
    }
    Key key(subscripts);
    Tensor values = weak_scalar_from(source);
    if (!values.defined()) {
      values = tensor_in(source) != nullptr ? *tensor_in(source) : from_host(source, x->dtype());
    }
    if (!values.defined()) {
      fail<TypeError>("assign: expected a tensor, an array or a number, not {}",
                      class_name(source));
    }
    key.work.add(values);
    update(self, key.work, [&](Tensor& target) { assign(target, std::span(key.indices), values); });
    return 0;
  });
}

}  // namespace

void add_indexing_slots(Slots& slots) {
  slots.push_back({Py_sq_length, reinterpret_cast<void*>(length)});
  slots.push_back({Py_sq_item, reinterpret_cast<void*>(get_row)});
  slots.push_back({Py_mp_subscript, reinterpret_cast<void*>(get_item)});
  slots.push_back({Py_mp_ass_subscript, reinterpret_cast<void*>(set_item)});
}

}  // namespace glueball::python
