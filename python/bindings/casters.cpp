#include "bindings/casters.h"

#include "bindings/from_host.h"
#include "bindings/size.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

nb::handle tensor_type() {
  static const nb::handle type = nb::type<TensorObject>();
  return type;
}

}  // namespace

Tensor* tensor_in(nb::handle object) noexcept {
  const bool holds_one = object.type().is(tensor_type()) && nb::inst_ready(object);
  return holds_one ? &nb::inst_ptr<TensorObject>(object)->tensor : nullptr;
}

nb::object to_python(Tensor tensor) {
  if (!tensor.defined()) {
    return nb::none();
  }
  nb::object object = nb::inst_alloc(tensor_type());
  new (nb::inst_ptr<TensorObject>(object)) TensorObject{std::move(tensor)};
  nb::inst_mark_ready(object);
  return object;
}

nb::object to_python(std::optional<DType> dtype) {
  if (!dtype) {
    return nb::none();
  }
  static constinit std::array<PyObject*, all_dtypes.size()> members = {};
  PyObject*& member = members[static_cast<std::size_t>(*dtype)];
  if (member == nullptr) {
    const std::string name(to_string(*dtype));
    member = nb::module_::import_("glueball._dtype").attr("DType")(name.c_str()).release().ptr();
  }
  return nb::borrow(member);
}

nb::object to_python(const Dims& dims) { return to_python(Shape(dims)); }

nb::object to_python(const Shape& shape) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(shape)));
  if (!tuple.is_valid()) {
    throw nb::python_error();
  }
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, to_python(shape[i]).release().ptr());
  }
  return tuple;
}

nb::object to_python(Device /*device*/) { return nb::str("cpu"); }

bool load(nb::handle source, Tensor& tensor) {
  if (const Tensor* held = tensor_in(source)) {
    tensor = *held;
  } else if (!source.type().is(tensor_type())) {  // One that only `__new__` made holds nothing.
    tensor = from_host(source);
  }
  return tensor.defined();
}

bool load_operand(nb::handle source, Tensor& tensor) {
  if (tensor_in(source) == nullptr) {
    tensor = weak_scalar_from(source);
    if (tensor.defined()) {
      return true;
    }
  }
  return load(source, tensor);
}

bool load(nb::handle source, OptionalOperand& operand) {
  return source.is_none() || load_operand(source, operand.tensor);
}

bool load(nb::handle source, DType& dtype) {
  if (PyUnicode_Check(source.ptr())) {
    dtype = parse_dtype(text_of(source));
  } else if (source.is(nb::handle(&PyBool_Type))) {
    dtype = DType::boolean;
  } else if (source.is(nb::handle(&PyLong_Type))) {
    dtype = DType::int64;
  } else if (source.is(nb::handle(&PyFloat_Type))) {
    dtype = DType::float32;
  } else if (is_numpy(source, "dtype") || (source.is_type() && nb::hasattr(source, "dtype"))) {
    const nb::object name = nb::module_::import_("numpy").attr("dtype")(source).attr("name");
    dtype = parse_dtype(text_of(name));
  } else {
    return false;
  }
  return true;
}

bool load(nb::handle source, std::optional<DType>& dtype) {
  return source.is_none() || load(source, dtype.emplace());
}

bool load(nb::handle source, Size& size) {
  if (const Size* held = size_in(source)) {
    size = *held;
    return true;
  }
  if (PyIndex_Check(source.ptr()) == 0) {
    return false;
  }
  int overflow = 0;
  size = PyLong_AsLongLongAndOverflow(source.ptr(), &overflow);
  if (overflow != 0) {
    fail("a size or a position must fit in int64, which {} does not", repr_of(source));
  }
  if (size == -1 && PyErr_Occurred() != nullptr) {
    // Every array has `__index__`, though only an integer of rank 0 is one.
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
      throw nb::python_error();
    }
    PyErr_Clear();
    return false;
  }
  return true;
}

bool load(nb::handle source, Shape& shape) {
  // An array has `__index__` whatever its rank, and is a list unless that is 0.
  const bool listed = PyTuple_Check(source.ptr()) || PyList_Check(source.ptr()) ||
                      (!PyLong_Check(source.ptr()) && PySequence_Check(source.ptr()) != 0 &&
                       !nb::getattr(source, "ndim", nb::none()).equal(nb::int_(0)));
  const auto append = [&](nb::handle item) {
    Size size;
    const bool loaded = load(item, size);
    shape.push_back(size);
    return loaded;
  };
  if (!listed) {
    return append(source);
  }
  for (const nb::handle item : source) {
    if (!append(item)) {
      return false;
    }
  }
  return true;
}

bool load(nb::handle source, Dims& dims) {
  Shape shape;
  const bool loaded = load(source, shape);
  dims = shape.dims();
  return loaded;
}

bool load(nb::handle source, Device& /*device*/) {
  if (!source.is_none() && !source.equal(nb::str("cpu"))) {
    fail("device: the only device is \"cpu\", not {}", repr_of(source));
  }
  return true;
}

bool load(nb::handle source, FilePath& path) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(source.ptr(), &encoded) == 0) {
    throw nb::python_error();
  }
  path.text = nb::steal<nb::bytes>(encoded).c_str();
  return true;
}

Tensors to_tensors(std::string_view who, const nb::tuple& sources) {
  Tensors tensors;
  for (const nb::handle source : sources) {
    tensors.push_back(to_tensor(who, source));
  }
  return tensors;
}

Tensor to_tensor(std::string_view who, nb::handle source) {
  Tensor tensor;
  if (!load(source, tensor)) {
    fail<TypeError>("{}: expected a tensor, an array, a number or a list, not {}", who,
                    class_name(source));
  }
  return tensor;
}

}  // namespace glueball::python
