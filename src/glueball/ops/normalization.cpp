#include "glueball/ops/normalization.h"

#include "glueball/kernels/reduction/channels.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

void check_has_channels(std::string_view who, const Layout& x) {
  if (x.rank() < 2) {
    fail("{}: needs a batch axis and a channel axis, but the shape is {}", who, x.dims);
  }
  if (!is_floating(x.dtype)) {
    fail<TypeError>("{}: is not defined for {}; cast the input with astype", who, x.dtype);
  }
}

// The shape, such as `(channels, 1, 1)`, that broadcasts along axis 1 of `x`.
Dims column_dims(const Layout& x, std::int64_t channels) {
  Dims dims(x.rank() - 1, 1);
  dims[0] = channels;
  return dims;
}

Tensor as_column(const Tensor& values, const Layout& x) {
  return reshape(values, column_dims(x, -1));
}

// Checks that input 0 has channels, and that those from `first` on are columns for it.
void check_columns(const Call& call, int first) {
  const Layout& x = call.input(0);
  check_has_channels(call.name(), x);
  for (int i = first; i < call.input_count(); ++i) {
    if (call.input(i).dims != column_dims(x, x.dims[1])) {
      fail("{}: the shape {} is not one value for each channel of {}", call.name(),
           call.input(i).dims, x.dims);
    }
  }
}

void require_channels_last(Call& call, DType dtype) {
  for (int i = 0; i < call.input_count(); ++i) {
    call.require(i, Layout::dense(dtype, call.input(i).dims, Order::channels_last));
  }
}

kernels::ChannelArray describe(const Array& x) {
  return {.dtype = x.dtype(), .rows = x.layout->count() / x.dims()[1], .channels = x.dims()[1]};
}

/// `(x - mean) * scale + shift` in the dtype of `x`, for columns `mean`, `scale` and `shift`.
struct Rescale {
  static constexpr auto name = "rescale_channels";
  static constexpr int inputs = 4;
  static void infer(Call& call) {
    check_columns(call, 1);
    call.broadcast_output(call.input(0).dtype);
  }
  static Term emit(Expression& e) {
    const DType dtype = compute_dtype(e.dtype());
    const Term x = e.input(0);
    const Term centred = e(Opcode::subtract, x, e.input(1, dtype));
    const Term scale = e.input(2, dtype);
    return e(Opcode::multiply_add, centred, scale, e.input(3, dtype));
  }
  static Saves saves(int i) {
    return i == 0 ? Saves::input(2) : Saves::input(0) | Saves::input(1) | Saves::input(2);
  }
  static void gradient(Backward& b);
};

/// The columns `sum(g)` and `sum(g * (x - mean))`, for the inputs `x`, `g` and the column `mean`.
struct ChannelSums {
  static constexpr auto name = "channel_sums";
  static constexpr int inputs = 3;
  static void infer(Call& call) {
    check_columns(call, 2);
    if (call.input(1).dims != call.input(0).dims) {
      fail("{}: the shapes {} and {} differ", name, call.input(0).dims, call.input(1).dims);
    }
    const DType dtype = compute_dtype(call.input(0).dtype);
    require_channels_last(call, dtype);
    call.output(dtype, call.input(2).dims);
    call.output(dtype, call.input(2).dims);
  }
  static void run(const KernelArguments& a) {
    kernels::channel_sums(describe(a.inputs[0]), a.inputs[1].bytes, a.inputs[0].bytes,
                          a.inputs[2].bytes, a.outputs[0].bytes, a.outputs[1].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::all_inputs() | Saves::output(0); }
  static Tensor gradient(const Backward& b, int i) {
    if (i == 1) {
      return engine::apply(Rescale{}, b.input(0), b.input(2), b.grad(1), b.grad(0));
    }
    return i == 0 ? b.input(1) * b.grad(1) : -(b.output(0) * b.grad(1));
  }
};

// The kernel comes first, so that everything after it is element-wise: in training, the gradient
// for `x` fuses with the one that arrives through its moments.
void Rescale::gradient(Backward& b) {
  if (b.needs(1) || b.needs(2) || b.needs(3)) {
    const engine::Results sums = engine::apply_all(ChannelSums{}, b.input(0), b.grad(), b.input(1));
    b.set(3, sums[0]);
    b.set(2, sums[1]);
    if (b.needs(1)) {
      b.set(1, -(sums[0] * b.input(2)));
    }
  }
  if (b.needs(0)) {
    b.set(0, b.grad() * b.input(2));
  }
}

struct ChannelMoments {
  static constexpr auto name = "channel_moments";
  static constexpr int inputs = 1;
  static void infer(Call& call) {
    const Layout& x = call.input(0);
    check_has_channels(name, x);
    require_channels_last(call, compute_dtype(x.dtype));
    call.output(compute_dtype(x.dtype), {x.dims[1]});
    call.output(compute_dtype(x.dtype), {x.dims[1]});
  }
  static void run(const KernelArguments& a) {
    kernels::channel_moments(describe(a.inputs[0]), a.inputs[0].bytes, a.outputs[0].bytes,
                             a.outputs[1].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::input(0) | Saves::output(0); }
  static Tensor gradient(const Backward& b, int /*input*/) {
    const Layout x = b.input_layout(0);
    const auto count = static_cast<double>(x.count()) / static_cast<double>(x.dims[1]);
    const Tensor mean = as_column(b.output(0), x);
    const Tensor scale = as_column(b.grad(1), x) / (count / 2);
    const Tensor shift = as_column(b.grad(0), x) / count;
    return engine::apply(Rescale{}, b.input(0), mean, scale, shift);
  }
};

// One of the operands of `batch_norm` that has a value for each channel of `x`.
Tensor checked_column(std::string_view what, const Tensor& values, const Tensor& input) {
  const Layout& x = engine::layout_of(input);
  if (!values.defined()) {
    fail("batch_norm: {} is an undefined tensor", what);
  }
  if (values.rank() != 1 || values.size(0) != input.size(1)) {
    fail("batch_norm: {} has the shape {}, but the input {} has {} channels", what, values.shape(),
         x.dims, x.dims[1]);
  }
  return widen(as_column(values, x));
}

}  // namespace

Moments channel_moments(const Tensor& x) {
  engine::Results results = engine::apply_all(ChannelMoments{}, x);
  return {std::move(results[0]), std::move(results[1])};
}

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& gamma,
                  const Tensor& beta, double epsilon) {
  const Layout& layout = engine::layout_of(x);
  check_has_channels("batch_norm", layout);
  if (!(epsilon >= 0)) {
    fail("batch_norm: epsilon must be at least 0, not {}", epsilon);
  }
  const Tensor centre = checked_column("the mean", mean, x);
  const Tensor spread = sqrt(checked_column("the variance", variance, x) + epsilon);
  const Tensor scale =
      gamma.defined() ? checked_column("gamma", gamma, x) / spread : reciprocal(spread);
  const Tensor shift = beta.defined() ? checked_column("beta", beta, x) : zeros_like(centre);
  return engine::apply(Rescale{}, x, centre, scale, shift);
}

engine::OpList normalization_ops() { return engine::op_list<Rescale, ChannelSums, ChannelMoments>; }

}  // namespace glueball
