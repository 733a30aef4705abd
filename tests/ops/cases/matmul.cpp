#include "glueball/ops/matmul.h"

#include "glueball/ops/shape.h"
#include "ops/cases.h"

namespace glueball::testing {
namespace {

Reference multiply_matrices(const Reference& a, const Reference& b) {
  Dims dims = broadcast_dims("reference", {a.dims.begin(), a.dims.end() - 2},
                             {b.dims.begin(), b.dims.end() - 2});
  dims.push_back(a.dims[a.dims.size() - 2]);
  dims.push_back(b.dims.back());
  return Reference::generate(dims, [&](const Dims& index) {
    Dims left = index;
    Dims right = index;
    double sum = 0;
    for (std::int64_t k = 0; k < a.dims.back(); ++k) {
      left.back() = k;
      right[right.size() - 2] = k;
      sum += a.at(left) * b.at(right);
    }
    return sum;
  });
}

/// A row whose result has the shape `dims`, stated by hand.
Case product_case(std::string name, Input a, Input b, const Dims& dims,
                  std::optional<DType> dtype = {}) {
  return {std::move(name),
          {std::move(a), std::move(b)},
          [](const Tensors& x) { return matmul(x[0], x[1]); },
          [dims](References x) {
            if (x[0].dims.size() == 1) {
              x[0].dims = {1, x[0].dims[0]};
            }
            if (x[1].dims.size() == 1) {
              x[1].dims.push_back(1);
            }
            return Reference{dims, multiply_matrices(x[0], x[1]).values};
          },
          dtype};
}

Reference multiply_by_transpose(const References& x) {
  const Reference transposed = Reference::generate(
      {x[1].dims[1], x[1].dims[0]}, [&](const Dims& i) { return x[1].at({i[1], i[0]}); });
  return multiply_matrices(x[0], transposed);
}

const Rows rows = {
    product_case("matmul", {{7, 5}}, {{5, 19}}, {7, 19}),
    product_case("matmul_long", {{2, 400}}, {{400, 3}}, {2, 3}),
    product_case("matmul_vectors", {{5}}, {{5}}, {}),
    product_case("matmul_row_by_matrix", {{5}}, {{5, 3}}, {3}),
    product_case("matmul_row_by_stack", {{5}}, {{2, 5, 3}}, {2, 3}),
    product_case("matmul_matrix_by_column", {{4, 5}}, {{5}}, {4}),
    product_case("matmul_stack_by_column", {{2, 4, 5}}, {{5}}, {2, 4}),
    product_case("matmul_stack_by_matrix", {{2, 3, 4, 5}}, {{5, 6}}, {2, 3, 4, 6}),
    product_case("matmul_matrix_by_stack", {{4, 5}}, {{2, 5, 6}}, {2, 4, 6}),
    product_case("matmul_broadcast_stacks", {{2, 1, 4, 5}}, {{3, 5, 6}}, {2, 3, 4, 6}),
    product_case("matmul_outer", {{4, 1}}, {{1, 6}}, {4, 6}),
    product_case("matmul_no_rows", {{0, 5}}, {{5, 3}}, {0, 3}),
    product_case("matmul_no_depth", {{2, 4, 0}}, {{2, 0, 3}}, {2, 4, 3}),
    product_case("matmul_empty_stack", {{1, 4, 5}}, {{0, 5, 3}}, {0, 4, 3}),
    product_case("matmul_integer_by_float", {{4, 5}, -3, 4, DType::int32}, {{5, 3}}, {4, 3}),
    product_case("matmul_integers", {{2, 4, 5}, -9, 9, DType::int8},
                 {{2, 5, 3}, -99, 99, DType::int32}, {2, 4, 3}, DType::int32),
    {"matmul_by_transposed_weight",
     {{{2, 4, 5}}, {{3, 5}}},
     [](const Tensors& x) { return matmul(x[0], transpose(x[1])); },
     multiply_by_transpose},
};

}  // namespace
}  // namespace glueball::testing
