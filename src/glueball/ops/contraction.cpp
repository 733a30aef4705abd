#include "glueball/ops/contraction.h"

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/equation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/size_checks.h"

namespace glueball {
namespace {

using engine::has_label;

const Dims& dims_of(const Tensor& x) { return engine::layout_of(x).dims; }

// Leaving out a cast that changes nothing lets a trace be retyped.
Tensor cast(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : astype(x, dtype); }

// Those of `labels` that are in `set`, or that are not.
std::string among(std::string labels, std::string_view set) {
  std::erase_if(labels, [&](char label) { return !has_label(set, label); });
  return labels;
}

std::string except(std::string labels, std::string_view set) {
  std::erase_if(labels, [&](char label) { return has_label(set, label); });
  return labels;
}

/// A tensor with a label for each axis.
struct Factor {
  Tensor tensor;
  std::string labels;

  Dims axes(std::string_view wanted) const {
    Dims result;
    for (const char label : wanted) {
      result.push_back(static_cast<std::int64_t>(labels.find(label)));
    }
    return result;
  }

  Size size(char label) const { return tensor.size(static_cast<int>(labels.find(label))); }

  /// The axes `batch`, then one of all the `rows`, and one of all the `columns`.
  Tensor matrices(const std::string& batch, const std::string& rows,
                  const std::string& columns) const {
    Shape shape;
    for (const char label : batch) {
      shape.push_back(size(label));
    }
    for (const std::string& merged : {rows, columns}) {
      shape.push_back(1);
      for (const char label : merged) {
        shape.back() = shape.back() * size(label);
      }
    }
    return reshape(permute_dims(tensor, axes(batch + rows + columns)), shape);
  }

  void sum_all_but(std::string_view kept) {
    if (const Dims summed = axes(except(labels, kept)); !summed.empty()) {
      tensor = sum(tensor, summed);
      labels = among(labels, kept);
    }
  }
};

// The product of `a` and `b`, summed over every label that is not `kept`.
Factor contract(Factor a, Factor b, const std::string& kept) {
  a.sum_all_but(kept + b.labels);
  b.sum_all_but(kept + a.labels);
  const std::string batch = among(among(a.labels, b.labels), kept);
  const std::string inner = except(among(a.labels, b.labels), kept);
  const std::string rows = except(a.labels, b.labels);
  const std::string columns = except(b.labels, a.labels);
  const Tensor left = a.matrices(batch, rows, inner);
  const Tensor right = b.matrices(batch, inner, columns);
  const std::string labels = batch + rows + columns;
  Shape shape;
  for (const char label : labels) {
    shape.push_back((has_label(columns, label) ? b : a).size(label));
  }
  return {reshape(inner.empty() ? multiply(left, right) : matmul(left, right), shape), labels};
}

// `x` with one axis for each label: the diagonal of those that share it.
Factor take_diagonals(Factor x, std::size_t operand) {
  for (const char label : std::string(x.labels)) {
    while (x.labels.find(label) != x.labels.rfind(label)) {
      const auto first = static_cast<int>(x.labels.find(label));
      const auto last = static_cast<int>(x.labels.rfind(label));
      if (const Dims& dims = dims_of(x.tensor); x.tensor.size(first) != x.tensor.size(last)) {
        fail("einsum: operand {} has no diagonal for '{}', whose axes have the sizes {} and {}",
             operand, label, dims[first], dims[last]);
      }
      x.tensor = diagonal(x.tensor, {.axis1 = first, .axis2 = last});
      x.labels.erase(last, 1).erase(first, 1).push_back(label);
    }
  }
  return x;
}

// The size that the axes with `label` broadcast to.
Size common_size(const std::vector<Factor>& factors, char label) {
  std::size_t widest = factors.size();
  std::int64_t common = 1;
  Size result = 1;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (!has_label(factors[i].labels, label)) {
      continue;
    }
    const std::int64_t size = dims_of(factors[i].tensor)[factors[i].labels.find(label)];
    if (widest == factors.size() || (common == 1 && size != 1)) {
      widest = i;
      common = size;
    } else if (size != 1 && size != common) {
      fail("einsum: '{}' has size {} in operand {} but {} in operand {}, and neither is 1",
           engine::label_text(label), common, widest, size, i);
    }
    result = broadcast_size(result, factors[i].size(label));
  }
  return result;
}

std::vector<Factor> broadcast(const std::vector<Factor>& factors) {
  std::vector<Factor> result;
  for (const Factor& factor : factors) {
    Shape shape;
    for (const char label : factor.labels) {
      shape.push_back(common_size(factors, label));
    }
    result.push_back({broadcast_to(factor.tensor, shape), factor.labels});
  }
  return result;
}

// Takes out the first of `factors` that shares one of `labels`, or else the very first.
Factor take_next(std::vector<Factor>& factors, std::string_view labels) {
  auto next = std::find_if(factors.begin(), factors.end(),
                           [&](const Factor& x) { return !among(x.labels, labels).empty(); });
  next = next == factors.end() ? factors.begin() : next;
  Factor factor = std::move(*next);
  factors.erase(next);
  return factor;
}

// A label for each axis of `x`, counting from `first`.
Factor numbered(const Tensor& x, int first) {
  Factor factor = {x};
  for (int axis = 0; axis < x.rank(); ++axis) {
    factor.labels += static_cast<char>(first + axis);
  }
  return factor;
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  Dims ranks;
  for (const Tensor& operand : operands) {
    ranks.push_back(operand.rank());
  }
  const engine::Equation labels = engine::parse_equation(equation, ranks);
  const DType dtype = result_type(operands);
  std::vector<Factor> factors;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    factors.push_back(take_diagonals({operands[i], labels.operands[i]}, i));
    factors[i].tensor = cast(factors[i].tensor, compute_dtype(dtype));
  }
  factors = broadcast(factors);
  Factor product = take_next(factors, {});
  while (!factors.empty()) {
    Factor next = take_next(factors, product.labels);
    std::string kept = labels.result;
    for (const Factor& later : factors) {
      kept += later.labels;
    }
    product = contract(std::move(product), std::move(next), kept);
  }
  product.sum_all_but(labels.result);
  return cast(permute_dims(product.tensor, product.axes(labels.result)), dtype);
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || count > std::min(a.rank(), b.rank())) {
    fail("tensordot: cannot sum over {} axes of {} and {}", count, a.shape(), b.shape());
  }
  Dims a_axes;
  Dims b_axes;
  for (int i = 0; i < count; ++i) {
    a_axes.push_back(i - count);
    b_axes.push_back(i);
  }
  return tensordot(a, b, a_axes, b_axes);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& a_axes, const Dims& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    fail("tensordot: cannot pair the axes {} with {}: their numbers differ", a_axes, b_axes);
  }
  const Dims from_a = normalize_axes("tensordot", a_axes, a.rank());
  const Dims from_b = normalize_axes("tensordot", b_axes, b.rank());
  const Factor left = numbered(a, 0);
  Factor right = numbered(b, max_rank);
  for (std::size_t i = 0; i < from_a.size(); ++i) {
    if (a.shape()[from_a[i]] != b.shape()[from_b[i]]) {
      fail("tensordot: axis {} of {} and axis {} of {} differ in size", a_axes[i], dims_of(a),
           b_axes[i], dims_of(b));
    }
    right.labels[from_b[i]] = left.labels[from_a[i]];
  }
  const std::string kept = except(left.labels, right.labels) + except(right.labels, left.labels);
  return contract(left, right, kept).tensor;
}

// Products of one row by one column would leave a matmul's vectors empty.
Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  const DType dtype = result_type(a, b);
  const auto vectors = [&](const Tensor& x) {
    return cast(moveaxis(x, {normalize_axis("vecdot", axis, x.rank())}, {-1}),
                compute_dtype(dtype));
  };
  const Tensor left = vectors(a);
  const Tensor right = vectors(b);
  if (left.size(-1) != right.size(-1)) {
    fail("vecdot: {} and {} differ in size on axis {}", dims_of(a), dims_of(b), axis);
  }
  broadcast_dims("vecdot", dims_of(left), dims_of(right));
  return cast(sum(multiply(left, right), -1), dtype);
}

// In a flattened matrix, a diagonal is a slice whose step is one more than a row.
Tensor diagonal(const Tensor& x, DiagonalOptions options) {
  const Dims axes = normalize_axes("diagonal", {options.axis1, options.axis2}, x.rank());
  const Size offset = min_size(max_size(options.offset, -max_elements), max_elements);
  const Tensor corner = moveaxis(
      x, axes,
      {-2, -1})[{ellipsis, Slice(max_size(-offset, 0), {}), Slice(max_size(offset, 0), {})}];
  const Size columns = corner.size(-1);
  const Tensor square = corner[{ellipsis, Slice({}, columns), Slice()}];
  return flatten(square, -2, -1)[{ellipsis, Slice({}, {}, columns + 1)}];
}

}  // namespace glueball
