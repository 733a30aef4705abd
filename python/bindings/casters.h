#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <exception>
#include <optional>
#include <string>

#include "bindings/errors.h"
#include "glueball/engine/tensor.h"

// How the library's types cross to and from Python. Every binding includes this.
//
// A `Tensor` parameter takes a tensor or anything that `asarray` does. It gets a handle of its own,
// so it stays valid without the GIL, while another thread rebinds the Python object.
namespace glueball::python {

namespace nb = nanobind;

/// Python's `Tensor`: a handle that `x[i] = v`, `x += v` and `attach_grad` rebind.
struct TensorObject {
  Tensor tensor;
  /// Whether `attach_grad` was called on this very object.
  bool attached = false;
};

/// The array API's `device` argument, which can only be the CPU.
struct Device {};

/// A tensor, a weak number or, for `None`, an undefined tensor.
struct OptionalOperand {
  Tensor tensor;
};

/// The path of a file, in the system's encoding.
struct FilePath {
  std::string text;
};

/// The type of a result that is a tuple of any number of tensors.
using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;

/// The handle inside `object`, or null if that is not a `Tensor`. It is valid only under the GIL.
Tensor* tensor_in(nb::handle object) noexcept;

/// A new Python `Tensor`, or `None` for an undefined one.
nb::object to_python(Tensor tensor);
/// The member of `glueball.DType`, or `None`.
nb::object to_python(std::optional<DType> dtype);
/// A tuple of ints.
nb::object to_python(const Dims& dims);
nb::object to_python(const Shape& shape);
/// An int.
nb::object to_python(Size size);
/// The string "cpu".
nb::object to_python(Device device);

// Each `load` returns false for an object of another kind, and raises for a bad one of its own.

/// From a tensor, or by `asarray`.
bool load(nb::handle source, Tensor& tensor);
/// The same, except that a number becomes a weak scalar.
bool load_operand(nb::handle source, Tensor& tensor);
bool load(nb::handle source, OptionalOperand& operand);
/// From a dtype, its name, NumPy's dtype or scalar type, or `bool`, `int` or `float`.
bool load(nb::handle source, DType& dtype);
bool load(nb::handle source, std::optional<DType>& dtype);
/// From anything with `__index__`.
bool load(nb::handle source, Size& size);
/// From a sequence of integers, or from one.
bool load(nb::handle source, Dims& dims);
bool load(nb::handle source, Shape& shape);
/// From `None` or "cpu".
bool load(nb::handle source, Device& device);
/// From a string, bytes or an `os.PathLike`.
bool load(nb::handle source, FilePath& path);

/// `source` as a tensor. If it cannot be one, this raises in the name of `who`.
Tensor to_tensor(std::string_view who, nb::handle source);
/// The same for each of `sources`.
Tensors to_tensors(std::string_view who, const nb::tuple& sources);

/// The name of the class of `object`, for a message.
inline std::string_view class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

/// A caster over `load` and `to_python`. nanobind lets no error out of a conversion, so one waits
/// here until the argument is used, and the user reads its message instead of a list of signatures.
template <class T, bool (*load_value)(nb::handle, T&) = load>
class Caster {
 public:
  using Value = T;
  template <class U>
  using Cast = nb::detail::movable_cast_t<U>;

  bool from_python(nb::handle source, std::uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    try {
      return load_value(source, value_);
    } catch (...) {
      error_ = std::current_exception();
      return true;
    }
  }

  static nb::handle from_cpp(T value, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    return guarded(nb::handle(), [&] { return to_python(std::move(value)).release(); });
  }

  template <class U>
  bool can_cast() const noexcept {
    return !error_;
  }
  explicit operator T&() { return get(); }
  explicit operator T&&() { return std::move(get()); }

 protected:
  T& get() {
    if (error_) [[unlikely]] {
      std::rethrow_exception(error_);
    }
    return value_;
  }

 private:
  T value_{};
  std::exception_ptr error_;
};

}  // namespace glueball::python

namespace nanobind::detail {

template <>
struct type_caster<glueball::Tensor> : glueball::python::Caster<glueball::Tensor> {
  static constexpr auto Name = io_name("glueball.typing.TensorLike", "glueball._core.Tensor");
};

template <>
struct type_caster<glueball::Operand>
    : glueball::python::Caster<glueball::Tensor, glueball::python::load_operand> {
  static constexpr auto Name = const_name("glueball.typing.TensorLike");
  template <class U>
  using Cast = const glueball::Operand&;
  explicit operator const glueball::Operand&() { return operand_.emplace(get()); }

 private:
  std::optional<glueball::Operand> operand_;
};

template <>
struct type_caster<glueball::DType> : glueball::python::Caster<glueball::DType> {
  static constexpr auto Name = io_name("glueball.typing.DTypeLike", "glueball._dtype.DType");
};

template <>
struct type_caster<std::optional<glueball::DType>>
    : glueball::python::Caster<std::optional<glueball::DType>> {
  static constexpr auto Name = optional_name(make_caster<glueball::DType>::Name);
};

template <>
struct type_caster<glueball::Size> : glueball::python::Caster<glueball::Size> {
  static constexpr auto Name = io_name("typing.SupportsIndex", "int");
};

template <>
struct type_caster<glueball::Dims> : glueball::python::Caster<glueball::Dims> {
  static constexpr auto Name = io_name("glueball.typing.Ints", "tuple[int, ...]");
};

template <>
struct type_caster<glueball::Shape> : glueball::python::Caster<glueball::Shape> {
  static constexpr auto Name = make_caster<glueball::Dims>::Name;
};

template <>
struct type_caster<glueball::python::Device> : glueball::python::Caster<glueball::python::Device> {
  static constexpr auto Name = const_name("glueball.typing.Device");
};

template <>
struct type_caster<glueball::python::OptionalOperand>
    : glueball::python::Caster<glueball::python::OptionalOperand> {
  static constexpr auto Name = make_caster<glueball::Operand>::Name;
};

template <>
struct type_caster<glueball::python::FilePath>
    : glueball::python::Caster<glueball::python::FilePath> {
  static constexpr auto Name = const_name("str | os.PathLike[str]");
};

}  // namespace nanobind::detail
