#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "bindings/define.h"
#include "glueball/ops/contraction.h"
#include "glueball/ops/matmul.h"

namespace glueball::python {
namespace {

Tensor contracted(const Tensor& a, const Tensor& b,
                  const std::variant<int, std::pair<Dims, Dims>>& axes) {
  const auto* lists = std::get_if<1>(&axes);
  return lists != nullptr ? tensordot(a, b, lists->first, lists->second)
                          : tensordot(a, b, std::get<int>(axes));
}

Tensor summed(std::string_view equation, const nb::args& operands) {
  return releasing_gil(einsum)(equation, to_tensors("einsum", operands));
}

Tensor diagonal_of(const Tensor& x, Size offset, int axis1, int axis2) {
  return diagonal(x, {.offset = offset, .axis1 = axis1, .axis2 = axis2});
}

}  // namespace

void bind_products(nb::module_& module) {
  define(module, "matmul", "`x1 @ x2`: the matrix product over the last two axes.", matmul, "x1"_a,
         "x2"_a);
  define(module, "vecdot", "The dot products of the vectors along `axis`.", vecdot, "x1"_a, "x2"_a,
         nb::kw_only(), "axis"_a = -1);
  define(module, "tensordot",
         "Sums over the last `axes` axes of `x1` and the first of `x2`, or over a pair of lists.",
         contracted, "x1"_a, "x2"_a, "axes"_a = 2);
  module.def("einsum", summed, "equation"_a, "operands"_a,
             "A sum of products in Einstein's notation, such as \"bij,bjk->bik\".");
  define(module, "diagonal", "`x` without two axes, and with their diagonal as its last.",
         diagonal_of, "x"_a, nb::kw_only(), "offset"_a = 0, "axis1"_a = -2, "axis2"_a = -1);
}

}  // namespace glueball::python
