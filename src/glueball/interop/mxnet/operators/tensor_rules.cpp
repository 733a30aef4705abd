#include "glueball/interop/mxnet/operators/tensor_rules.h"

#include "glueball/ops/creation.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {

bool is_numpy(const Op& op) { return op.name.starts_with("_np"); }

int read_axis(Op& op, Op::Key key, int fallback) {
  return optional_axis(op, key).value_or(fallback);
}

std::optional<int> optional_axis(Op& op, Op::Key key, std::optional<int> fallback) {
  const auto axis = fallback ? op.optional_integer(key, *fallback) : op.optional_integer(key);
  op.check(!axis || (*axis >= -max_rank && *axis <= max_rank), key, "an axis");
  return axis;
}

void keeps_shape(ShapeInference& shapes) {
  if (const std::optional<Dims> shape = shapes.get(operand(0))) {
    shapes.require(output(), *shape);
  }
  if (const std::optional<Dims> shape = shapes.get(output())) {
    shapes.require(operand(0), *shape);
  }
}

void keeps_dtype(TypeInference& types) { types.same({operand(0), output()}); }

void promotes(TypeInference& types, symbol::Port a, symbol::Port b) {
  const std::optional<DType> first = types.get(a);
  const std::optional<DType> second = types.get(b);
  if (first && second) {
    types.require(output(), promote_types(*first, *second));
    return;
  }
  for (const std::optional<DType> known : {first, second, types.get(output())}) {
    if (known && is_floating(*known)) {
      types.suggest(a, *known);
      types.suggest(b, *known);
    }
  }
}

void flows_back(TypeInference& types, DType dtype, DType from_integers) {
  dtype == from_integers ? types.suggest(operand(0), dtype) : types.require(operand(0), dtype);
}

void gives_dtype(Op& op, DType dtype) {
  op.types = [=](TypeInference& types) { types.require(output(), types.actual(dtype)); };
}

Tensor at_least_vector(const Tensor& x) { return x.rank() == 0 ? expand_dims(x, 0) : x; }

}  // namespace glueball::mxnet
