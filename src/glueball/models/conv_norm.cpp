#include "glueball/models/conv_norm.h"

#include "glueball/nn/convolution.h"
#include "glueball/nn/normalization.h"
#include "glueball/nn/sealed.h"
#include "glueball/nn/sequence_support.h"

namespace glueball::models {
namespace {

// Only the library builds one, so its activation is no user's.
const bool sealed = nn::seal({typeid(ConvNorm)});

}  // namespace

ConvNorm::ConvNorm(std::int64_t in_channels, std::int64_t channels, std::int64_t kernel_size,
                   const Options& options)
    : activation_(options.activation) {
  add<nn::Conv2D>("conv", channels, kernel_size,
                  {.stride = options.stride,
                   .padding = kernel_size / 2,
                   .groups = options.groups,
                   .in_channels = in_channels,
                   .use_bias = false,
                   .weight_init = init::Kaiming({.fan = init::Fan::out})});
  add<nn::BatchNorm>("norm", {.in_channels = channels});
}

Tensor ConvNorm::forward(const Tensor& x) {
  Tensor y = child(*this, "norm")(child(*this, "conv")(x));
  return activation_ != nullptr ? activation_(y) : std::move(y);
}

}  // namespace glueball::models
