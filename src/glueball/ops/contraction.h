#pragma once

#include <string_view>

#include "glueball/engine/tensor.h"

// Sums of products over chosen axes. The result has the operands' common dtype: integers wrap, and
// 16-bit floats round once.

namespace glueball {

/// NumPy's `einsum("bij,bjk->bik", {a, b})`. Operands are multiplied from the left, each with the
/// next that shares a label. Sizes never choose the order, or a batch would change a sample's bits.
Tensor einsum(std::string_view equation, const Tensors& operands);

/// Sums over the last `count` axes of `a` and the first `count` of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);

/// Sums over each of `a_axes` with its partner in `b_axes`. The other axes of `a` come first.
Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& a_axes, const Dims& b_axes);

/// The dot products of the vectors along `axis` of each operand. The other axes broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);

/// Options of `diagonal`.
struct DiagonalOptions {
  /// 0 is the main diagonal, and 1 is above that.
  Size offset = 0;
  /// The axes of the rows and of the columns. As in the array API's `linalg`, the last two.
  int axis1 = -2;
  int axis2 = -1;
};

/// `x` without two axes, and with their diagonal as its last.
Tensor diagonal(const Tensor& x, DiagonalOptions options = {});

}  // namespace glueball
