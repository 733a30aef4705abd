#pragma once

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <vector>

#include "glueball/base/dtype.h"
#include "glueball/base/ref.h"
#include "glueball/base/size.h"

namespace glueball {

class Index;

namespace engine {

struct Value;
class TapeNode;
void retain(const Value* value) noexcept;
void release(const Value* value) noexcept;
void retain(const TapeNode* node) noexcept;
void release(const TapeNode* node) noexcept;

/// The output of a tape node that a tensor is. It is empty for a tensor that is not on the tape.
struct Edge {
  Ref<TapeNode> node;
  int output = 0;
};

}  // namespace engine

/// A place in the caller's source, which `explain` and errors report. Leave it defaulted.
struct SourceLine {
  const char* file = nullptr;
  int line = 0;

  static constexpr SourceLine current(const char* file = __builtin_FILE(),
                                      int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// An n-dimensional array, with value semantics: copies are cheap and may share storage, but no
/// write is ever seen through another handle.
class Tensor {
 public:
  /// No tensor, as for an absent bias. Using it raises.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  // Only a named tensor can be assigned to, so `x[0] = v` fails to compile instead of being lost.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  /// A copy of the row-major elements at `data`.
  static Tensor from_bytes(const void* data, const Shape& shape, DType dtype);

  /// Whether this handle holds a tensor.
  bool defined() const { return static_cast<bool>(value_); }
  /// The type of the elements.
  DType dtype() const;
  /// The number of axes.
  int rank() const;
  /// The size of each axis.
  Shape shape() const;
  /// The size of `axis`, which counts from the end if it is negative.
  Size size(int axis) const;
  /// The number of elements.
  Size size() const;

  /// The only element, converted to `T`. Like every read, it first runs any deferred arithmetic.
  template <Element T>
  T item(SourceLine caller = SourceLine::current()) const {
    T result;
    check_single();
    copy_to(&result, dtype_of<T>(), caller);
    return result;
  }

  /// The elements in row-major order, converted to `T`.
  template <Element T>
  std::vector<T> to_vector(SourceLine caller = SourceLine::current()) const {
    if constexpr (std::same_as<T, bool>) {
      std::vector<std::uint8_t> bytes(size());
      copy_to(bytes.data(), DType::boolean, caller);
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> result(size());
      copy_to(result.data(), dtype_of<T>(), caller);
      return result;
    }
  }

  /// Writes the elements in row-major order to `destination`, converted to `dtype`.
  void copy_to(void* destination, DType dtype, SourceLine caller = SourceLine::current()) const;

  /// NumPy's `x[i]`, and `x[i, j]` as `x[{i, j}]`. See ops/indexing.h.
  Tensor operator[](const Index& index) const;
  Tensor operator[](std::initializer_list<Index> indices) const;

  /// The parts of a tensor, for the library's own use.
  explicit Tensor(Ref<engine::Value> value, engine::Edge edge = {})
      : value_(std::move(value)), edge_(std::move(edge)) {}
  const Ref<engine::Value>& value() const { return value_; }
  const engine::Edge& edge() const { return edge_; }

 private:
  void check_single() const;

  Ref<engine::Value> value_;
  engine::Edge edge_;
};

/// Several tensors.
using Tensors = std::vector<Tensor>;

namespace engine {

Tensor from_elements(const void* data, std::size_t count, const Shape& shape, DType dtype);
Tensor weak_scalar(bool value);
Tensor weak_scalar(std::int64_t value);
Tensor weak_scalar(std::uint64_t value);
Tensor weak_scalar(double value);
Tensor weak_scalar(Size size);

}  // namespace engine

/// The only element of an integer tensor, as a size. A trace refuses `item`, but follows this.
Size as_size(const Tensor& x);

/// A tensor of `shape` with a copy of the row-major `elements`, whose type gives the dtype.
template <class Range>
  requires Element<std::iter_value_t<Range>>
Tensor asarray(const Range& elements, const Shape& shape) {
  return engine::from_elements(std::data(elements), std::size(elements), shape,
                               dtype_of<std::iter_value_t<Range>>());
}

/// A tensor of one axis with a copy of `elements`.
template <class Range>
  requires Element<std::iter_value_t<Range>>
Tensor asarray(const Range& elements) {
  return asarray(elements, {std::size(elements)});
}

/// `asarray({1.f, 2.f, 3.f, 4.f}, {2, 2})`.
template <Element T>
Tensor asarray(std::initializer_list<T> elements, const Shape& shape) {
  return engine::from_elements(elements.begin(), elements.size(), shape, dtype_of<T>());
}

/// `asarray({1.f, 2.f})`.
template <Element T>
Tensor asarray(std::initializer_list<T> elements) {
  return asarray(elements, {elements.size()});
}

/// A tensor of rank 0.
template <Element T>
Tensor asarray(T element) {
  return Tensor::from_bytes(&element, {}, dtype_of<T>());
}

/// An argument that is a tensor or a number. A number is weakly typed: it takes the dtype of the
/// tensors beside it, unless it is of a higher kind, and then gives int64 or float32.
class Operand {
 public:
  Operand(const Tensor& tensor) : borrowed_(&tensor) {}
  Operand(Size size) : number_(engine::weak_scalar(size)) {}
  template <Element T>
  Operand(T number) {
    using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    using Number = std::conditional_t<std::floating_point<T>, double, Integer>;
    number_ = engine::weak_scalar(std::conditional_t<std::same_as<T, bool>, bool, Number>(number));
  }
  // It borrows its tensor, so it is for parameters only.
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;

  /// The tensor, or the number as a weak tensor of rank 0.
  const Tensor& tensor() const { return borrowed_ != nullptr ? *borrowed_ : number_; }

 private:
  const Tensor* borrowed_ = nullptr;
  Tensor number_;
};

}  // namespace glueball
