#include "bindings/define.h"
#include "bindings/resampling.h"
#include "glueball/ops/convolution.h"
#include "glueball/ops/ctc.h"
#include "glueball/ops/normalization.h"
#include "glueball/ops/pooling.h"

namespace glueball::python {
namespace {

Tensor convolved(const Tensor& x, const Tensor& weight, const Dims& stride, const Dims& padding,
                 const Dims& dilation, std::int64_t groups) {
  return convolution(
      x, weight, {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
}

Tensor spread(const Tensor& x, const Tensor& weight, const Dims& stride, const Dims& padding,
              const Dims& dilation, std::int64_t groups, const Dims& output_padding) {
  return convolution_transpose(
      x, weight, {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups},
      output_padding);
}

Tensor largest(const Tensor& x, const Dims& size, const std::optional<Dims>& stride,
               const Dims& padding, const Dims& dilation, bool ceil_mode) {
  return max_pool(x, {size, stride.value_or(size), padding, dilation, ceil_mode});
}

Tensor averaged(const Tensor& x, const Dims& size, const std::optional<Dims>& stride,
                const Dims& padding, const Dims& dilation, bool ceil_mode, bool count_include_pad) {
  return average_pool(
      x, {size, stride.value_or(size), padding, dilation, ceil_mode, count_include_pad});
}

Tensor normalized(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const std::optional<Tensor>& gamma, const std::optional<Tensor>& beta,
                  double epsilon) {
  return batch_norm(x, mean, variance, gamma.value_or(Tensor()), beta.value_or(Tensor()), epsilon);
}

nb::object moments(const Tensor& x) {
  const Moments result = releasing_gil(channel_moments)(x);
  return result_class("Moments")(result.mean, result.variance);
}

Tensor interpolated(const Tensor& x, const std::optional<Shape>& size,
                    const std::optional<Factors>& scale_factor, std::string_view mode,
                    bool align_corners) {
  return interpolate(x, interpolate_options(size, scale_factor, mode, align_corners));
}

Tensor aligned_loss(const Tensor& logits, const Tensor& labels,
                    const std::optional<Tensor>& input_lengths,
                    const std::optional<Tensor>& label_lengths, std::int64_t blank) {
  return ctc_loss(logits, labels,
                  {input_lengths.value_or(Tensor()), label_lengths.value_or(Tensor()), blank});
}

constexpr auto interpolate_documentation = R"(Resizes (batch, channels, spatial...).

Args:
    x: The tensor.
    size: The spatial sizes of the result: one number, or one for each axis.
    scale_factor: Or else what they are multiplied by, before they are rounded down.
    mode: "nearest", or "linear", which over two or three axes is bilinear or trilinear.
    align_corners: Makes "linear" match the centres of the corner elements instead of their edges.)";

constexpr auto ctc_documentation =
    R"(Minus the log-probability of all the alignments of each sample.

A sample that has none gives infinity, and a gradient of zero.

Args:
    logits: Of shape (batch, frames, classes).
    labels: Integers of shape (batch, length).
    input_lengths: How many frames of each sample count. By default, all.
    label_lengths: How many labels do. By default, those before the padding of negative ones.
    blank: The class that stands for no label, which counts from the end if it is negative.)";

void bind_resampling(nb::module_& module) {
  define(module, "interpolate", interpolate_documentation, interpolated, "x"_a, nb::kw_only(),
         "size"_a = nb::none(), "scale_factor"_a = nb::none(), "mode"_a = "nearest",
         "align_corners"_a = false);
  define(module, "adaptive_average_pool",
         "The means of windows that take the spatial axes to `output_size`.", adaptive_average_pool,
         "x"_a, "output_size"_a);
  define(module, "adaptive_max_pool",
         "The maxima of windows that take the spatial axes to `output_size`.", adaptive_max_pool,
         "x"_a, "output_size"_a);
  define(module, "pixel_shuffle", "Moves channels into spatial blocks of `factor` places.",
         pixel_shuffle, "x"_a, "factor"_a);
}

}  // namespace

InterpolateOptions interpolate_options(const std::optional<Shape>& size,
                                       const std::optional<Factors>& scale_factor,
                                       std::string_view mode, bool align_corners) {
  const Factors factors = scale_factor.value_or(std::vector<double>());
  const double* one = std::get_if<double>(&factors);
  return {
      .size = size.value_or(Shape()),
      .scale_factor = one != nullptr ? std::vector{*one} : std::get<1>(factors),
      .mode = static_cast<Interpolation>(choice("interpolate: mode", mode, {"nearest", "linear"})),
      .align_corners = align_corners};
}

void bind_spatial(nb::module_& module) {
  bind_resampling(module);
  define(module, "ctc_loss", ctc_documentation, aligned_loss, "logits"_a, "labels"_a, nb::kw_only(),
         "input_lengths"_a = nb::none(), "label_lengths"_a = nb::none(), "blank"_a = -1);
  const auto padding = "padding"_a = 0;
  const auto dilation = "dilation"_a = 1;
  define(
      module, "convolution",
      "Convolves `x`, (batch, in, spatial...), with `weight`, (out, in / groups, taps...).\n\n"
      "An option has a value for each of the 1 to 3 spatial axes, or one for all. `padding` may\n"
      "have two an axis: all those before, then all those after. The kernel is not flipped.",
      convolved, "x"_a, "weight"_a, nb::kw_only(), "stride"_a = 1, padding, dilation,
      "groups"_a = 1);
  define(module, "convolution_transpose",
         "The transpose of `convolution`, with a `weight` of (in, out / groups, taps...).\n\n"
         "`output_padding`, less than the stride, lengthens each spatial axis at its end.",
         spread, "x"_a, "weight"_a, nb::kw_only(), "stride"_a = 1, padding, dilation,
         "groups"_a = 1, "output_padding"_a = 0);
  define(module, "max_pool",
         "The largest element of each window over the spatial axes. The stride defaults to `size`.",
         largest, "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), padding, dilation,
         "ceil_mode"_a = false);
  define(module, "average_pool",
         "The mean of each window over the spatial axes. The stride defaults to `size`.", averaged,
         "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), padding, dilation,
         "ceil_mode"_a = false, "count_include_pad"_a = true);
  define(module, "batch_norm",
         "`(x - mean) / sqrt(variance + epsilon) * gamma + beta`, by channel, which is axis 1.\n\n"
         "To train, pass the `channel_moments` of `x`.",
         normalized, "x"_a, "mean"_a, "variance"_a, "gamma"_a = nb::none(), "beta"_a = nb::none(),
         nb::kw_only(), "epsilon"_a = 1e-5);
  module.def("channel_moments", moments,
             nb::sig("def channel_moments(x: TensorLike, /) -> glueball._results.Moments"),
             "The mean and the biased variance of each channel, which is axis 1.");
}

}  // namespace glueball::python
