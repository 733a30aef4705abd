#pragma once

#include "glueball/nn/block.h"
#include "glueball/nn/per_axis.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/resampling.h"
#include "glueball/ops/shape.h"

namespace glueball::nn {

/// Merges all the axes after the batch into one.
class Flatten : public Block {
 protected:
  Tensor forward(const Tensor& x) override {
    return x.rank() == 1 ? expand_dims(x, 1) : flatten(x, 1);
  }
};

/// Options of `Pad1D`, `Pad2D` and `Pad3D`.
struct PadOptions {
  PadMode mode = PadMode::constant;
  /// What fills the border in the constant mode.
  double value = 0;
};

/// Puts a border around the spatial axes of (batch, channels, spatial...).
class Padding : public Block {
 public:
  using Options = PadOptions;

  std::string type_name() const override;
  std::string settings() const override;

 protected:
  Padding(int spatial_rank, const PerAxis& padding, const Options& options);
  Tensor forward(const Tensor& x) override;

 private:
  int spatial_rank_;
  Dims padding_;
  Options options_;
};

/// Padding of `SpatialRank` axes: `Pad2D(1, {.mode = PadMode::reflect})`. Two widths for each axis
/// are all those before, and then all those after.
template <int SpatialRank>
class Pad : public Padding {
 public:
  explicit Pad(const PerAxis& padding, const Options& options = {})
      : Padding(SpatialRank, padding, options) {}
};

using Pad1D = Pad<1>;
using Pad2D = Pad<2>;
using Pad3D = Pad<3>;

/// `interpolate` as a layer, over any number of spatial axes: `Upsample({.scale_factor = {2}})`.
class Upsample : public Block {
 public:
  using Options = InterpolateOptions;

  explicit Upsample(Options options);
  std::string settings() const override;

 protected:
  Tensor forward(const Tensor& x) override { return interpolate(x, options_); }

 private:
  Options options_;
};

/// `pixel_shuffle` as a layer.
class Shuffling : public Block {
 public:
  std::string type_name() const override;
  std::string settings() const override;

 protected:
  Shuffling(int spatial_rank, const PerAxis& factor);
  Tensor forward(const Tensor& x) override;

 private:
  Dims factor_;
};

/// Trades channels for resolution along `SpatialRank` axes: `PixelShuffle2D(2)`.
template <int SpatialRank>
class PixelShuffle : public Shuffling {
 public:
  explicit PixelShuffle(const PerAxis& factor) : Shuffling(SpatialRank, factor) {}
};

using PixelShuffle1D = PixelShuffle<1>;
using PixelShuffle2D = PixelShuffle<2>;
using PixelShuffle3D = PixelShuffle<3>;

}  // namespace glueball::nn
