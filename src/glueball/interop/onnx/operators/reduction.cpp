
#include "glueball/ops/reduction.h"

#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/math.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"

namespace glueball::onnx {
namespace {

using Reduce = Tensor (*)(const Tensor&, const Axes&, ReduceOptions);

/// The axes became an operand in the opset `since`. The result has the dtype of the data.
void define_reduction(Op& op, Reduce reduce, int since) {
  op.takes(1, op.opset < since ? 1 : 2);
  const SizeList list = op.size_list("axes", 1, since);
  const bool empty_is_none = op.flag("noop_with_empty_axes", false);
  const ReduceOptions options = {.keepdims = op.flag("keepdims", true)};
  op.run = [=](const Call& x) {
    const Dims axes = list.integers(x);
    const Axes chosen = axes.empty() && !empty_is_none ? Axes(all_axes) : Axes(axes);
    return in_dtype(reduce(x[0], chosen, options), x[0].dtype());
  };
}

template <Reduce reduce>
void reduction(Op& op) {
  define_reduction(op, reduce, 18);
}

/// `x` in a float dtype with room for sums: integers become float64.
Tensor roomy(const Tensor& x) {
  return is_floating(x.dtype()) ? widen(x) : astype(x, DType::float64);
}

Tensor average(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return mean(is_floating(x.dtype()) ? x : roomy(x), axes, options);
}

Tensor l1_norm(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return sum(abs(x), axes, options);
}

Tensor sum_of_squares(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return sum(square(is_half(x.dtype()) ? widen(x) : x), axes, options);
}

Tensor l2_norm(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return root_of(sum_of_squares(roomy(x), axes, options), 2);
}

Tensor log_of_sum(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return log(sum(roomy(x), axes, options));
}

Tensor log_of_sum_of_exp(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return logsumexp(roomy(x), axes, options);
}

/// `x` with one element of `identity` on each empty one of `axes`, as ours have no extreme of none.
Tensor never_empty(const Tensor& x, const Axes& axes, double identity) {
  std::vector<PadWidth> widths(x.rank());
  bool is_empty = false;
  for (const std::int64_t axis : normalize_axes("axes", axes.list(x.rank()), x.rank())) {
    // A trace need not check this: at another size, an empty axis raises and padding is harmless.
    if (x.size(static_cast<int>(axis)).untraced() == 0) {
      widths[axis].after = 1;
      is_empty = true;
    }
  }
  return is_empty ? pad(x, widths, astype(asarray(identity), x.dtype())) : x;
}

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor largest(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return x.dtype() == DType::boolean ? any(x, axes, options)
                                     : max(never_empty(x, axes, -infinity), axes, options);
}

Tensor smallest(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return x.dtype() == DType::boolean ? all(x, axes, options)
                                     : min(never_empty(x, axes, infinity), axes, options);
}

void define_search(Op& op, Reduce search) {
  const int axis = op.axis("axis", 0);
  const ReduceOptions options = {.keepdims = op.flag("keepdims", true)};
  op.run = [=, last = op.flag("select_last_index", false)](const Call& x) {
    return last ? (x[0].size(axis) - 1) - search(flip(x[0], {axis}), axis, options)
                : search(x[0], axis, options);
  };
}

void define_running(Op& op, Tensor (*run)(const Tensor&, std::optional<int>, CumulativeOptions)) {
  op.takes(2);
  const bool exclusive = op.flag("exclusive", false);
  op.run = [=, reverse = op.flag("reverse", false)](const Call& x) {
    const int axis = normalize_axis("axis", x.single_size(1), x[0].rank());
    Tensor result = run(reverse ? flip(x[0], {axis}) : x[0], axis,
                        {.dtype = x[0].dtype(), .include_initial = exclusive});
    if (exclusive) {
      result = on_axis(result, axis, Slice(0, -1));
    }
    return reverse ? flip(result, {axis}) : result;
  };
}

void log_cum_sum_exp_row(Op& op) {
  op.run = [axis = op.axis("axis", 0)](const Call& x) {
    const Tensor wide = widen(x[0]);
    const int along = normalize_axis("axis", axis, wide.rank());
    Shape slice = wide.shape();
    slice.erase(slice.begin() + along);
    const auto step = [](const Tensors& state, const Tensors& items) {
      const Tensor total = logaddexp(state[0], items[0]);
      return Scanned{.state = {total}, .outputs = {total}};
    };
    const Scanned all = scan(step, {full(slice, -infinity, wide.dtype())}, {wide}, {.axis = along});
    return narrow(all.outputs[0], x[0].dtype());
  };
}

}  // namespace

Rows reduction_rows() {
  return {
      {"ArgMax", 1, [](Op& op) { define_search(op, argmax); }},
      {"ArgMin", 1, [](Op& op) { define_search(op, argmin); }},
      {"CumProd", 26, [](Op& op) { define_running(op, cumulative_prod); }},
      {"CumSum", 11, [](Op& op) { define_running(op, cumulative_sum); }},
      {"LogCumSumExp", 29, log_cum_sum_exp_row},
      {"ReduceL1", 1, reduction<l1_norm>},
      {"ReduceL2", 1, reduction<l2_norm>},
      {"ReduceLogSum", 1, reduction<log_of_sum>},
      {"ReduceLogSumExp", 1, reduction<log_of_sum_of_exp>},
      {"ReduceMax", 1, reduction<largest>},
      {"ReduceMean", 1, reduction<average>},
      {"ReduceMin", 1, reduction<smallest>},
      {"ReduceProd", 1, reduction<prod>},
      {"ReduceSum", 1, [](Op& op) { define_reduction(op, sum, 13); }},
      {"ReduceSumSquare", 1, reduction<sum_of_squares>},
  };
}

}  // namespace glueball::onnx
