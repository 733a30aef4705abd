#pragma once

#include "glueball/nn/block.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/math.h"

namespace glueball::nn {

/// An element-wise function as a layer.
class Activation : public Block {
 public:
  /// The function called `name` in ops/activation.h, or "tanh". Gluon's "softrelu" and "swish" are
  /// other names for "softplus" and "silu".
  explicit Activation(std::string_view name);
  std::string settings() const override { return settings_; }

 protected:
  /// What a layer applies.
  using Function = std::function<Tensor(const Tensor&)>;

  Activation(Function function, std::string settings)
      : function_(std::move(function)), settings_(std::move(settings)) {}
  Tensor forward(const Tensor& x) override { return function_(x); }

 private:
  Function function_;
  std::string settings_;
};

/// `relu` as a layer.
struct ReLU : Activation {
  ReLU() : Activation(relu, "") {}
};

/// `sigmoid` as a layer.
struct Sigmoid : Activation {
  Sigmoid() : Activation(sigmoid, "") {}
};

/// `tanh` as a layer.
struct Tanh : Activation {
  Tanh() : Activation(tanh, "") {}
};

/// `selu` as a layer.
struct SELU : Activation {
  SELU() : Activation(selu, "") {}
};

/// `silu` as a layer.
struct SiLU : Activation {
  SiLU() : Activation(silu, "") {}
};

/// Options of `GELU`.
struct GELUOptions {
  /// Uses `gelu_tanh`.
  bool approximate = false;
};

/// `gelu` as a layer.
struct GELU : Activation {
  using Options = GELUOptions;
  explicit GELU(const Options& options = {})
      : Activation(options.approximate ? gelu_tanh : gelu, options.approximate ? "tanh" : "") {}
};

/// `x` where it is positive, and `slope * x` elsewhere.
struct LeakyReLU : Activation {
  explicit LeakyReLU(double slope = 0.01);
};

/// `x` where it is positive, and `alpha * expm1(x)` elsewhere.
struct ELU : Activation {
  explicit ELU(double alpha = 1);
};

/// `x * sigmoid(beta * x)`.
struct Swish : Activation {
  explicit Swish(double beta = 1);
};

/// Options of `PReLU`.
struct PReLUOptions {
  /// How many slopes there are: 1 for all, or one for each channel on axis 1. With `std::nullopt`
  /// the first input gives the channels.
  std::optional<std::int64_t> in_channels = 1;
  Initializer alpha_init = init::Constant(0.25);
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// A leaky ReLU whose slopes are learnt.
class PReLU : public Block {
 public:
  using Options = PReLUOptions;

  explicit PReLU(const Options& options = {});

  /// The slopes, of shape (in_channels,).
  const Parameter alpha;

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  bool shared_;
};

}  // namespace glueball::nn
