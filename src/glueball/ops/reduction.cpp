#include "glueball/ops/reduction.h"

#include <numeric>

#include "glueball/kernels/reduction/reduce.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

using kernels::Reduction;

constexpr ReduceOptions keep = {.keepdims = true};

/// What every reduction has: axes that the kernel sees as the middle one of three.
struct Reducing {
  static constexpr int inputs = 1;
  Dims axes;
  bool keepdims = false;
  void fields(auto& field) {
    field("axes", axes);
    field("keepdims", keepdims);
  }

  /// A bit for each reduced axis of `x`.
  std::uint64_t mask(std::string_view who, const Layout& x) const {
    std::uint64_t bits = 0;
    for (const std::int64_t axis : normalize_axes(who, axes, x.rank())) {
      bits |= std::uint64_t{1} << axis;
    }
    return bits;
  }

  /// The number of elements behind each result, once `declare` has checked the axes.
  std::int64_t length(const Layout& x) const {
    std::int64_t count = 1;
    for (const std::int64_t axis : axes) {
      count *= x.dims[axis < 0 ? axis + x.rank() : axis];
    }
    return count;
  }

  // The kernel needs the reduced axes side by side and in logical order. They gather where the
  // innermost of them lies, so most operands need no copy and the rest a cheap one.
  static Dims kernel_order(const Layout& x, std::uint64_t reduced) {
    Dims order;
    std::size_t place = 0;
    for (const std::int64_t axis : x.memory_order()) {
      if ((reduced >> axis & 1) == 0) {
        order.push_back(axis);
      } else if (x.dims[axis] > 1) {
        place = order.size();
      }
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
      if ((reduced >> axis & 1) != 0) {
        order.insert(order.begin() + place++, axis);
      }
    }
    return order;
  }

  void declare(Call& call, DType operand, DType result) const {
    const Layout& x = call.input(0);
    const std::uint64_t reduced = mask(call.name(), x);
    const Dims order = kernel_order(x, reduced);
    call.require(0, Layout::dense(operand, x.dims, order));
    Layout output = Layout::dense(result, kept_dims(x), order);
    for (int axis = x.rank(); axis-- > 0 && !keepdims;) {
      if ((reduced >> axis & 1) != 0) {
        output.dims.erase(output.dims.begin() + axis);
        output.strides.erase(output.strides.begin() + axis);
      }
    }
    call.output(std::move(output));
  }

  void refuse_empty(const Call& call) const {
    if (length(call.input(0)) == 0) {
      fail("{}: there are no elements along the axes {} of {}", call.name(), axes,
           call.input(0).dims);
    }
  }

  kernels::ReductionExtents extents(const KernelArguments& arguments) const {
    const Layout& x = *arguments.inputs[0].layout;
    const std::int64_t results = arguments.outputs[0].layout->count();
    std::int64_t inner = results;
    for (const std::int64_t given : axes) {
      const std::int64_t axis = given < 0 ? given + x.rank() : given;
      inner = x.dims[axis] > 1 && x.count() > 0 ? std::min(inner, x.strides[axis]) : inner;
    }
    return {.outer = results / inner, .length = length(x), .inner = inner};
  }

  void reduce(Reduction reduction, const KernelArguments& arguments) const {
    const Array& x = arguments.inputs[0];
    const auto kernel = is_floating(x.dtype()) ? kernels::reduce_floats : kernels::reduce_integers;
    kernel(reduction, x.dtype(), x.bytes, extents(arguments), arguments.outputs[0].bytes);
  }

  Dims kept_dims(const Layout& x) const {
    Dims dims = x.dims;
    for (const std::int64_t axis : axes) {
      dims[axis < 0 ? axis + x.rank() : axis] = 1;
    }
    return dims;
  }

  /// `result`, which has the output's shape, with the axes that let it broadcast to the input.
  Tensor align(const Backward& b, const Tensor& result) const {
    return keepdims ? result : reshape(result, kept_dims(b.input_layout(0)));
  }
};

template <Reduction reduction>
struct Accumulating : Reducing {
  void infer(Call& call) const {
    const DType dtype = call.input(0).dtype;
    const DType wide = is_unsigned(dtype) ? DType::uint64 : DType::int64;
    declare(call, dtype, is_floating(dtype) ? dtype : wide);
  }
  void run(const KernelArguments& arguments) const { reduce(reduction, arguments); }
};

struct Sum : Accumulating<Reduction::sum> {
  static constexpr auto name = "sum";
  Tensor gradient(const Backward& b, int /*input*/) const {
    return broadcast_to(align(b, b.grad()), b.input_layout(0).dims);
  }
};

// For each element of a matrix, the product of the others in its row: that of its partner and of
// the other pairs. Dividing the whole product by it would fail at zeros, infinities and underflow.
Tensor product_of_others(const Tensor& rows) {
  const std::int64_t length = rows.size(1);
  if (length == 1) {
    return ones_like(rows);
  }
  if (length % 2 != 0) {
    const Tensor columns = arange(length + 1);
    const Tensor padded = where(columns < length, take(rows, columns % length, 1), 1);
    return take(product_of_others(padded), arange(length), 1);
  }
  const Tensor pairs = reshape(rows, {rows.size(0), 2, length / 2});
  const Tensor other_pairs = expand_dims(product_of_others(prod(pairs, 1)), 1);
  return reshape(take(pairs, asarray({1, 0}), 1) * other_pairs, rows.shape());
}

struct Product : Accumulating<Reduction::product> {
  static constexpr auto name = "prod";
  static Saves saves(int /*input*/) { return Saves::input(0); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    const Layout x = b.input_layout(0);
    if (x.count() == 0) {
      return {};
    }
    const std::uint64_t reduced = mask(name, x);
    Dims order = Axes(all_axes).list(x.rank());
    std::stable_partition(order.begin(), order.end(),
                          [&](std::int64_t axis) { return (reduced >> axis & 1) == 0; });
    Dims inverse(order.size());
    for (int i = 0; i < x.rank(); ++i) {
      inverse[order[i]] = i;
    }
    const Tensor moved = permute_dims(widen(b.input(0)), order);
    const Tensor others = product_of_others(reshape(moved, {-1, length(x)}));
    return align(b, b.grad()) * permute_dims(reshape(others, moved.shape()), inverse);
  }
};

/// The sum over its length less `correction`. The kernel finds the length, so no trace fixes it.
struct Mean : Reducing {
  static constexpr auto name = "mean";
  double correction = 0;
  void fields(auto& field) {
    Reducing::fields(field);
    field("correction", correction);
  }
  double divisor(const Layout& x) const {
    return std::max(static_cast<double>(length(x)) - correction, 0.0);
  }
  void infer(Call& call) const {
    const DType dtype = real_dtype(call.input(0).dtype);
    declare(call, dtype, dtype);
  }
  void run(const KernelArguments& arguments) const {
    const Array& x = arguments.inputs[0];
    kernels::reduce_mean(x.dtype(), x.bytes, extents(arguments), divisor(*x.layout),
                         arguments.outputs[0].bytes);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    const Layout x = b.input_layout(0);
    return broadcast_to(align(b, narrow(widen(b.grad()) / divisor(x), x.dtype)), x.dims);
  }
};

template <Reduction reduction>
struct Extreme : Reducing {
  static constexpr auto name = reduction == Reduction::max ? "max" : "min";
  /// Whether no elements give the far end of the dtype's range instead of an error.
  bool allow_empty = false;
  void fields(auto& field) {
    Reducing::fields(field);
    field("allow_empty", allow_empty);
  }
  void infer(Call& call) const {
    declare(call, call.input(0).dtype, call.input(0).dtype);
    if (!allow_empty) {
      refuse_empty(call);
    }
  }
  void run(const KernelArguments& arguments) const { reduce(reduction, arguments); }
  static Saves saves(int /*input*/) { return Saves::input(0) | Saves::output(); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    const Tensor matches = b.input(0) == align(b, b.output());
    const Tensor chosen = matches | isnan(b.input(0));
    const Tensor ties = sum(astype(chosen, compute_dtype(b.grad().dtype())), axes, keep);
    return where(chosen, align(b, b.grad()) / ties, 0);
  }
};

using Max = Extreme<Reduction::max>;
using Min = Extreme<Reduction::min>;

template <Reduction reduction>
struct Locating : Reducing {
  static constexpr auto name = reduction == Reduction::max ? "argmax" : "argmin";
  void infer(Call& call) const {
    declare(call, call.input(0).dtype, DType::int64);
    refuse_empty(call);
  }
  void run(const KernelArguments& arguments) const {
    const Array& x = arguments.inputs[0];
    kernels::locate_extremes(reduction, x.dtype(), x.bytes, extents(arguments),
                             arguments.outputs[0].data<std::int64_t>());
  }
};

using ArgMax = Locating<Reduction::max>;
using ArgMin = Locating<Reduction::min>;

template <class Definition>
Tensor reduce(const Tensor& x, const Axes& axes, ReduceOptions options,
              Definition definition = {}) {
  definition.axes = axes.list(x.rank());
  definition.keepdims = options.keepdims;
  return engine::apply(std::move(definition), x);
}

// The axes of a composed reduction, checked in its own name.
Dims checked_axes(std::string_view who, const Tensor& x, const Axes& axes) {
  return normalize_axes(who, axes.list(x.rank()), x.rank());
}

Tensor wide_variance(const Tensor& x, const Dims& axes, VarianceOptions options) {
  const Tensor wide = widen(x);
  return reduce(square(wide - mean(wide, axes, keep)), axes, {options.keepdims},
                Mean{.correction = options.correction});
}

}  // namespace

Dims Axes::list(int rank) const {
  if (list_) {
    return *list_;
  }
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Tensor sum(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<Sum>(x, axes, options);
}

Tensor prod(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<Product>(x, axes, options);
}

Tensor mean(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<Mean>(x, axes, options);
}

Tensor var(const Tensor& x, const Axes& axes, VarianceOptions options) {
  return narrow(wide_variance(x, checked_axes("var", x, axes), options), x.dtype());
}

Tensor stddev(const Tensor& x, const Axes& axes, VarianceOptions options) {
  return narrow(sqrt(wide_variance(x, checked_axes("stddev", x, axes), options)), x.dtype());
}

Tensor logsumexp(const Tensor& x, const Axes& axes, ReduceOptions options) {
  const Dims list = checked_axes("logsumexp", x, axes);
  const Tensor wide = widen(x);
  const Tensor largest = reduce(detach(wide), list, keep, Max{.allow_empty = true});
  // An infinite shift would turn the right, infinite answer into NaN.
  const Tensor shift = where(isfinite(largest), largest, 0);
  const Tensor result = narrow(log(sum(exp(wide - shift), list, keep)) + shift, x.dtype());
  return options.keepdims ? result : squeeze(result, list);
}

Tensor max(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<Max>(x, axes, options);
}

Tensor min(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<Min>(x, axes, options);
}

Tensor argmax(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<ArgMax>(x, axes, options);
}

Tensor argmin(const Tensor& x, const Axes& axes, ReduceOptions options) {
  return reduce<ArgMin>(x, axes, options);
}

Tensor any(const Tensor& x, const Axes& axes, ReduceOptions options) {
  const Dims list = checked_axes("any", x, axes);
  return reduce(astype(x, DType::boolean), list, options, Max{.allow_empty = true});
}

Tensor all(const Tensor& x, const Axes& axes, ReduceOptions options) {
  const Dims list = checked_axes("all", x, axes);
  return reduce(astype(x, DType::boolean), list, options, Min{.allow_empty = true});
}

Tensor sum_to(const Tensor& x, const Dims& dims) {
  const Dims& from = engine::layout_of(x).dims;
  if (broadcast_dims("sum_to", from, dims) != from) {
    fail("sum_to: the shape {} does not broadcast to {}", dims, from);
  }
  const std::int64_t added = std::ssize(from) - std::ssize(dims);
  Dims axes;
  for (std::int64_t axis = 0; axis < std::ssize(from); ++axis) {
    if (axis < added || dims[axis - added] == 1) {
      axes.push_back(axis);
    }
  }
  const Tensor total = sum(x, axes);
  return engine::layout_of(total).dims == dims ? total : reshape(total, dims);
}

engine::OpList reduction_ops() {
  return engine::op_list<Sum, Product, Mean, Max, Min, ArgMax, ArgMin>;
}

}  // namespace glueball
