#include "glueball/ops/reduction.h"

#include <numeric>

#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"

namespace glueball::onnx::exporting {
namespace {

Wire reduced(Builder& b, const Step& s, const char* op, DType dtype) {
  const Wire x = b.cast(s[0], dtype);
  const Dims axes = s.axes(s[0].rank());
  return axes.empty() ? x : b.add(op, {x, b.integers(axes)}, {{"keepdims", s.flag("keepdims")}});
}

Writer accumulation(const char* op) {
  return [=](Builder& b, const Step& s) {
    return Wires{reduced(b, s, op, wrapping_dtype(compute_dtype(s.dtype())))};
  };
}

// Over no elements a runtime gives the end of the integers' range, which is not a bool's.
Writer extreme(const char* op) {
  return [=](Builder& b, const Step& s) -> Wires {
    const Wire result = reduced(b, s, op, working_dtype(s.dtype()));
    return {s.dtype() == DType::boolean ? b.add("Greater", {result, b.number(0, result.dtype)})
                                        : result};
  };
}

Tensor corrected_mean(const Tensors& x, const Attributes& a) {
  const Dims axes = a.axes(x[0].rank());
  Size count = 1;
  for (const std::int64_t axis : axes) {
    count = count * x[0].size(static_cast<int>(axis));
  }
  const Tensor total = sum(widen(x[0]), axes, {.keepdims = a.flag("keepdims")});
  return total / maximum(full({}, count, total.dtype()) - a.real("correction"), 0);
}

Wires mean_row(Builder& b, const Step& s) {
  return (s.real("correction") == 0 ? accumulation("ReduceMean") : decomposed(corrected_mean))(b,
                                                                                               s);
}

/// `argmax` or `argmin` over any number of axes, which become one.
Tensor locate_in_one_axis(const Tensors& x, const Attributes& a) {
  Dims axes = a.axes(x[0].rank());
  std::ranges::sort(axes);
  const int kept = x[0].rank() - static_cast<int>(axes.size());
  Dims last(axes.size());
  std::iota(last.begin(), last.end(), kept);
  const Tensor rows = flatten(expand_dims(moveaxis(x[0], axes, last), -1), kept, -1);
  Tensor result = a.op().name == "argmax" ? argmax(rows, -1) : argmin(rows, -1);
  for (const std::int64_t axis : a.flag("keepdims") ? axes : Dims()) {
    result = expand_dims(result, static_cast<int>(axis));
  }
  return result;
}

Writer location(const char* op) {
  return [=](Builder& b, const Step& s) -> Wires {
    const Dims axes = s.axes(s[0].rank());
    if (axes.size() != 1) {
      return decomposed(locate_in_one_axis)(b, s);
    }
    return {b.add(op, {b.cast(s[0], working_dtype(s[0].dtype))},
                  {{"axis", axes[0]}, {"keepdims", s.flag("keepdims")}})};
  };
}

Wires cumulative_sum_row(Builder& b, const Step& s) {
  const Wire x = b.cast(s[0], wrapping_dtype(compute_dtype(s.dtype())));
  return {b.add("CumSum", {x, b.number(s.axis(s[0].rank()))})};
}

Tensor running_product(const Tensors& x, const Attributes& a) {
  const int axis = a.axis(x[0].rank());
  const Tensor factors = astype(x[0], is_floating(x[0].dtype()) ? DType::float64 : DType::int64);
  Shape shape = factors.shape();
  shape.erase(shape.begin() + axis);
  const auto step = [](const Tensors& state, const Tensors& items) {
    const Tensor product = state[0] * items[0];
    return Scanned{{product}, {product}};
  };
  return scan(step, {ones(shape, factors.dtype())}, {factors}, {.axis = axis}).outputs[0];
}

Wires ordered(Builder& b, const Step& s, const Wire& count) {
  const Wire x = b.cast(s[0], working_dtype(s.dtype()));
  return b.add_all("TopK", {x, count},
                   {{"axis", s.axis(s[0].rank())}, {"largest", s.flag("descending")}},
                   {x.dtype, DType::int64});
}

Wires sort_row(Builder& b, const Step& s) {
  const int axis = s.axis(s[0].rank());
  return ordered(b, s, shape_of(b, s[0], axis, axis + 1));
}

Wires topk_row(Builder& b, const Step& s) { return ordered(b, s, list_of(b, s.sizes(b, "k"))); }

// It counts the elements before each value. NaN comes after every number.
Tensor count_before(const Tensors& x, const Attributes& a) {
  const Tensor values = expand_dims(astype(x[1], result_type(x[0], x[1])), -1);
  const bool right = a.flag("right");
  Tensor before = right ? x[0] <= values : x[0] < values;
  if (is_floating(values.dtype())) {
    const Tensor is_last = isnan(values);
    before = before | (right ? is_last : is_last & ~isnan(x[0]));
  }
  return sum(before, -1);
}

Tensor repeated_positions(const Tensors& x, const Attributes& a) {
  const Tensor counts = broadcast_to(astype(x[0], DType::int64), {a.size("size")});
  const Tensor ends = cumulative_sum(counts);
  return searchsorted(ends, arange(sum(counts)), {.side = Side::right});
}

}  // namespace

Rows reduction_rows() {
  return {
      {"argmax", location("ArgMax")},
      {"argmin", location("ArgMin")},
      {"cumulative_prod", decomposed(running_product)},
      {"cumulative_sum", cumulative_sum_row},
      {"max", extreme("ReduceMax")},
      {"mean", mean_row},
      {"min", extreme("ReduceMin")},
      {"prod", accumulation("ReduceProd")},
      {"repeat", decomposed(repeated_positions)},
      {"searchsorted", decomposed(count_before)},
      {"sort", sort_row},
      {"sum", accumulation("ReduceSum")},
      {"topk", topk_row},
  };
}

}  // namespace glueball::onnx::exporting
