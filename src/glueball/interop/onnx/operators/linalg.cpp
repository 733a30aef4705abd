#include <cmath>

#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/contraction.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/sorting.h"

namespace glueball::onnx {
namespace {

void matmul_row(Op& op) {
  op.takes(2);
  op.run = [](const Call& x) { return matmul(x[0], x[1]); };
}

/// `x * factor`. A whole factor leaves integers as they are, and another makes them float64.
Tensor scaled(const Tensor& x, double factor) {
  if (factor == 1) {
    return x;
  }
  if (is_floating(x.dtype())) {
    return widen(x) * factor;
  }
  const bool is_whole = factor == std::floor(factor) && std::abs(factor) <= largest_count;
  return is_whole ? x * astype(asarray(static_cast<std::int64_t>(factor)), x.dtype())
                  : astype(x, DType::float64) * factor;
}

void gemm_row(Op& op) {
  op.takes(2, 3);
  const double alpha = op.real("alpha", 1);
  const double beta = op.real("beta", 1);
  const bool transposes_a = op.flag("transA", false);
  const bool transposes_b = op.flag("transB", false);
  op.run = [=](const Call& x) {
    expect_least_rank("A", x[0], 1);
    expect_rank("B", x[1], 2);
    const Tensor a = transposes_a && x[0].rank() > 1 ? matrix_transpose(x[0]) : x[0];
    const Tensor b = transposes_b ? transpose(x[1]) : x[1];
    Tensor result = scaled(matmul(a, b), alpha);
    if (x.has(2) && beta != 0) {
      if (!stretches_to(x[2], result)) {
        fail("its input 'C' has the shape {}, but the product has {}", x[2].shape(),
             result.shape());
      }
      result = result + scaled(x[2], beta);
    }
    return in_dtype(result, x[0].dtype());
  };
}

void einsum_row(Op& op) {
  op.variadic();
  op.settings = op.text("equation");
  op.run = [equation = op.settings](const Call& x) { return einsum(equation, x.all()); };
}

void grouped_matmul_row(Op& op) {
  op.takes(3, 4);
  op.run = [transposes = op.flag("transB", false)](const Call& x) {
    expect_rank("input", x[0], 2);
    expect_rank("weights", x[1], 3);
    expect_rank("group_indices", x[2], 2);
    const Size groups = x[1].size(0);
    const Size selections = x[2].size(1);
    // `embedding` refuses the negative indices that `take` would count from the end.
    const Tensor chosen = reshape(embedding(x[2], expand_dims(arange(groups), -1)), {-1});
    const Size width = x[1].size(transposes ? 1 : 2);
    Tensor result = zeros({chosen.size(), width}, compute_dtype(x[0].dtype()));
    for (std::int64_t group = 0; group < groups; ++group) {
      const Tensor rows = nonzero(chosen == group)[0];
      const Tensor tokens = widen(take(x[0], floor_divide(rows, selections)));
      const Tensor product = matmul(tokens, transposes ? transpose(x[1][group]) : x[1][group]);
      assign(result, rows, x.has(3) ? product + x[3][group] : product);
    }
    return narrow(reshape(result, {x[2].size(0), selections, width}), x[0].dtype());
  };
}

/// Gaussian elimination, which takes as its pivot the largest element of the first column.
Tensor determinant(const Tensor& x) {
  expect_least_rank("X", x, 2);
  if (x.size(-1) != x.size(-2)) {
    fail("takes square matrices, not the shape {}", x.shape());
  }
  Tensor rest = widen(x);
  Shape batch = x.shape();
  batch.resize(batch.size() - 2);
  Tensor result = ones(batch, rest.dtype());
  const Slice others(1, {});
  for (std::int64_t size = x.size(-1); size > 0; --size) {
    const Tensor best = argmax(abs(rest[{ellipsis, 0}]), -1, {.keepdims = true});
    const Tensor rows = arange(size);
    const Tensor order = where(rows == 0, best, where(rows == best, 0, rows));
    rest = take_along_axis(rest, expand_dims(order, -1), -2);
    const Tensor pivot = rest[{ellipsis, Slice(0, 1), Slice(0, 1)}];
    result = result * where(expand_dims(best, -1) == 0, pivot, -pivot)[{ellipsis, 0, 0}];
    const Tensor factors = rest[{ellipsis, others, Slice(0, 1)}] / where(pivot == 0, 1, pivot);
    rest = rest[{ellipsis, others, others}] - factors * rest[{ellipsis, Slice(0, 1), others}];
  }
  return narrow(result, x.dtype());
}

}  // namespace

Rows linalg_rows() {
  return {
      {"Det", 11, unary<determinant>},           {"Einsum", 12, einsum_row}, {"Gemm", 7, gemm_row},
      {"GroupedMatMul", 29, grouped_matmul_row}, {"MatMul", 1, matmul_row},
  };
}

}  // namespace glueball::onnx
