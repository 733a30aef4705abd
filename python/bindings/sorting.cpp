#include "glueball/ops/sorting.h"

#include "bindings/define.h"
#include "glueball/ops/unique.h"

namespace glueball::python {
namespace {

// Every sort is stable, which serves those who do not ask for it too.
template <Tensor function(const Tensor&, SortOptions)>
Tensor ordered(const Tensor& x, int axis, bool descending, bool /*stable*/) {
  return function(x, {.axis = axis, .descending = descending});
}

Tensor places(const Tensor& sorted, const Operand& values, std::string_view side,
              const std::optional<Tensor>& sorter) {
  return searchsorted(
      sorted, values,
      {.side = static_cast<Side>(choice("searchsorted: side", side, {"left", "right"})),
       .sorter = sorter.value_or(Tensor())});
}

// `function(x)`, which needs the values of `x`.
template <class Result>
Result on_values(Result (*function)(const Tensor&), const Tensor& x) {
  const ReleaseGil released(is_pending(x) || Work(x).is_large());
  return function(x);
}

nb::object top(const Tensor& x, Size k, int axis, bool largest) {
  const TopK result = releasing_gil(topk)(x, k, {.axis = axis, .largest = largest});
  return result_class("TopK")(result.values, result.indices);
}

nb::object with_counts(const Tensor& x) {
  const UniqueCounts result = on_values(unique_counts, x);
  return result_class("UniqueCounts")(result.values, result.counts);
}

nb::object with_inverse(const Tensor& x) {
  const UniqueInverse result = on_values(unique_inverse, x);
  return result_class("UniqueInverse")(result.values, result.inverse_indices);
}

nb::object with_all(const Tensor& x) {
  const UniqueAll result = on_values(unique_all, x);
  return result_class("UniqueAll")(result.values, result.indices, result.inverse_indices,
                                   result.counts);
}

void bind_unique(nb::module_& module) {
  module.def(
      "unique_values", [](const Tensor& x) { return on_values(unique_values, x); }, "x"_a,
      "The distinct values, ascending. Each NaN is distinct.");
  module.def("unique_counts", with_counts,
             nb::sig("def unique_counts(x: TensorLike, /) -> glueball._results.UniqueCounts"),
             "The distinct values, and how often each occurs.");
  module.def("unique_inverse", with_inverse,
             nb::sig("def unique_inverse(x: TensorLike, /) -> glueball._results.UniqueInverse"),
             "The distinct values, and the indices that rebuild `x` from them.");
  module.def("unique_all", with_all,
             nb::sig("def unique_all(x: TensorLike, /) -> glueball._results.UniqueAll"),
             "The distinct values, with their first positions, inverse indices and counts.");
}

}  // namespace

void bind_sorting(nb::module_& module) {
  const auto in_order = [&](const char* name, auto* function, const char* doc) {
    define(module, name, doc, function, "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false,
           "stable"_a = true);
  };
  in_order("sort", &ordered<sort>, "`x` in order along `axis`, with NaN above infinity.");
  in_order("argsort", &ordered<argsort>, "The positions that put `x` in order along `axis`.");
  module.def("topk", top, "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true,
             nb::sig("def topk(x: TensorLike, k: typing.SupportsIndex, axis: int = -1, *, "
                     "largest: bool = True) -> glueball._results.TopK"),
             "The `k` largest or smallest elements along `axis`, and their positions.");
  define(module, "searchsorted", "Where each of `x2` would go in the ascending vector `x1`.",
         places, "x1"_a, "x2"_a, nb::kw_only(), "side"_a = "left", "sorter"_a = nb::none());
  module.def(
      "nonzero", [](const Tensor& x) { return TensorTuple(nb::cast(on_values(nonzero, x))); },
      "x"_a, "For each axis, the positions of the nonzero elements, in row-major order.");
  bind_unique(module);
}

}  // namespace glueball::python
