#pragma once

#include "glueball/nn/block.h"

namespace glueball::models {

/// Options of `ConvNorm`.
struct ConvNormOptions {
  std::int64_t stride = 1;
  std::int64_t groups = 1;
  /// Applied last. By default there is none.
  Tensor (*activation)(const Tensor&) = nullptr;
};

/// What the image models are made of: the children "conv", which is padded to keep the size and has
/// no bias, and "norm", a `BatchNorm`.
class ConvNorm : public nn::Block {
 public:
  using Options = ConvNormOptions;

  ConvNorm(std::int64_t in_channels, std::int64_t channels, std::int64_t kernel_size,
           const Options& options = {});

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  Tensor (*activation_)(const Tensor&);
};

}  // namespace glueball::models
