#include "glueball/ops/reduction.h"

#include "bindings/define.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/softmax.h"

namespace glueball::python {
namespace {

using Axis = const std::optional<Dims>&;
using Reduce = Tensor(const Tensor&, const Axes&, ReduceOptions);

Axes to_axes(Axis axis) { return axis ? Axes(*axis) : Axes(all_axes); }

template <Reduce function>
Tensor reduce(const Tensor& x, Axis axis, bool keepdims) {
  return function(x, to_axes(axis), {.keepdims = keepdims});
}

template <Reduce function>
Tensor reduce_as(const Tensor& x, Axis axis, std::optional<DType> dtype, bool keepdims) {
  return dtype ? astype(reduce<function>(astype(x, *dtype), axis, keepdims), *dtype)
               : reduce<function>(x, axis, keepdims);
}

template <Tensor function(const Tensor&, const Axes&, VarianceOptions)>
Tensor spread(const Tensor& x, Axis axis, double correction, bool keepdims) {
  return function(x, to_axes(axis), {.correction = correction, .keepdims = keepdims});
}

template <Tensor function(const Tensor&, std::optional<int>, CumulativeOptions)>
Tensor accumulate(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype,
                  bool include_initial) {
  return function(x, axis, {.dtype = dtype, .include_initial = include_initial});
}

Tensor differences(const Tensor& x, int axis, int n, const OptionalOperand& prepend,
                   const OptionalOperand& append) {
  return diff(x, {.axis = axis, .n = n, .prepend = prepend.tensor, .append = append.tensor});
}

void bind_totals(nb::module_& module) {
  const auto axis = "axis"_a = nb::none();
  const auto keepdims = "keepdims"_a = false;
  const auto plain = [&](const char* name, auto* function, const char* doc) {
    define_with_method(module, name, doc, function, axis, nb::kw_only(), keepdims);
  };
  plain("all", &reduce<all>, "Whether every element is nonzero.");
  plain("any", &reduce<any>, "Whether any element is nonzero.");
  plain("argmax", &reduce<argmax>, "The position of the first `max`, as int64.");
  plain("argmin", &reduce<argmin>, "The position of the first `min`, as int64.");
  plain("count_nonzero", &reduce<count_nonzero>, "How many elements are not zero, as int64.");
  plain("logsumexp", &reduce<logsumexp>, "`log(sum(exp(x)))`, without overflow.");
  plain("max", &reduce<max>,
        "The largest element, or NaN if there is one. Ties share the gradient.");
  plain("mean", &reduce<mean>, "The mean. Bools and integers give float32.");
  plain("min", &reduce<min>,
        "The smallest element, or NaN if there is one. Ties share the gradient.");

  const auto typed = [&](const char* name, auto* function, const char* doc) {
    define_with_method(module, name, doc, function, axis, nb::kw_only(), "dtype"_a = nb::none(),
                       keepdims);
  };
  typed("sum", &reduce_as<sum>, "The sum. By default, integers and bools widen to 64 bits.");
  typed("prod", &reduce_as<prod>, "The product. By default, integers and bools widen to 64 bits.");

  const auto corrected = [&](const char* name, auto* function, const char* doc) {
    define_with_method(module, name, doc, function, axis, nb::kw_only(), "correction"_a = 0.0,
                       keepdims);
  };
  corrected("var", &spread<var>, "The variance. A `correction` of 1 gives the unbiased one.");
  corrected("std", &spread<stddev>, "The square root of `var`.");
}

void bind_scans(nb::module_& module) {
  const auto running = [&](const char* name, auto* function, const char* doc) {
    define(module, name, doc, function, "x"_a, "axis"_a = nb::none(), nb::kw_only(),
           "dtype"_a = nb::none(), "include_initial"_a = false);
  };
  running("cumulative_sum", &accumulate<cumulative_sum>, "The sum up to each place on `axis`.");
  running("cumulative_prod", &accumulate<cumulative_prod>,
          "The product up to each place on `axis`.");
  define(module, "diff", "`x[i + 1] - x[i]` along `axis`, `n` times over.", differences, "x"_a,
         nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
         "append"_a = nb::none());
  define_with_method(module, "softmax",
                     "`exp(x) / sum(exp(x))` along `axis`. Minus infinity masks an element.",
                     softmax, "axis"_a = -1);
  define_with_method(module, "log_softmax",
                     "The logarithm of `softmax`, which stays accurate where that underflows.",
                     log_softmax, "axis"_a = -1);
}

}  // namespace

void bind_reduction(nb::module_& module) {
  bind_totals(module);
  bind_scans(module);
}

}  // namespace glueball::python
