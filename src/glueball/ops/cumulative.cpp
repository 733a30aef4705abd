#include "glueball/ops/cumulative.h"

#include "glueball/kernels/reduction/scan.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/unchanged.h"

namespace glueball {
namespace {

using kernels::Reduction;

Tensor slice_along(const Tensor& x, std::int64_t axis, const Slice& slice) {
  SmallVector<Index, 6> slices(x.rank(), Slice());
  slices[normalize_axis({}, axis, x.rank())] = slice;
  return subscript(x, slices);
}

Tensor without_first(const Tensor& x, std::int64_t axis) {
  return slice_along(x, axis, Slice(1, {}));
}

Tensor without_last(const Tensor& x, std::int64_t axis) {
  return slice_along(x, axis, Slice({}, -1));
}

Tensor starting_with(int value, const Tensor& x, std::int64_t axis) {
  std::vector<PadWidth> widths(x.rank());
  widths[normalize_axis({}, axis, x.rank())].before = 1;
  return pad(x, widths, value);
}

struct Scanning {
  std::int64_t axis = 0;
  void fields(auto& field) { field("axis", axis); }
  kernels::ReductionExtents extents(const Array& x) const {
    const std::int64_t* length = &x.dims()[normalize_axis({}, axis, x.layout->rank())];
    return {.outer = product(Dims(x.dims().begin(), length)),
            .length = *length,
            .inner = product(Dims(length + 1, x.dims().end()))};
  }
};

/// `y[i] = x[i] + links[i - 1] * y[i - 1]`. Its gradient is the same recurrence run backwards, and
/// so is that of a running product, which thus has gradients of every order.
struct Recurrence : Scanning {
  static constexpr auto name = "linear_recurrence";
  static constexpr int inputs = 2;
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    const Layout& links = call.input(1);
    Dims shorter = x.dims;
    --shorter[normalize_axis(name, axis, x.rank())];
    if (!is_floating(x.dtype) || links.dtype != x.dtype || links.dims != shorter) {
      fail("{}: needs floats, and links like them but shorter by one on axis {}, not {} and {}",
           name, axis, to_string(x), to_string(links));
    }
    call.require(0, Order::row_major);
    call.require(1, Order::row_major);
    call.output(x.dtype, x.dims);
  }
  void run(const KernelArguments& a) const {
    kernels::scan_linear(a.inputs[0].dtype(), a.inputs[0].bytes, a.inputs[1].bytes,
                         extents(a.inputs[0]), a.outputs[0].bytes);
  }
  Tensor backwards(const Tensor& x, const Tensor& links) const {
    return flip(engine::apply(*this, flip(x, {axis}), flip(links, {axis})), {axis});
  }
  static Saves saves(int /*input*/) { return Saves::input(1) | Saves::output(); }
  void gradient(Backward& b) const {
    const Tensor carried = backwards(b.grad(), b.input(1));
    if (b.needs(0)) {
      b.set(0, carried);
    }
    if (b.needs(1)) {
      b.set(1, without_first(carried, axis) * without_last(b.output(), axis));
    }
  }
};

template <Reduction reduction>
struct Running : Scanning {
  static constexpr auto name = reduction == Reduction::sum ? "cumulative_sum" : "cumulative_prod";
  static constexpr int inputs = 1;
  static constexpr int identity = reduction == Reduction::sum ? 0 : 1;
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    normalize_axis(name, axis, x.rank());
    const DType wide = is_unsigned(x.dtype) ? DType::uint64 : DType::int64;
    const DType dtype = is_floating(x.dtype) ? x.dtype : wide;
    call.require(0, Layout::dense(dtype, x.dims));
    call.output(dtype, x.dims);
  }
  void run(const KernelArguments& a) const {
    const Array& x = a.inputs[0];
    kernels::scan(reduction, x.dtype(), x.bytes, extents(x), a.outputs[0].bytes);
  }
};

struct RunningSum : Running<Reduction::sum> {
  Tensor gradient(const Backward& b, int /*input*/) const {
    return flip(engine::apply(*this, flip(b.grad(), {axis})), {axis});
  }
};

struct RunningProduct : Running<Reduction::product> {
  static Saves saves(int /*input*/) { return Saves::input(0); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    if (b.input_layout(0).count() == 0) {
      return {};
    }
    const Tensor x = widen(b.input(0));
    const Tensor before = engine::apply(*this, starting_with(1, without_last(x, axis), axis));
    return before * Recurrence{{axis}}.backwards(widen(b.grad()), without_first(x, axis));
  }
};

template <class Definition>
Tensor cumulate(const Tensor& x, std::optional<int> axis, CumulativeOptions options) {
  if (!axis && x.rank() > 1) {
    fail("{}: the shape {} has several axes; give the one to run along", Definition::name,
         x.shape());
  }
  const auto cast = [&](const Tensor& y) { return options.dtype ? astype(y, *options.dtype) : y; };
  Definition definition;
  definition.axis = axis.value_or(0);
  const Tensor result = engine::apply(definition, cast(x.rank() == 0 ? flatten(x) : x));
  return cast(options.include_initial ? starting_with(Definition::identity, result, definition.axis)
                                      : result);
}

// What `diff` joins to one end of `x`.
Tensor end_for(const Tensor& x, int axis, const Tensor& end) {
  Shape shape = x.shape();
  shape[axis] = 1;
  return end.rank() == 0 ? broadcast_to(end, shape) : end;
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, std::optional<int> axis, CumulativeOptions options) {
  return cumulate<RunningSum>(x, axis, options);
}

Tensor cumulative_prod(const Tensor& x, std::optional<int> axis, CumulativeOptions options) {
  return cumulate<RunningProduct>(x, axis, options);
}

Tensor diff(const Tensor& x, const DiffOptions& options) {
  const int axis = normalize_axis("diff", options.axis, x.rank());
  if (options.n < 0) {
    fail("diff: the order n must be at least 0, not {}", options.n);
  }
  Tensors parts = {x};
  if (options.prepend.defined()) {
    parts.insert(parts.begin(), end_for(x, axis, options.prepend));
  }
  if (options.append.defined()) {
    parts.push_back(end_for(x, axis, options.append));
  }
  Tensor result = parts.size() == 1 ? unchanged(x) : concat(parts, axis);
  const auto difference = result.dtype() == DType::boolean ? not_equal : subtract;
  // Stopping at an empty axis only bounds the work, and a trace would keep it as a condition.
  constexpr int few = 16;
  for (int order = 0; order < options.n && (order < few || result.size(axis) > 0); ++order) {
    result = difference(without_first(result, axis), without_last(result, axis));
  }
  return result;
}

engine::OpList cumulative_ops() { return engine::op_list<RunningSum, RunningProduct, Recurrence>; }

}  // namespace glueball
