// Products, and the diagonals and triangles of matrices.

#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/contraction.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

Tensor transposed_if(bool transposes, const Tensor& x) {
  return transposes ? matrix_transpose(x) : x;
}

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

void dot(Op& op) {
  const bool transposes_a = op.flag("transpose_a", false);
  const bool transposes_b = op.flag("transpose_b", false);
  op.ignore({"forward_stype"});
  op.inputs = {"lhs", "rhs"};
  op.run = [=](const Call& x) {
    return at_least_vector(
        tensordot(x[0], x[1], Dims{transposes_a ? 0 : -1}, Dims{transposes_b ? -1 : 0}));
  };
}

void batch_dot(Op& op) {
  const bool transposes_a = op.flag("transpose_a", false);
  const bool transposes_b = op.flag("transpose_b", false);
  op.ignore({"forward_stype"});
  op.inputs = {"lhs", "rhs"};
  op.run = [=](const Call& x) {
    return matmul(transposed_if(transposes_a, x[0]), transposed_if(transposes_b, x[1]));
  };
}

void gemm(Op& op) {
  const bool adds = !op.name.ends_with('2');
  const bool transposes_a = op.flag("transpose_a", false);
  const bool transposes_b = op.flag("transpose_b", false);
  const double alpha = op.real("alpha", 1);
  const double beta = adds ? op.real("beta", 1) : 0;
  // The axis of the rows. The columns are always last.
  const int rows = read_axis(op, "axis", -2);
  op.inputs = {"A", "B"};
  if (adds) {
    op.inputs.emplace_back("C");
  }
  op.run = [=](const Call& x) {
    const Tensor a = transposed_if(transposes_a, moveaxis(x[0], {rows}, {-2}));
    const Tensor b = transposed_if(transposes_b, moveaxis(x[1], {rows}, {-2}));
    const Tensor product = moveaxis(scaled(matmul(a, b), alpha), {-2}, {rows});
    return adds ? product + scaled(x[2], beta) : product;
  };
}

void syrk(Op& op) {
  const bool transposes = op.flag("transpose", false);
  const double alpha = op.real("alpha", 1);
  op.inputs = {"A"};
  op.run = [=](const Call& x) {
    return scaled(matmul(transposed_if(transposes, x[0]), transposed_if(!transposes, x[0])), alpha);
  };
}

void trmm(Op& op) {
  const bool transposes = op.flag("transpose", false);
  const bool on_the_right = op.flag("rightside", false);
  const bool lower = op.flag("lower", true);
  const double alpha = op.real("alpha", 1);
  op.inputs = {"A", "B"};
  op.run = [=](const Call& x) {
    const Tensor triangle = transposed_if(transposes, lower ? tril(x[0]) : triu(x[0]));
    return scaled(on_the_right ? matmul(x[1], triangle) : matmul(triangle, x[1]), alpha);
  };
}

void khatri_rao(Op& op) {
  op.variadic();
  op.run = [](const Call& x) {
    Tensor product = x[0];
    for (int i = 1; i < x.size(); ++i) {
      product = flatten(einsum("ik,jk->ijk", {product, x[i]}), 0, 1);
    }
    return product;
  };
}

/// Defines one of NumPy's products of two tensors.
void multiplies(Op& op, std::function<Tensor(const Tensor&, const Tensor&)> function) {
  op.inputs = {"a", "b"};
  op.types = [](TypeInference& types) { promotes(types, operand(0), operand(1)); };
  op.run = [function = std::move(function)](const Call& x) { return function(x[0], x[1]); };
}

Tensor numpy_dot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    return a * b;
  }
  return tensordot(a, b, Dims{-1}, Dims{b.rank() == 1 ? 0 : -2});
}

void numpy_dot_row(Op& op) {
  multiplies(op, numpy_dot);
  // A deferred matrix of weights gets its rows from the data.
  op.shapes = [](ShapeInference& shapes) {
    const std::optional<Dims> a = shapes.get(operand(0));
    const std::optional<Dims> b = shapes.get(operand(1));
    if (a && !a->empty() && b && b->size() == 2) {
      shapes.require(operand(1), {a->back(), unknown_size});
    }
  };
}

void matmul_row(Op& op) {
  multiplies(op, matmul);
  op.outputs = {"out"};
}

void tensordot_of_axes(Op& op) {
  const Dims first = op.tuple("a_axes_summed");
  const Dims second = op.tuple("b_axes_summed");
  multiplies(op, [=](const Tensor& a, const Tensor& b) { return tensordot(a, b, first, second); });
}

void tensordot_of_count(Op& op) {
  const int count = read_axis(op, "axes", 2);
  multiplies(op, [=](const Tensor& a, const Tensor& b) { return tensordot(a, b, count); });
}

void einsum_row(Op& op) {
  op.variadic();
  op.ignore({"optimize"});
  op.settings = op.text("subscripts");
  op.run = [equation = op.settings](const Call& x) { return einsum(equation, x.all()); };
}

/// For each vector along the last axis, the square matrix that has it as diagonal `k`.
Tensor on_diagonal(const Tensor& x, std::int64_t k) {
  const Size margin = std::abs(k);
  std::vector<PadWidth> widths(x.rank());
  widths.back() = k > 0 ? PadWidth{margin, 0} : PadWidth{0, margin};
  const Tensor columns = expand_dims(pad(x, widths), -2);
  return where(eye(x.size(-1) + margin, {.k = k, .dtype = DType::boolean}), columns, 0);
}

std::int64_t read_offset(Op& op, Op::Key key) {
  const std::int64_t offset = op.integer(key, 0);
  op.check(offset >= -max_elements && offset <= max_elements, key, "the number of a diagonal");
  return offset;
}

DiagonalOptions read_diagonal(Op& op, Op::Key key) {
  return {read_offset(op, key), read_axis(op, "axis1", 0), read_axis(op, "axis2", 1)};
}

void diag(Op& op) {
  op.run = [options = read_diagonal(op, "k")](const Call& x) {
    return x[0].rank() == 1 ? on_diagonal(x[0], options.offset) : diagonal(x[0], options);
  };
}

void diagonal_row(Op& op) {
  op.run = [options = read_diagonal(op, "offset")](const Call& x) {
    return diagonal(x[0], options);
  };
}

void trace(Op& op) {
  op.run = [options = read_diagonal(op, "offset")](const Call& x) {
    return in_dtype(sum(diagonal(x[0], options), -1), x[0].dtype());
  };
}

/// Defines a function of a tensor and the number of a diagonal.
void about_diagonal(Op& op, Op::Key key, Tensor (*function)(const Tensor&, Size)) {
  op.run = [=, k = read_offset(op, key)](const Call& x) { return function(x[0], k); };
}

Tensor extract_diagonal(const Tensor& x, Size k) { return diagonal(x, {.offset = k}); }
Tensor make_diagonal(const Tensor& x, Size k) { return on_diagonal(at_least_vector(x), k); }
Tensor flat_diagonal(const Tensor& x, Size k) { return on_diagonal(reshape(x, {-1}), k); }

void sum_log_diagonal(Op& op) {
  op.run = [](const Call& x) { return at_least_vector(sum(log(diagonal(x[0])), -1)); };
}

}  // namespace

Rows linalg_rows() {
  return {
      {"dot", dot},
      {"batch_dot _npx_batch_dot", batch_dot},
      {"_linalg_gemm linalg_gemm", gemm},
      {"_linalg_gemm2 linalg_gemm2", gemm},
      {"_linalg_syrk linalg_syrk", syrk},
      {"_linalg_trmm linalg_trmm", trmm},
      {"khatri_rao", khatri_rao},
      {"_np_dot _npi_dot", numpy_dot_row},
      {"_npi_matmul", matmul_row},
      {"_npi_tensordot", tensordot_of_axes},
      {"_npi_tensordot_int_axes", tensordot_of_count},
      {"_npi_einsum", einsum_row},
      {"diag _np_diag _npi_diag", diag},
      {"_np_diagonal _npi_diagonal", diagonal_row},
      {"_np_trace _npi_trace", trace},
      {"_np_diagflat _npi_diagflat", [](Op& op) { about_diagonal(op, "k", flat_diagonal); }},
      {"_npi_tril", [](Op& op) { about_diagonal(op, "k", tril); }},
      {"_npi_triu", [](Op& op) { about_diagonal(op, "k", triu); }},
      {"_linalg_extractdiag linalg_extractdiag",
       [](Op& op) { about_diagonal(op, "offset", extract_diagonal); }},
      {"_linalg_makediag linalg_makediag",
       [](Op& op) { about_diagonal(op, "offset", make_diagonal); }},
      {"_linalg_sumlogdiag linalg_sumlogdiag", sum_log_diagonal},
  };
}

}  // namespace glueball::mxnet
