#pragma once

#include "glueball/interop/mxnet/row.h"
#include "glueball/interop/row_support.h"

// What the rows of the tensor operators share. A `_np` name shares the row of its classic operator
// wherever the two differ only in the ways that `is_numpy` stands for.

namespace glueball::mxnet {

using interop::in_dtype;
using interop::on_axis;

/// Whether the node uses one of the NumPy family, which promotes dtypes, compares into bools and
/// has tensors of rank 0.
bool is_numpy(const Op& op);

/// An attribute that is an axis.
int read_axis(Op& op, Op::Key key, int fallback);
std::optional<int> optional_axis(Op& op, Op::Key key, std::optional<int> fallback = {});

/// The shape rule of an operator whose first output is shaped like its first operand.
void keeps_shape(ShapeInference& shapes);

/// The dtype rule where the output is like the first operand, and the others are free.
void keeps_dtype(TypeInference& types);

/// The dtype rule of two operands that promote. A weight is like the other operand.
void promotes(TypeInference& types, symbol::Port a, symbol::Port b);

/// Gives the first operand the float dtype of the output. That is only a suggestion if it is also
/// what an integer operand would give.
void flows_back(TypeInference& types, DType dtype, DType from_integers);

/// Has the output be `dtype`, whatever the operands are.
void gives_dtype(Op& op, DType dtype);

/// `x`, or a vector of one in place of a scalar, which the classic operators do not have.
Tensor at_least_vector(const Tensor& x);

}  // namespace glueball::mxnet
