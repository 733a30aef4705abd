#pragma once

#include <memory>

#include "glueball/interop/onnx/export/builder.h"
#include "glueball/symbol/size_rules.h"

namespace glueball::onnx::exporting {

struct Step;

/// A value of the traced graph, with its wire and what is known of it.
struct Value : Wire {
  /// What it was in the example.
  Tensor example;
  /// Which of its sizes are fixed, and which are equal.
  symbol::Extents extents;
  /// If it is a size, the same of the number that it holds.
  std::int64_t identity = symbol::Extent::unrelated;
  /// Whether it is `example` in every run. A parameter is not.
  bool is_constant = false;
  /// How many nodes and outputs read it.
  int uses = 0;
  /// The step that it is the first output of, if any. The translation owns it.
  const Step* origin = nullptr;

  int rank() const { return static_cast<int>(extents.size()); }
  /// Whether that axis has one size in every run.
  bool is_fixed(std::int64_t axis) const { return extents[axis].identity == symbol::Extent::fixed; }
  /// Whether that axis has `size` in every run.
  bool has_size(std::int64_t axis, std::int64_t size) const {
    return is_fixed(axis) && extents[axis].value == size;
  }
  /// Whether it is a constant of rank 0.
  bool is_number() const { return is_constant && extents.empty(); }
  /// Whether it is that constant.
  bool is_number(double number) const { return is_number() && example.item<double>() == number; }
  /// Its origin if that applied the primitive `op`, or else null.
  const Step* made_by(std::string_view op) const;
};
using Values = std::vector<Value>;

/// A primitive's attributes, by name.
class Attributes {
 public:
  /// `words` has one size for each word of `op`'s encoded attributes.
  Attributes(const engine::Op& op, Shape words);

  const engine::Op& op() const { return op_; }
  const Shape& words() const { return words_; }
  /// The first word and the number of words of an attribute.
  const symbol::AttributeList::Field& field(std::string_view name) const;

  bool flag(std::string_view name) const { return integer(name) != 0; }
  std::int64_t integer(std::string_view name) const { return size(name); }
  double real(std::string_view name) const;
  Dims list(std::string_view name) const { return shape(name).dims(); }
  /// Sizes are symbolic in a decomposition. Elsewhere they are the example's: see `Step::sizes`.
  Size size(std::string_view name) const { return words_[field(name).first]; }
  Shape shape(std::string_view name) const;
  /// The attribute "axis", or "axes", counted from the front.
  int axis(int rank) const { return normalize_axis(op_.name, integer("axis"), rank); }
  Dims axes(int rank) const { return normalize_axes(op_.name, list("axes"), rank); }

 private:
  const engine::Op& op_;
  Shape words_;
  std::vector<symbol::AttributeList::Field> fields_;
};

/// One application of a primitive.
struct Step : Attributes {
  Values inputs;
  /// The place of each dynamic size among the words, with its value.
  std::vector<std::pair<int, Value>> dynamic_words;
  /// What it gave in the example.
  Tensors results;

  const Value& operator[](std::size_t input) const { return inputs[input]; }
  /// The dtype of the first result.
  DType dtype() const { return results[0].dtype(); }
  /// The sizes in an attribute, as int64 of rank 0.
  Values sizes(Builder& b, std::string_view name) const;
};

/// The value that is `tensor` in every run.
Value constant_value(Builder& b, const Tensor& tensor);

/// `sizes` as one list of int64.
Wire list_of(Builder& b, const Values& sizes);

/// The sizes of the axes of `x` from `first` up to `end`, as a list of int64.
Wire shape_of(Builder& b, const Value& x, int first, int end);
inline Wire shape_of(Builder& b, const Value& x) { return shape_of(b, x, 0, x.rank()); }

/// The size of one axis, as an int64 of rank 0.
Wire size_of(Builder& b, const Value& x, int axis);

/// `x` with its axes in `order`, with no node if that is the present one.
Wire transposed(Builder& b, const Wire& x, const Dims& order);

/// A dtype that holds all of `dtype`, and that ONNX's arithmetic is widely defined for.
DType working_dtype(DType dtype);

/// The same for arithmetic in which int64 gives the bits of uint64.
DType wrapping_dtype(DType dtype);

}  // namespace glueball::onnx::exporting
