#include "glueball/ops/pooling.h"

#include "glueball/kernels/pooling/pooling.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

// No product of two options can overflow below this.
constexpr std::int64_t largest_option = (std::int64_t{1} << 31) - 1;

// One value for each of `rank` axes, from a list that has that many, one for all, or none.
Dims per_axis(std::string_view who, std::string_view option, const Dims& given, std::size_t rank,
              std::int64_t least) {
  if (given.size() > 1 && given.size() != rank) {
    fail("{}: the {} {} does not have one value, or one for each of {} spatial axes", who, option,
         given, rank);
  }
  for (const std::int64_t value : given) {
    if (value < least || value > largest_option) {
      fail("{}: the {} {} must be from {} to {}", who, option, given, least, largest_option);
    }
  }
  return given.size() == rank ? given : Dims(rank, given.empty() ? least : given[0]);
}

// The number of windows along `axis`, whose other fields are set.
std::int64_t count_windows(std::string_view who, const kernels::PoolAxis& axis, bool ceil_mode) {
  const std::int64_t reach = (axis.size - 1) * axis.dilation + 1;
  const std::int64_t padding = std::max(axis.padding_before, axis.padding_after);
  if (padding >= reach) {
    fail("{}: the padding {} must be less than the window, which spans {}", who, padding, reach);
  }
  const std::int64_t padded = axis.padding_before + axis.input + axis.padding_after;
  const std::int64_t slack = padded - reach + (ceil_mode ? axis.stride - 1 : 0);
  if (slack < 0 || axis.input == 0) {
    fail("{}: a window that spans {} does not fit an axis of size {}, or {} with its padding", who,
         reach, axis.input, padded);
  }
  const std::int64_t last = slack / axis.stride;
  const bool starts_in_padding = last * axis.stride >= axis.padding_before + axis.input;
  return ceil_mode && starts_in_padding ? last : last + 1;
}

/// The attributes that a pooling shares with the operators of its gradients.
struct Windowed {
  PoolOptions options;
  void fields(auto& field) {
    field("size", options.size);
    field("stride", options.stride);
    field("padding", options.padding);
    field("dilation", options.dilation);
    field("ceil_mode", options.ceil_mode);
    field("count_include_pad", options.count_include_pad);
    field("output_size", options.output_size);
  }

  kernels::Pooling describe_adaptive(std::string_view who, DType dtype, const Dims& dims) const {
    if (!options.size.empty() || !options.stride.empty() || !options.padding.empty() ||
        !options.dilation.empty() || options.ceil_mode) {
      fail("{}: an output_size decides the windows, and goes with no other option", who);
    }
    const std::size_t rank = dims.size() - 2;
    const Dims output = per_axis(who, "output_size", options.output_size, rank, 1);
    const Dims input = per_axis(who, "spatial shape", {dims.begin() + 2, dims.end()}, rank, 1);
    kernels::Pooling pooling{.dtype = dtype, .batch = dims[0], .channels = dims[1]};
    for (std::size_t i = 0; i < rank; ++i) {
      pooling.axes[pooling.axes.size() - rank + i] = {
          .input = input[i], .output = output[i], .adaptive = true};
    }
    return pooling;
  }

  /// The pooling of an input of `dims`. Raises if the options do not suit it.
  kernels::Pooling describe(std::string_view who, DType dtype, const Dims& dims) const {
    if (dims.size() < 3 || dims.size() > 5) {
      fail("{}: takes (batch, channels) and 1 to 3 spatial axes, not the shape {}", who, dims);
    }
    if (!is_floating(dtype)) {
      fail<TypeError>("{}: is not defined for {}; cast the input with astype", who, dtype);
    }
    if (!options.output_size.empty()) {
      return describe_adaptive(who, dtype, dims);
    }
    if (options.size.empty()) {
      fail("{}: the window's size is missing", who);
    }
    const std::size_t rank = dims.size() - 2;
    const Dims& padding = options.padding;
    const std::size_t split = padding.size() == 2 * rank ? rank : 0;
    const Dims size = per_axis(who, "size", options.size, rank, 1);
    const Dims stride =
        options.stride.empty() ? size : per_axis(who, "stride", options.stride, rank, 1);
    const Dims dilation = per_axis(who, "dilation", options.dilation, rank, 1);
    const Dims before = per_axis(who, "padding", {padding.begin(), padding.end() - split}, rank, 0);
    const Dims after = per_axis(who, "padding", {padding.begin() + split, padding.end()}, rank, 0);
    kernels::Pooling pooling{.dtype = dtype,
                             .batch = dims[0],
                             .channels = dims[1],
                             .count_padding = options.count_include_pad};
    for (std::size_t i = 0; i < rank; ++i) {
      kernels::PoolAxis& axis = pooling.axes[pooling.axes.size() - rank + i];
      axis = {.input = dims[2 + i],
              .size = size[i],
              .stride = stride[i],
              .dilation = dilation[i],
              .padding_before = before[i],
              .padding_after = after[i]};
      axis.output = count_windows(who, axis, options.ceil_mode);
    }
    return pooling;
  }

  /// The pooling of `unpooled`, which `infer` has checked.
  kernels::Pooling describe(const Array& unpooled) const {
    return describe("pooling", unpooled.dtype(), unpooled.dims());
  }

  Dims pooled_dims(const Call& call, Dims dims) const {
    const kernels::Pooling pooling = describe(call.name(), call.input(0).dtype, dims);
    for (std::size_t i = 2; i < dims.size(); ++i) {
      dims[i] = pooling.axes[pooling.axes.size() + i - dims.size()].output;
    }
    return dims;
  }

  /// Checks that input 0 has the shape `from`, and declares an output of the shape `to`.
  static void declare(Call& call, const Dims& from, const Dims& to) {
    const DType dtype = call.input(0).dtype;
    if (call.input(0).dims != from) {
      fail("{}: the values have the shape {} instead of {}", call.name(), call.input(0).dims, from);
    }
    for (int i = 0; i < call.input_count(); ++i) {
      call.require(i, Layout::dense(dtype, call.input(i).dims, Order::channels_last));
    }
    call.output(dtype, to, Order::channels_last);
  }

  /// Goes from the shape of the last input to the pooled one.
  void infer(Call& call) const {
    const Dims& dims = call.input(call.input_count() - 1).dims;
    declare(call, dims, pooled_dims(call, dims));
  }
};

// With its winners fixed by `x`, max pooling is a linear map of `(values, x)`. That map and its
// transpose are each other's gradients.

struct GatherWinners : Windowed {
  static constexpr auto name = "max_pool_gather";
  static constexpr int inputs = 2;
  void run(const KernelArguments& a) const {
    kernels::gather_winners(describe(a.inputs[1]), a.inputs[1].bytes, a.inputs[0].bytes,
                            a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::input(1); }
  Tensor gradient(const Backward& b, int i) const;
};

struct ScatterWinners : Windowed {
  static constexpr auto name = "max_pool_scatter";
  static constexpr int inputs = 2;
  static constexpr Traits traits = {.takes_epilogue = true};
  void infer(Call& call) const {
    declare(call, pooled_dims(call, call.input(1).dims), call.input(1).dims);
  }
  void run(const KernelArguments& a) const {
    kernels::Pooling pooling = describe(a.inputs[1]);
    pooling.epilogue = a.epilogue;
    kernels::scatter_winners(pooling, a.inputs[1].bytes, a.inputs[0].bytes, a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::input(1); }
  Tensor gradient(const Backward& b, int i) const {
    return i == 0 ? engine::apply(GatherWinners{{options}}, b.grad(), b.input(1)) : Tensor();
  }
};

Tensor GatherWinners::gradient(const Backward& b, int i) const {
  return i == 0 ? engine::apply(ScatterWinners{{options}}, b.grad(), b.input(1)) : Tensor();
}

struct MaxPool : Windowed {
  static constexpr auto name = "max_pool";
  static constexpr int inputs = 1;
  void run(const KernelArguments& a) const {
    kernels::max_pool(describe(a.inputs[0]), a.inputs[0].bytes, a.outputs[0].bytes);
  }
  static Saves saves(int /*input*/) { return Saves::input(0); }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return engine::apply(ScatterWinners{{options}}, b.grad(), b.input(0));
  }
};

/// The transpose of the average pooling of an input of `shape`.
struct ScatterAverages : Windowed {
  static constexpr auto name = "average_pool_scatter";
  static constexpr int inputs = 1;
  Shape shape;
  void fields(auto& field) {
    Windowed::fields(field);
    field("shape", shape);
  }
  void infer(Call& call) const {
    check_shape(name, shape.dims());
    declare(call, pooled_dims(call, shape.dims()), shape.dims());
  }
  void run(const KernelArguments& a) const {
    kernels::scatter_averages(describe(a.outputs[0]), a.inputs[0].bytes, a.outputs[0].bytes);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return average_pool(b.grad(), options);
  }
};

struct AveragePool : Windowed {
  static constexpr auto name = "average_pool";
  static constexpr int inputs = 1;
  void run(const KernelArguments& a) const {
    kernels::average_pool(describe(a.inputs[0]), a.inputs[0].bytes, a.outputs[0].bytes);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return engine::apply(ScatterAverages{{options}, b.input_layout(0).dims}, b.grad());
  }
};

}  // namespace

Tensor max_pool(const Tensor& x, const PoolOptions& options) {
  return engine::apply(MaxPool{{options}}, x);
}

Tensor average_pool(const Tensor& x, const PoolOptions& options) {
  return engine::apply(AveragePool{{options}}, x);
}

Tensor adaptive_max_pool(const Tensor& x, const Dims& output_size) {
  return max_pool(x, {.output_size = output_size});
}

Tensor adaptive_average_pool(const Tensor& x, const Dims& output_size) {
  return average_pool(x, {.output_size = output_size});
}

engine::OpList pooling_ops() {
  return engine::op_list<MaxPool, GatherWinners, ScatterWinners, AveragePool, ScatterAverages>;
}

}  // namespace glueball
