#include "glueball/ops/convolution.h"

#include <limits>

#include "glueball/kernels/gemm/convolution.h"
#include "glueball/kernels/visit_float.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/registry.h"

// A convolution ties an input, a weight and an output. Each of the three operators here computes
// one from the other two, so the gradients of each are the other two.

namespace glueball {
namespace {

namespace gemm = kernels::gemm;

/// One spatial axis's options.
struct AxisOptions {
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;
  std::int64_t after;

  /// The length that `taps` taps span.
  std::int64_t span(std::int64_t taps) const { return (taps - 1) * dilation + 1; }
};

std::int64_t value_at(const Dims& values, std::size_t index, std::int64_t otherwise) {
  return values.empty() ? otherwise : values[index % values.size()];
}

AxisOptions options_at(const ConvolutionOptions& options, std::size_t axis, std::size_t axes) {
  return {value_at(options.stride, axis, 1), value_at(options.dilation, axis, 1),
          value_at(options.padding, axis, 0), value_at(options.padding, axes + axis, 0)};
}

void check_option(std::string_view who, std::string_view option, const Dims& values,
                  std::size_t axes, std::int64_t least) {
  const bool two_sided = option == "padding" && values.size() == 2 * axes;
  if (values.size() > 1 && values.size() != axes && !two_sided) {
    fail("{}: the {} {} does not fit {} spatial axes; give one value, or one for each axis", who,
         option, values, axes);
  }
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  for (const std::int64_t value : values) {
    if (value < least || value > most) {
      fail("{}: the {} {} must be from {} to {}", who, option, values, least, most);
    }
  }
}

/// Checks what does not depend on which of the three tensors `data` is.
void check_options(std::string_view who, const ConvolutionOptions& options, const Dims& data,
                   const Dims& weight) {
  if (data.size() < 3 || data.size() > 5) {
    fail("{}: the input {} must have a batch axis, a channel axis and 1 to 3 spatial axes", who,
         data);
  }
  if (weight.size() != data.size()) {
    fail("{}: the weight {} must have as many axes as the input {}", who, weight, data);
  }
  const std::size_t axes = data.size() - 2;
  check_option(who, "stride", options.stride, axes, 1);
  check_option(who, "dilation", options.dilation, axes, 1);
  check_option(who, "padding", options.padding, axes, 0);
  if (options.groups < 1 || weight[0] % options.groups != 0) {
    fail("{}: {} groups do not divide the first axis of the weight {}", who, options.groups,
         weight);
  }
  // An upper bound on every length and on the kernels' padded copy, in a type that cannot overflow.
  const auto at_least_1 = [](std::int64_t size) {
    return std::max(1.0, static_cast<double>(size));
  };
  double volume =
      at_least_1(data[0]) *
      std::max(at_least_1(weight[0]), at_least_1(weight[1]) * at_least_1(options.groups));
  for (std::size_t i = 0; i < axes; ++i) {
    const AxisOptions axis = options_at(options, i, axes);
    if (weight[2 + i] < 1) {
      fail("{}: the weight {} has a kernel of size 0", who, weight);
    }
    volume *= at_least_1(data[2 + i]) * at_least_1(axis.stride) +
              at_least_1(weight[2 + i]) * at_least_1(axis.dilation) +
              at_least_1(axis.before + axis.after);
  }
  if (volume > 0x1p60) {
    fail("{}: the stride {}, padding {} and dilation {} are too large for the input {}", who,
         options.stride, options.padding, options.dilation, data);
  }
}

/// The shape of a convolution's result, after checking everything.
Dims convolved_dims(std::string_view who, const ConvolutionOptions& options, const Dims& x,
                    const Dims& weight) {
  check_options(who, options, x, weight);
  if (x[1] != weight[1] * options.groups) {
    fail("{}: the input {} has {} channels, but the weight {} with groups={} takes {}", who, x,
         x[1], weight, options.groups, weight[1] * options.groups);
  }
  Dims dims = {x[0], weight[0]};
  for (std::size_t i = 0; i + 2 < x.size(); ++i) {
    const AxisOptions axis = options_at(options, i, x.size() - 2);
    const std::int64_t padded = x[2 + i] + axis.before + axis.after;
    const std::int64_t span = axis.span(weight[2 + i]);
    if (padded < span) {
      fail("{}: on axis {} the weight {} spans {}, but the input {} has only {} with its padding",
           who, 2 + i, weight, span, x, padded);
    }
    dims.push_back((padded - span) / axis.stride + 1);
  }
  return dims;
}

/// The shortest input that gives a convolution's `output`, along one spatial axis.
std::int64_t shortest_input(const ConvolutionOptions& options, const Dims& output,
                            const Dims& weight, std::size_t i) {
  const AxisOptions axis = options_at(options, i, output.size() - 2);
  return (output[2 + i] - 1) * axis.stride + axis.span(weight[2 + i]) - axis.before - axis.after;
}

gemm::Convolution sizes_of(const ConvolutionOptions& options, const Array& input,
                           const Array& weight, const Array& output) {
  gemm::Convolution sizes = {input.dims()[0], input.dims()[1], output.dims()[1], options.groups};
  const std::size_t axes = input.dims().size() - 2;
  for (std::size_t i = 0; i < axes; ++i) {
    const AxisOptions axis = options_at(options, i, axes);
    sizes.windows.push_back({input.dims()[2 + i], output.dims()[2 + i], weight.dims()[2 + i],
                             axis.stride, axis.dilation, axis.before});
  }
  return sizes;
}

template <class T>
gemm::Strided<T> strided(const Array& array) {
  return {array.data<T>(), array.strides()};
}

/// Calls `kernel` with a zero of the element type, the two inputs and the output.
void with_arrays(const KernelArguments& arguments, const auto& kernel) {
  const Array& out = arguments.outputs[0];
  kernels::visit_float(
      out.dtype(), [&](auto zero) { kernel(zero, arguments.inputs[0], arguments.inputs[1], out); });
}

/// The dtype of the result, whose compute dtype both inputs are converted to.
DType settle_dtype(Call& call) {
  const DType dtype = promote_types(call.input(0).dtype, call.input(1).dtype);
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: needs floats, but was given {} and {}; convert one with astype",
                    call.name(), call.input(0).dtype, call.input(1).dtype);
  }
  call.convert(0, compute_dtype(dtype));
  call.convert(1, compute_dtype(dtype));
  return dtype;
}

/// What the three operators share.
struct Bilinear {
  static constexpr int inputs = 2;
  static constexpr Traits traits = {.takes_epilogue = true};
  ConvolutionOptions options;

  void fields(auto& field) {
    field("stride", options.stride);
    field("padding", options.padding);
    field("dilation", options.dilation);
    field("groups", options.groups);
  }
  static Saves saves(int input) { return Saves::input(1 - input); }

  Tensor input_gradient(const Tensor& grad, const Tensor& weight, const Dims& input) const;
  Tensor weight_gradient(const Tensor& x, const Tensor& grad, const Layout& weight) const;
};

/// The cache of `weight`, from the second time that the operator `name` asks for it. A weight in
/// training is read once each way between writes, and its packs would only take up memory.
kernels::PackCache* cache_if_reused(const Array& weight, const char* name) {
  bool reused = weight.packs != nullptr;
  if (reused) {
    // A pack's key is longer, so this entry is only a note.
    weight.packs->find_or_pack({reinterpret_cast<std::intptr_t>(name)}, [&] {
      reused = false;
      return Buffer();
    });
  }
  return reused ? weight.packs : nullptr;
}

struct Convolution : Bilinear {
  static constexpr auto name = "convolution";

  void infer(Call& call) const {
    const Dims dims = convolved_dims(name, options, call.input(0).dims, call.input(1).dims);
    call.output(settle_dtype(call), dims, Order::channels_last);
  }
  void run(const KernelArguments& arguments) const {
    with_arrays(arguments, [&]<class T>(T, const Array& x, const Array& weight, const Array& out) {
      gemm::convolve(sizes_of(options, x, weight, out), strided<const T>(x),
                     strided<const T>(weight), out.data<T>(), arguments.epilogue,
                     cache_if_reused(weight, name));
    });
  }
  Tensor gradient(const Backward& b, int input) const {
    return input == 0 ? input_gradient(b.grad(), b.input(1), b.input_layout(0).dims)
                      : weight_gradient(b.input(0), b.grad(), b.input_layout(1));
  }
};

struct ConvolutionTranspose : Bilinear {
  static constexpr auto name = "convolution_transpose";
  Dims output_padding;
  void fields(auto& field) {
    Bilinear::fields(field);
    field("output_padding", output_padding);
  }

  void infer(Call& call) const {
    const Dims& x = call.input(0).dims;
    const Dims& weight = call.input(1).dims;
    check_options(name, options, x, weight);
    check_option(name, "output_padding", output_padding, x.size() - 2, 0);
    if (x[1] != weight[0]) {
      fail("{}: the input {} has {} channels, but the weight {} takes {}", name, x, x[1], weight,
           weight[0]);
    }
    Dims dims = {x[0], weight[1] * options.groups};
    for (std::size_t i = 0; i + 2 < x.size(); ++i) {
      const std::int64_t extra = value_at(output_padding, i, 0);
      if (extra >= value_at(options.stride, i, 1)) {
        fail("{}: the output_padding {} must be less than the stride, which is {} on axis {}", name,
             output_padding, value_at(options.stride, i, 1), 2 + i);
      }
      dims.push_back(shortest_input(options, x, weight, i) + extra);
      if (x[2 + i] == 0 || dims.back() < 0) {
        fail("{}: axis {} of the input {} is too short for the weight {} and the padding {}", name,
             2 + i, x, weight, options.padding);
      }
    }
    call.output(settle_dtype(call), dims, Order::channels_last);
  }
  void run(const KernelArguments& arguments) const {
    with_arrays(arguments, [&]<class T>(T, const Array& x, const Array& weight, const Array& out) {
      gemm::convolve_input_gradient(sizes_of(options, out, weight, x), strided<const T>(x),
                                    strided<const T>(weight), out.data<T>(), arguments.epilogue,
                                    cache_if_reused(weight, name));
    });
  }
  Tensor gradient(const Backward& b, int input) const {
    return input == 0 ? convolution(b.grad(), b.input(1), options)
                      : weight_gradient(b.grad(), b.input(0), b.input_layout(1));
  }
};

/// From a convolution's input and its output's gradient.
struct ConvolutionWeightGradient : Bilinear {
  static constexpr auto name = "convolution_weight_gradient";
  Dims shape;
  /// The weight's axes from outermost to innermost in memory, which the result copies.
  Dims order;
  void fields(auto& field) {
    Bilinear::fields(field);
    field("shape", shape);
    field("order", order);
  }

  void infer(Call& call) const {
    check_shape(name, shape);
    const Dims expected = convolved_dims(name, options, call.input(0).dims, shape);
    if (call.input(1).dims != expected) {
      fail("{}: the gradient has shape {}, but the convolution gives {}", name, call.input(1).dims,
           expected);
    }
    if (order.size() != shape.size()) {
      fail("{}: the order {} does not list each axis of {} once", name, order, shape);
    }
    const Dims axes = normalize_axes(name, order, static_cast<int>(shape.size()));
    call.output(Layout::dense(settle_dtype(call), shape, axes));
  }
  void run(const KernelArguments& arguments) const {
    with_arrays(arguments, [&]<class T>(T, const Array& x, const Array& grad, const Array& out) {
      gemm::convolve_weight_gradient(sizes_of(options, x, out, grad), strided<const T>(x),
                                     strided<const T>(grad), strided<T>(out), arguments.epilogue);
    });
  }
  Tensor gradient(const Backward& b, int input) const {
    return input == 0 ? input_gradient(b.input(1), b.grad(), b.input_layout(0).dims)
                      : convolution(b.input(0), b.grad(), options);
  }
};

Tensor Bilinear::input_gradient(const Tensor& grad, const Tensor& weight, const Dims& input) const {
  Dims unread;
  for (std::size_t i = 0; i + 2 < input.size(); ++i) {
    unread.push_back(input[2 + i] - shortest_input(options, engine::layout_of(grad).dims,
                                                   engine::layout_of(weight).dims, i));
  }
  return convolution_transpose(grad, weight, options, unread);
}

Tensor Bilinear::weight_gradient(const Tensor& x, const Tensor& grad, const Layout& weight) const {
  return engine::apply(ConvolutionWeightGradient{*this, weight.dims, weight.memory_order()}, x,
                       grad);
}

}  // namespace

Tensor convolution(const Tensor& x, const Tensor& weight, const ConvolutionOptions& options) {
  return engine::apply(Convolution{{options}}, x, weight);
}

Tensor convolution_transpose(const Tensor& x, const Tensor& weight,
                             const ConvolutionOptions& options, const Dims& output_padding) {
  return engine::apply(ConvolutionTranspose{{options}, output_padding}, x, weight);
}

engine::OpList convolution_ops() {
  return engine::op_list<Convolution, ConvolutionTranspose, ConvolutionWeightGradient>;
}

}  // namespace glueball
