#include "glueball/nn/convolution.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::nn {
namespace {

Dims checked_output_padding(bool transposed, const Dims& output_padding) {
  if (!transposed && !output_padding.empty()) {
    fail("Conv: output_padding is only for a transposed convolution");
  }
  return output_padding;
}

}  // namespace

Convolution::Convolution(Direction direction, int spatial_rank, std::int64_t channels,
                         const PerAxis& kernel_size, const Options& options)
    : Block(options.params),
      transposed_(direction == Direction::transposed),
      spatial_rank_(spatial_rank),
      channels_(positive("Conv: channels", channels)),
      kernel_size_(window_sizes("Conv: kernel_size", kernel_size.values, spatial_rank)),
      geometry_{.stride = options.stride.values,
                .padding = options.padding.values,
                .dilation = options.dilation.values,
                .groups = positive("Conv: groups", options.groups)},
      output_padding_(checked_output_padding(transposed_, options.output_padding.values)),
      weight(params().create(
          "weight", weight_dims(positive_or_unknown("Conv: in_channels", options.in_channels)),
          {.init = options.weight_init, .dtype = options.dtype})),
      bias(options.use_bias ? params().create("bias", {channels},
                                              {.init = options.bias_init, .dtype = options.dtype})
                            : Parameter()) {}

Dims Convolution::weight_dims(std::int64_t in_channels) const {
  const std::int64_t groups = geometry_.groups;
  for (const std::int64_t count : {channels_, in_channels}) {
    if (count != unknown_size && count % groups != 0) {
      fail("{}: {} channels do not divide into {} groups", label(), count, groups);
    }
  }
  const std::int64_t per_group = in_channels == unknown_size ? unknown_size : in_channels / groups;
  Dims dims = transposed_ ? Dims{in_channels, channels_ / groups} : Dims{channels_, per_group};
  dims.append(kernel_size_.begin(), kernel_size_.end());
  return dims;
}

std::string Convolution::type_name() const {
  return fmt::format("Conv{}D{}", spatial_rank_, transposed_ ? "Transpose" : "");
}

std::string Convolution::settings() const {
  const std::int64_t stored = (*weight.shape())[transposed_ ? 0 : 1];
  const std::int64_t groups = geometry_.groups;
  return fmt::format(
      "{} -> {}, kernel_size={}{}{}{}{}{}{}",
      stored == unknown_size ? "?" : std::to_string(transposed_ ? stored : stored * groups),
      channels_, kernel_size_, setting("stride", geometry_.stride),
      setting("padding", geometry_.padding), setting("output_padding", output_padding_),
      setting("dilation", geometry_.dilation), groups == 1 ? "" : setting("groups", {groups}),
      bias.defined() ? "" : ", no bias");
}

Tensor Convolution::forward(const Tensor& x) {
  check_spatial_rank(*this, x, spatial_rank_);
  fit_to_input(*this, weight, x, weight_dims(dims_of(x)[1]));
  Tensor product = transposed_ ? convolution_transpose(x, weight.data(), geometry_, output_padding_)
                               : convolution(x, weight.data(), geometry_);
  if (!bias.defined()) {
    return product;
  }
  fit_to_input(*this, bias, x, {channels_});
  return product + with_trailing_axes(bias.data(), spatial_rank_);
}

}  // namespace glueball::nn
