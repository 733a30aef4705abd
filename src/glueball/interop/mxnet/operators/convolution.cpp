#include "glueball/ops/convolution.h"

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/layer_support.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

/// The attributes of both directions.
struct Filters : Window {
  Filters(Op& op, bool no_bias)
      : Window(op),
        count(count_attribute(op, "num_filter")),
        options{.stride = stride,
                .padding = pad,
                .dilation = per_axis(op, "dilate", 1),
                .groups = op.integer("num_group", 1)} {
    op.check(options.groups >= 1 && count % options.groups == 0, "num_group",
             "a divisor of num_filter");
    op.inputs = {"data", weight_input("weight")};
    if (!op.flag("no_bias", no_bias)) {
      op.inputs.push_back(filled_input("bias", 0));
    }
    op.settings = fmt::format("{}, {}", settings(), count);
  }

  std::int64_t input_channels(const ShapeInference& shapes) const {
    const std::int64_t channels = data_size(shapes, channels_last ? -1 : 1);
    if (channels != unknown_size && channels % options.groups != 0) {
      fail("its input's {} channels do not divide into {} groups", channels, options.groups);
    }
    return channels;
  }

  /// The shape of a weight whose axes of channels have these sizes.
  Dims weight_dims(std::int64_t first, std::int64_t second) const {
    Dims dims = {first};
    if (!channels_last) {
      dims.push_back(second);
    }
    std::copy(kernel.begin(), kernel.end(), std::back_inserter(dims));
    if (channels_last) {
      dims.push_back(second);
    }
    return dims;
  }

  /// The node's output, from the product `y`.
  Tensor finish(const Tensor& y, const Tensor& bias) const {
    Dims column(kernel.size() + 1, 1);
    column[0] = count;
    return to_layout(bias.defined() ? y + reshape(bias, column) : y);
  }

  std::int64_t count;
  ConvolutionOptions options;
};

void convolution_row(Op& op) {
  const Filters filters(op, /*no_bias=*/false);
  op.shapes = [=](ShapeInference& shapes) {
    const std::int64_t channels = filters.input_channels(shapes);
    const std::int64_t seen =
        channels == unknown_size ? unknown_size : channels / filters.options.groups;
    shapes.require(operand(1), filters.weight_dims(filters.count, seen));
    shapes.require(operand(2), {filters.count});
  };
  op.run = [=](const Call& x) {
    check_weight(x[1], filters.weight_dims(filters.count, unknown_size));
    const Tensor data = filters.to_channels_first(x[0]);
    return filters.finish(convolution(data, filters.to_channels_first(x[1]), filters.options),
                          x[2]);
  };
}

/// The transposed convolution whose padding brings the output to the sizes `target`.
Tensor deconvolve_to(const Tensor& x, const Tensor& weight, const Filters& filters,
                     const Dims& target) {
  ConvolutionOptions options = filters.options;
  Dims extra;
  for (int i = 0; i < std::ssize(target); ++i) {
    const std::int64_t whole =
        options.stride[i] * (x.size(i + 2) - 1) + options.dilation[i] * (filters.kernel[i] - 1) + 1;
    if (whole < target[i]) {
      fail("the target_shape {} is too large for an input of shape {}", target, x.shape());
    }
    options.padding[i] = ceil_div(whole - target[i], 2);
    extra.push_back((whole - target[i]) % 2);
  }
  return convolution_transpose(x, weight, options, extra);
}

void deconvolution_row(Op& op) {
  const Filters filters(op, /*no_bias=*/true);
  const Dims extra = filters.per_axis(op, "adj", 0);
  const Dims target = filters.per_axis(op, "target_shape", 0);
  const std::int64_t per_group = filters.count / filters.options.groups;
  op.shapes = [=](ShapeInference& shapes) {
    shapes.require(operand(1), filters.weight_dims(filters.input_channels(shapes), per_group));
    shapes.require(operand(2), {filters.count});
  };
  op.run = [=](const Call& x) {
    check_weight(x[1], filters.weight_dims(unknown_size, per_group));
    const Tensor data = filters.to_channels_first(x[0]);
    const Tensor weight = filters.to_channels_first(x[1]);
    return filters.finish(target == Dims(target.size(), 0)
                              ? convolution_transpose(data, weight, filters.options, extra)
                              : deconvolve_to(data, weight, filters, target),
                          x[2]);
  };
}

}  // namespace

Rows convolution_rows() {
  return {
      {"Convolution Convolution_v1 _npx_convolution", convolution_row},
      {"Deconvolution _npx_deconvolution", deconvolution_row},
  };
}

}  // namespace glueball::mxnet
