#pragma once

#include "glueball/nn/block.h"
#include "glueball/nn/per_axis.h"
#include "glueball/ops/convolution.h"

namespace glueball::nn {

/// Options of `Conv1D` to `Conv3D`, and of `Conv1DTranspose` to `Conv3DTranspose`.
struct ConvOptions {
  /// By default 1.
  PerAxis stride;
  /// Zeros at both ends of each axis; by default none.
  PerAxis padding;
  /// Lengthens each axis of a transposed convolution's result at its end, by less than the stride.
  PerAxis output_padding;
  /// The step from one tap to the next; by default 1.
  PerAxis dilation;
  /// How many independent groups the channels form.
  std::int64_t groups = 1;
  /// By default the first input gives it.
  std::optional<std::int64_t> in_channels;
  bool use_bias = true;
  Initializer weight_init = init::Xavier();
  Initializer bias_init = init::Constant(0);
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Convolves (batch, in_channels, spatial...) to give (batch, channels, spatial...).
class Convolution : public Block {
 public:
  using Options = ConvOptions;

  std::string type_name() const override;
  std::string settings() const override;

 protected:
  /// Whether a layer applies `convolution` or `convolution_transpose`.
  enum class Direction : bool { forward, transposed };

  Convolution(Direction direction, int spatial_rank, std::int64_t channels,
              const PerAxis& kernel_size, const Options& options);
  Tensor forward(const Tensor& x) override;

 private:
  /// The shape of the weight, for `in_channels` that may be `unknown_size`.
  Dims weight_dims(std::int64_t in_channels) const;

  bool transposed_;
  int spatial_rank_;
  std::int64_t channels_;
  Dims kernel_size_;
  ConvolutionOptions geometry_;
  Dims output_padding_;

 public:
  /// Of shape (channels, in_channels / groups, kernel_size...). Transposed, it is of shape
  /// (in_channels, channels / groups, kernel_size...).
  const Parameter weight;
  /// Of shape (channels,), or undefined.
  const Parameter bias;
};

/// A convolution over `SpatialRank` axes: `Conv2D(16, 3, {.padding = 1})`.
template <int SpatialRank>
class Conv : public Convolution {
 public:
  Conv(std::int64_t channels, const PerAxis& kernel_size, const Options& options = {})
      : Convolution(Direction::forward, SpatialRank, channels, kernel_size, options) {}
};

using Conv1D = Conv<1>;
using Conv2D = Conv<2>;
using Conv3D = Conv<3>;

/// The transpose of a convolution, whose stride raises the resolution. An axis of size `n` gives
/// `(n - 1) * stride - 2 * padding + dilation * (kernel_size - 1) + output_padding + 1`.
template <int SpatialRank>
class ConvTranspose : public Convolution {
 public:
  ConvTranspose(std::int64_t channels, const PerAxis& kernel_size, const Options& options = {})
      : Convolution(Direction::transposed, SpatialRank, channels, kernel_size, options) {}
};

using Conv1DTranspose = ConvTranspose<1>;
using Conv2DTranspose = ConvTranspose<2>;
using Conv3DTranspose = ConvTranspose<3>;

}  // namespace glueball::nn
