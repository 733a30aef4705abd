// Reading and writing at positions that a tensor lists, and finding positions by order.

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"

namespace glueball::mxnet {
namespace {

/// Indices are often floats, which are truncated.
Tensor positions(const Tensor& indices) { return in_dtype(indices, DType::int64); }

/// The same, brought onto an axis of `size` in the way that `mode` says.
Tensor positions(const Tensor& indices, Size size, std::string_view mode) {
  if (mode == "raise") {
    return positions(indices);
  }
  return mode == "wrap" ? positions(indices) % size : clip(positions(indices), 0, size - 1);
}

/// An index for each leading axis of a tensor, from the slices of `coordinates`.
std::vector<Index> coordinates_in(const Tensor& coordinates) {
  const Tensors slices = unstack(positions(coordinates));
  return {slices.begin(), slices.end()};
}

void take_row(Op& op) {
  const int axis = read_axis(op, "axis", 0);
  const std::string_view mode = op.choice("mode", {"clip", "wrap", "raise"});
  op.inputs = {"a", "indices"};
  op.types = keeps_dtype;
  op.run = [=](const Call& x) { return take(x[0], positions(x[1], x[0].size(axis), mode), axis); };
}

/// For each place on the other axes, the element of `x` at its one of `indices` on `axis`.
Tensor picked(const Tensor& x, const Tensor& indices, int axis, std::string_view mode) {
  Shape shape = x.shape();
  const Size size = std::exchange(shape[normalize_axis("pick", axis, x.rank())], 1);
  return take_along_axis(x, reshape(positions(indices, size, mode), shape), axis);
}

void pick(Op& op) {
  const int axis = read_axis(op, "axis", -1);
  const bool keeps = op.flag("keepdims", false);
  const std::string_view mode = op.choice("mode", {"clip", "wrap"});
  op.inputs = {"data", "index"};
  op.types = keeps_dtype;
  op.run = [=](const Call& x) {
    const Tensor result = picked(x[0], x[1], axis, mode);
    return keeps ? result : at_least_vector(squeeze(result, {axis}));
  };
}

void batch_take(Op& op) {
  op.inputs = {"a", "indices"};
  op.types = keeps_dtype;
  op.run = [](const Call& x) {
    return reshape(picked(flatten(x[0], 0, -2), x[1], 1, "clip"), x[1].shape());
  };
}

void one_hot_row(Op& op) {
  const std::int64_t depth = op.integer("depth");
  const double on = op.real("on_value", 1);
  const double off = op.real("off_value", 0);
  const DType dtype = op.dtype("dtype", DType::float32);
  op.check(depth >= 0, "depth", "at least 0");
  op.inputs = {"indices"};
  gives_dtype(op, dtype);
  // Unlike ours, it has a row of `off` for an index that is out of range.
  op.run = [=](const Call& x) {
    return where(expand_dims(positions(x[0]), -1) == arange(depth),
                 astype(asarray(on), x.actual(dtype)), astype(asarray(off), x.actual(dtype)));
  };
}

void gather_nd(Op& op) {
  op.inputs = {"data", "indices"};
  op.types = keeps_dtype;
  op.run = [](const Call& x) { return at_least_vector(subscript(x[0], coordinates_in(x[1]))); };
}

void scatter_nd(Op& op) {
  op.inputs = {"data", "indices"};
  op.types = keeps_dtype;
  op.run = [shape = op.tuple("shape")](const Call& x) {
    Tensor result = zeros(shape, x[0].dtype());
    return assign(result, coordinates_in(x[1]), x[0]);
  };
}

void index_copy(Op& op) {
  op.inputs = {"old_tensor", "index_vector", "new_tensor"};
  op.types = [](TypeInference& types) { types.same({operand(0), operand(2), output()}); };
  op.run = [](const Call& x) {
    Tensor result = x[0];
    return assign(result, positions(x[1]), x[2]);
  };
}

void boolean_mask(Op& op) {
  const int axis = read_axis(op, "axis", 0);
  op.inputs = {"data", "index"};
  op.types = keeps_dtype;
  op.run = [=](const Call& x) { return on_axis("boolean_mask", x[0], axis, x[1] != 0); };
}

void advanced_indexing(Op& op) {
  op.inputs = {"data", "indices"};
  op.types = keeps_dtype;
  op.run = [](const Call& x) { return x[0][x[1]]; };
}

void advanced_indexing_multiple(Op& op) {
  op.inputs = {"data", "indices"};
  op.types = keeps_dtype;
  op.run = [](const Call& x) { return subscript(x[0], coordinates_in(x[1])); };
}

void nonzero_row(Op& op) {
  op.inputs = {"x"};
  gives_dtype(op, DType::int64);
  op.run = [](const Call& x) { return stack(nonzero(at_least_vector(x[0])), 1); };
}

void ravel_multi_index(Op& op) {
  op.run = [shape = op.tuple("shape")](const Call& x) {
    const Tensors coordinates = unstack(positions(x[0]));
    if (shape.empty() || coordinates.size() != shape.size()) {
      fail("ravel_multi_index: {} are no coordinates in {}", x[0].shape(), shape);
    }
    Tensor flat = coordinates[0];
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
      flat = flat * shape[axis] + coordinates[axis];
    }
    return in_dtype(flat, x[0].dtype());
  };
}

void unravel_index(Op& op) {
  op.run = [shape = op.tuple("shape")](const Call& x) {
    Tensors coordinates(shape.size());
    Tensor rest = positions(x[0]);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      // The first size may be left open.
      coordinates[axis] = axis == 0 ? rest : rest % shape[axis];
      rest = floor_divide(rest, shape[axis]);
    }
    return in_dtype(stack(coordinates), x[0].dtype());
  };
}

/// The axis along which a node orders its operand, which it flattens first if there is none.
class Order {
 public:
  // 2.0 writes the second name for the direction of a sort.
  Order(Op& op, bool ascends)
      : axis_(optional_axis(op, "axis", -1)),
        ascends_(op.flag("is_ascend", op.flag("is_ascend_s", ascends))) {}

  Tensor source(const Tensor& x) const { return axis_ ? x : reshape(x, {-1}); }
  int axis() const { return axis_.value_or(0); }
  SortOptions sorting() const { return {.axis = axis(), .descending = !ascends_}; }

  /// All of them if `k` is not positive.
  TopK first(const Tensor& x, std::int64_t k) const {
    const Tensor data = source(x);
    return topk(data, k > 0 ? Size(k) : data.size(axis()), {.axis = axis(), .largest = !ascends_});
  }

 private:
  std::optional<int> axis_;
  bool ascends_;
};

void sort_row(Op& op) {
  op.numbered_outputs(1);
  op.run = [order = Order(op, true)](const Call& x) {
    return sort(order.source(x[0]), order.sorting());
  };
}

void argsort_row(Op& op) {
  const DType dtype = op.dtype("dtype", DType::float32);
  gives_dtype(op, dtype);
  op.run = [=, order = Order(op, true)](const Call& x) {
    return in_dtype(argsort(order.source(x[0]), order.sorting()), x.actual(dtype));
  };
}

void topk_row(Op& op) {
  const std::int64_t k = op.integer("k", 1);
  const std::string_view result = op.choice("ret_typ", {"indices", "value", "both", "mask"});
  const DType dtype = op.dtype("dtype", DType::float32);
  if (result == "value" || result == "both") {
    op.numbered_outputs(result == "both" ? 2 : 1);
  }
  op.types = [=](TypeInference& types) {
    if (result != "indices") {
      keeps_dtype(types);
    }
    types.require(output(result == "indices" ? 0 : 1), types.actual(dtype));
  };
  op.run = [=, order = Order(op, false)](const Call& x) -> Outputs {
    const auto [values, indices] = order.first(x[0], k);
    if (result == "value") {
      return values;
    }
    if (result == "mask") {
      const Tensor none = zeros_like(order.source(x[0]));
      return reshape(scatter_add(none, indices, 1, order.axis()), x[0].shape());
    }
    const Tensor converted = in_dtype(indices, x.actual(dtype));
    return result == "both" ? Outputs{values, converted} : Outputs(converted);
  };
}

}  // namespace

Rows indexing_rows() {
  return {
      {"take _npi_take", take_row},
      {"pick choose_element_0index _npx_pick", pick},
      {"batch_take", batch_take},
      {"one_hot _npx_one_hot", one_hot_row},
      {"gather_nd _npi_gather_nd _npx_gather_nd", gather_nd},
      {"scatter_nd", scatter_nd},
      {"_contrib_index_copy", index_copy},
      {"_contrib_boolean_mask _npi_boolean_mask", boolean_mask},
      {"_npi_advanced_indexing", advanced_indexing},
      {"_npi_advanced_indexing_multiple", advanced_indexing_multiple},
      {"_npx_nonzero _npi_nonzero", nonzero_row},
      {"_ravel_multi_index ravel_multi_index", ravel_multi_index},
      {"_unravel_index unravel_index _npi_unravel_index", unravel_index},
      {"sort _npi_sort", sort_row},
      {"argsort _npi_argsort", argsort_row},
      {"topk _npx_topk", topk_row},
  };
}

}  // namespace glueball::mxnet
