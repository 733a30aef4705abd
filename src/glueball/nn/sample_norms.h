#pragma once

#include "glueball/nn/block.h"
#include "glueball/nn/per_axis.h"

// Layers that normalise each sample by its own statistics, in training and in prediction alike.

namespace glueball::nn {

/// Options of `LayerNorm`.
struct LayerNormOptions {
  /// The axis, or the axes, that the statistics are taken over. By default the last.
  PerAxis axis;
  double epsilon = 1e-5;
  /// Whether there is a `gamma`.
  bool scale = true;
  /// Whether there is a `beta`.
  bool center = true;
  /// The size of each of those axes. By default the first input gives them.
  PerAxis in_channels;
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Options of `RMSNorm`, which mean what those of `LayerNorm` do.
struct RMSNormOptions {
  PerAxis axis;
  double epsilon = 1e-5;
  bool scale = true;
  PerAxis in_channels;
  DType dtype = DType::float32;
  std::optional<Path> params;
};

/// Options of `GroupNorm` and `InstanceNorm`, which mean what those of `LayerNorm` do.
struct ChannelNormOptions {
  double epsilon = 1e-5;
  bool scale = true;
  bool center = true;
  std::optional<std::int64_t> in_channels;
  DType dtype = DType::float32;
  std::optional<Path> params;
};

/// What the four layers below share.
class SampleNorm : public Block {
 public:
  std::string settings() const override;

 protected:
  /// `options.axis` lists the axes that `gamma` and `beta` run along.
  SampleNorm(std::string_view name, const LayerNormOptions& options);
  Tensor forward(const Tensor& x) final;
  /// The result, from the values of `gamma` and `beta`, which may be undefined.
  virtual Tensor normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const = 0;

  const Dims& axes() const { return axes_; }
  double epsilon() const { return epsilon_; }

 private:
  Dims axes_;
  Dims sizes_;
  double epsilon_;

 public:
  /// The learnt scale and shift. Either may be undefined.
  const Parameter gamma;
  const Parameter beta;
};

/// `layer_norm` as a layer.
class LayerNorm : public SampleNorm {
 public:
  using Options = LayerNormOptions;

  explicit LayerNorm(const Options& options = {}) : SampleNorm("LayerNorm", options) {}
  std::string settings() const override;

 private:
  Tensor normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const override;
};

/// `rms_norm` as a layer. It has no `beta`.
class RMSNorm : public SampleNorm {
 public:
  using Options = RMSNormOptions;

  explicit RMSNorm(const Options& options = {});
  std::string settings() const override;

 private:
  Tensor normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const override;
};

/// `group_norm` as a layer.
class GroupNorm : public SampleNorm {
 public:
  using Options = ChannelNormOptions;

  explicit GroupNorm(std::int64_t groups, const Options& options = {});
  std::string settings() const override;

 private:
  Tensor normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const override;

  std::int64_t groups_;
};

/// `instance_norm` as a layer.
class InstanceNorm : public SampleNorm {
 public:
  using Options = ChannelNormOptions;

  explicit InstanceNorm(const Options& options = {});

 private:
  Tensor normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const override;
};

}  // namespace glueball::nn
