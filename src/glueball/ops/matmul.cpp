#include "glueball/ops/matmul.h"

#include <cstdlib>

#include "glueball/kernels/gemm/matmul.h"
#include "glueball/kernels/visit_float.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

namespace gemm = kernels::gemm;

/// The axis that stands `position` from the end, or a stretched one if it is missing or of size 1.
gemm::Axis axis_from_end(const Layout& layout, int position) {
  const int axis = layout.rank() - position;
  if (axis < 0 || layout.dims[axis] == 1) {
    return {};
  }
  return {layout.dims[axis], layout.strides[axis]};
}

Dims batch_of(const Layout& layout) {
  return {layout.dims.begin(), layout.dims.end() - std::min(layout.rank(), 2)};
}

template <class T>
void multiply(const KernelArguments& arguments) {
  const Array& a = arguments.inputs[0];
  const Array& b = arguments.inputs[1];
  const gemm::Axis last = axis_from_end(*b.layout, 1);
  const bool column = b.layout->rank() == 1;
  gemm::Matmul<T> problem = {
      .left = {a.data<T>(), {axis_from_end(*a.layout, 2)}, {axis_from_end(*a.layout, 1)}},
      .right = {b.data<T>(),
                {column ? last : axis_from_end(*b.layout, 2)},
                {column ? gemm::Axis{} : last}},
      .out = arguments.outputs[0].data<T>(),
      .epilogue = arguments.epilogue,
      .cache = b.packs};
  for (int position = std::max(a.layout->rank(), b.layout->rank()); position > 2; --position) {
    const gemm::Axis left = axis_from_end(*a.layout, position);
    const gemm::Axis right = axis_from_end(*b.layout, position);
    const std::int64_t extent = std::max(left.extent, right.extent);
    problem.left_batch.push_back({extent, left.stride});
    problem.right_batch.push_back({extent, right.stride});
  }
  gemm::matmul(problem);
}

/// `matmul(a, b)` with its matrices laid out like those of `model`, which changes no bit. A
/// transposed parameter thus gets a gradient that an optimizer can read in step with it.
Tensor matmul_like(const Layout& model, const Tensor& a, const Tensor& b) {
  const std::int64_t down = std::abs(axis_from_end(model, 2).stride);
  if (down != 0 && down < std::abs(axis_from_end(model, 1).stride)) {
    return matrix_transpose(matmul(matrix_transpose(b), matrix_transpose(a)));
  }
  return matmul(a, b);
}

/// The rows of all the matrices of `x`, as one matrix.
Tensor all_rows(const Tensor& x) { return x.rank() == 2 ? x : flatten(x, 0, -2); }

/// It gives int64 for any integers and bools.
struct Matmul {
  static constexpr auto name = "matmul";
  static constexpr int inputs = 2;
  static constexpr Traits traits = {.takes_epilogue = true};

  static void infer(Call& call) {
    const Layout& a = call.input(0);
    const Layout& b = call.input(1);
    if (a.rank() == 0 || b.rank() == 0) {
      fail("matmul: cannot multiply {} by {}: each needs an axis; use multiply for a scalar",
           a.dims, b.dims);
    }
    const std::int64_t depth = b.dims[std::max(b.rank() - 2, 0)];
    if (a.dims.back() != depth) {
      fail("matmul: cannot multiply {} by {}: the inner sizes {} and {} differ", a.dims, b.dims,
           a.dims.back(), depth);
    }
    Dims dims = b.rank() <= 2 ? batch_of(a)
                              : broadcast_dims("matmul: batch axes", batch_of(a), batch_of(b));
    if (a.rank() > 1) {
      dims.push_back(a.dims[a.rank() - 2]);
    }
    if (b.rank() > 1) {
      dims.push_back(b.dims.back());
    }
    const DType common = promote_types(a.dtype, b.dtype);
    const DType dtype = is_floating(common) ? common : DType::int64;
    call.output(dtype, dims);
    call.convert(0, compute_dtype(dtype));
    call.convert(1, compute_dtype(dtype));
  }

  static void run(const KernelArguments& arguments) {
    const DType dtype = arguments.inputs[0].dtype();
    if (dtype == DType::int64) {
      multiply<std::int64_t>(arguments);
    } else {
      kernels::visit_float(dtype, [&]<class T>(T) { multiply<T>(arguments); });
    }
  }

  static Saves saves(int input) { return Saves::input(1 - input); }

  static Tensor gradient(const Backward& backward, int input) {
    const Layout a = backward.input_layout(0);
    const Layout b = backward.input_layout(1);
    // Vectors become matrices here. The caller sums a row's extra axis away, like a broadcast one.
    Tensor grad = b.rank() == 1 ? expand_dims(backward.grad(), -1) : backward.grad();
    grad = a.rank() == 1 ? expand_dims(grad, -2) : grad;
    const Tensor other = backward.input(1 - input);
    const Tensor matrix = other.rank() == 1 ? expand_dims(other, input == 0 ? 1 : 0) : other;
    if (input == 0) {
      return matmul_like(a, grad, matrix_transpose(matrix));
    }
    if (b.rank() > 2) {
      return matmul_like(b, matrix_transpose(matrix), grad);
    }
    const Tensor result = matmul_like(b, transpose(all_rows(matrix)), all_rows(grad));
    return b.rank() == 1 ? squeeze(result, {1}) : result;
  }
};

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  Tensor result = engine::apply(Matmul{}, a, b);
  const DType dtype = promote_types(a.dtype(), b.dtype());
  return result.dtype() == dtype ? std::move(result) : astype(result, dtype);
}

engine::OpList matmul_ops() { return engine::op_list<Matmul>; }

}  // namespace glueball
