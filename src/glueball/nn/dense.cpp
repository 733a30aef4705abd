#include "glueball/nn/dense.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"

namespace glueball::nn {

Dense::Dense(std::int64_t units, const Options& options)
    : Block(options.params),
      weight(params().create("weight",
                             {positive("Dense: units", units),
                              positive_or_unknown("Dense: in_units", options.in_units)},
                             {.init = options.weight_init, .dtype = options.dtype})),
      bias(options.use_bias ? params().create("bias", {units},
                                              {.init = options.bias_init, .dtype = options.dtype})
                            : Parameter()),
      units_(units) {}

std::string Dense::settings() const {
  const std::int64_t in_units = (*weight.shape())[1];
  return fmt::format("{} -> {}{}", in_units == unknown_size ? "?" : std::to_string(in_units),
                     units_, bias.defined() ? "" : ", no bias");
}

Tensor Dense::forward(const Tensor& x) {
  if (x.rank() == 0) {
    fail("{}: it maps the last axis, but the input has none", label());
  }
  fit_to_input(*this, weight, x, {units_, dims_of(x).back()});
  Tensor product = matmul(x, transpose(weight.data()));
  if (!bias.defined()) {
    return product;
  }
  fit_to_input(*this, bias, x, {units_});
  return product + bias.data();
}

}  // namespace glueball::nn
