// Tensors made from attributes, or from the shapes of others.

#include "glueball/ops/creation.h"

#include <cmath>

#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

/// Defines an operator with no inputs, whose function makes a tensor of the dtype that it is given.
void makes(Op& op, std::function<Tensor(DType)> function) {
  const DType dtype = op.dtype("dtype", DType::float32);
  op.inputs = {};
  gives_dtype(op, dtype);
  op.run = [=, function = std::move(function)](const Call& x) { return function(x.actual(dtype)); };
}

/// `value` as MXNet converts it, by truncation, broadcast to `shape`.
Tensor filled(const Shape& shape, double value, DType dtype) {
  return is_floating(dtype) ? full(shape, value, dtype)
                            : broadcast_to(astype(asarray(value), dtype), shape);
}

/// The number `key`. 2.0 writes three attributes instead, and says in a fourth which one counts.
double read_number(Op& op, Op::Key key, const std::array<Op::Key, 3>& by_type) {
  if (!op.has("value_type")) {
    return op.real(key);
  }
  const std::int64_t type = op.integer("value_type");
  op.check(type >= 0 && type < std::ssize(by_type), "value_type", "0, 1 or 2");
  op.ignore({by_type[0], by_type[1], by_type[2]});
  return op.real(by_type[type]);
}

void constant(Op& op, double value) {
  Dims shape = op.tuple("shape", {});
  // MXNet takes an open size, which is the batch of an initial state, from the consumer.
  std::replace(shape.begin(), shape.end(), op.context.numpy_shape || is_numpy(op) ? -1 : 0, 1);
  op.settings = to_string(shape);
  makes(op, [=](DType dtype) { return filled(shape, value, dtype); });
}

void full_row(Op& op) {
  constant(op, read_number(op, "value", {"int_value", "uint_value", "double_value"}));
}

void constant_like(Op& op, double value) {
  const std::optional<DType> dtype = op.optional_dtype("dtype");
  op.shapes = keeps_shape;
  if (dtype) {
    gives_dtype(op, *dtype);
  }
  op.run = [=](const Call& x) {
    return filled(x[0].shape(), value, dtype ? x.actual(*dtype) : x[0].dtype());
  };
}

/// The numbers `start + step * i`, each of which stands `repeats` times in a row.
struct Progression {
  explicit Progression(Op& op)
      : start(op.real("start", 0)), step(op.real("step", 1)), repeats(op.integer("repeat", 1)) {
    op.check(repeats >= 1 && repeats <= max_elements, "repeat", "at least 1");
  }

  Tensor first(Size count, DType dtype) const {
    const Tensor steps = astype(floor_divide(arange(count), repeats), DType::float64);
    if (is_floating(dtype)) {
      return astype(steps * step + start, dtype);
    }
    return astype(steps * std::trunc(step) + std::trunc(start), dtype);
  }

  double start;
  double step;
  std::int64_t repeats;
};

void arange_row(Op& op) {
  Progression numbers(op);
  const std::optional<double> stop = op.optional_real("stop");
  if (op.flag("infer_range", false) && !stop) {
    op.refuse("infer_range");
  }
  const double end = stop ? *stop : std::exchange(numbers.start, 0);
  op.check(numbers.step != 0, "step", "other than 0");
  const double count = std::max(std::ceil((end - numbers.start) / numbers.step), 0.0) *
                       static_cast<double>(numbers.repeats);
  op.check(count <= max_elements, "stop", "within reach of the start");
  makes(op, [=](DType dtype) { return numbers.first(static_cast<std::int64_t>(count), dtype); });
}

void arange_like(Op& op) {
  const Progression numbers(op);
  const std::optional<int> axis = optional_axis(op, "axis");
  op.run = [=](const Call& x) {
    return axis ? numbers.first(x[0].size(*axis), x[0].dtype())
                : reshape(numbers.first(x[0].size(), x[0].dtype()), x[0].shape());
  };
}

void linspace_row(Op& op) {
  const double start = read_number(op, "start", {"start_int", "start_uint", "start_double"});
  const double stop = read_number(op, "stop", {"stop_int", "stop_uint", "stop_double"});
  const std::int64_t count = op.integer("num");
  const bool endpoint = op.flag("endpoint", true);
  makes(op, [=](DType dtype) {
    return astype(linspace(start, stop, count, {.dtype = DType::float64, .endpoint = endpoint}),
                  dtype);
  });
}

void eye_row(Op& op) {
  const std::int64_t rows = op.integer("N");
  const std::int64_t stated = op.integer("M", rows);
  const std::int64_t columns = stated == 0 && !is_numpy(op) ? rows : stated;
  const std::int64_t k = op.integer("k", 0);
  makes(op, [=](DType dtype) { return eye(rows, {.columns = columns, .k = k, .dtype = dtype}); });
}

void identity(Op& op) {
  const Dims shape = op.tuple("shape");
  op.check(shape.size() == 2, "shape", "two sizes");
  makes(op, [=](DType dtype) { return eye(shape[0], {.columns = shape[1], .dtype = dtype}); });
}

/// Defines an operator that gives int64 numbers about a shape.
void describes(Op& op, std::function<Tensor(const Tensor&)> function) {
  gives_dtype(op, DType::int64);
  op.run = [function = std::move(function)](const Call& x) { return function(x[0]); };
}

Tensor shape_array(const Tensor& x) {
  Tensors sizes = {zeros({0}, DType::int64)};
  for (const Size size : x.shape()) {
    sizes.push_back(full({1}, size, DType::int64));
  }
  return concat(sizes);
}

void index_array(Op& op) {
  const std::optional<Dims> axes = op.optional_tuple("axes");
  describes(op, [=](const Tensor& x) {
    Tensors positions;
    for (const Size size : x.shape()) {
      positions.push_back(arange(size));
    }
    const Tensor all = stack(meshgrid(positions, GridIndexing::ij), -1);
    return axes ? all[{ellipsis, asarray(*axes)}] : all;
  });
}

}  // namespace

Rows creation_rows() {
  return {
      {"_zeros _npi_zeros", [](Op& op) { constant(op, 0); }},
      {"_ones _npi_ones", [](Op& op) { constant(op, 1); }},
      {"_full _npi_full", full_row},
      {"zeros_like _np_zeros_like", [](Op& op) { constant_like(op, 0); }},
      {"ones_like _np_ones_like", [](Op& op) { constant_like(op, 1); }},
      {"_npi_full_like", [](Op& op) { constant_like(op, op.real("fill_value")); }},
      {"_arange _npi_arange", arange_row},
      {"_contrib_arange_like _npx_arange_like", arange_like},
      {"_linspace _npi_linspace", linspace_row},
      {"_eye _npi_eye", eye_row},
      {"_npi_identity", identity},
      {"shape_array _npx_shape_array", [](Op& op) { describes(op, shape_array); }},
      {"size_array",
       [](Op& op) {
         describes(op, [](const Tensor& x) { return full({1}, x.size(), DType::int64); });
       }},
      {"_contrib_index_array", index_array},
  };
}

}  // namespace glueball::mxnet
