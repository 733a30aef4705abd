
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/rearranging.h"

namespace glueball::onnx {
namespace {

void constant_of_shape_row(Op& op) {
  const Tensor given = op.tensor("value");
  op.check(!given.defined() || given.size() == 1, "value", "one element");
  const Tensor value = given.defined() ? given : asarray(0.F);
  op.run = [=](const Call& x) {
    return full(x.sizes(0), as_scalar(value), x.actual(value.dtype()));
  };
}

void range_row(Op& op) {
  op.takes(3);
  op.fixed({0, 1, 2});
  // Floats are always counted in float64.
  op.ignore({"stash_type"});
  op.run = [](const Call& x) {
    if (is_floating(x[0].dtype())) {
      return arange(as_scalar(x[0]), as_scalar(x[1]), as_scalar(x[2]), x[0].dtype());
    }
    return arange(x.single_size(0), x.single_size(1), x.single_size(2), x[0].dtype());
  };
}

void eye_like_row(Op& op) {
  const std::optional<DType> dtype = op.optional_dtype("dtype");
  const std::int64_t k = op.integer("k", 0);
  op.run = [=](const Call& x) {
    expect_rank("input", x[0], 2);
    return eye(x[0].size(0),
               {.columns = x[0].size(1), .k = k, .dtype = dtype ? x.actual(*dtype) : x[0].dtype()});
  };
}

/// Unlike our `one_hot`, it counts a negative index from the end, and allows one out of range.
void one_hot_row(Op& op) {
  op.takes(3);
  op.fixed({0, 1, 2});
  op.run = [axis = op.axis("axis", -1), wraps = op.opset >= 11](const Call& x) {
    expect_rank("values", x[2], 1);
    expect_length("values", x[2].size(0), 2);
    const Size depth = as_size(in_dtype(x[1], DType::int64));
    const Tensor given = in_dtype(x[0], DType::int64);
    const Tensor indices = wraps ? where(given < 0, given + depth, given) : given;
    const Tensor is_hot = expand_dims(indices, -1) == arange(depth);
    return moveaxis(where(is_hot, x[2][1], x[2][0]), {-1}, {axis});
  };
}

void trilu_row(Op& op) {
  op.takes(1, 2);
  op.run = [upper = op.flag("upper", true)](const Call& x) {
    const Size k = x.has(1) ? x.single_size(1) : Size(0);
    return upper ? triu(x[0], k) : tril(x[0], k);
  };
}

}  // namespace

Rows creation_rows() {
  return {
      {"ConstantOfShape", 9, constant_of_shape_row},
      {"EyeLike", 9, eye_like_row},
      {"OneHot", 9, one_hot_row},
      {"Range", 11, range_row},
      {"Trilu", 14, trilu_row},
  };
}

}  // namespace glueball::onnx
