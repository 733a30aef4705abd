#pragma once

#include "glueball/nn/block.h"
#include "glueball/nn/per_axis.h"
#include "glueball/ops/pooling.h"

namespace glueball::nn {

/// Options of `MaxPool1D`, `MaxPool2D` and `MaxPool3D`.
struct MaxPoolOptions {
  /// By default the size of the window.
  PerAxis stride;
  /// At both ends of each axis; by default none.
  PerAxis padding;
  /// The step from one tap to the next; by default 1.
  PerAxis dilation;
  /// Adds a last window that hangs over the end.
  bool ceil_mode = false;
};

/// Options of `AvgPool1D`, `AvgPool2D` and `AvgPool3D`.
struct AvgPoolOptions {
  /// By default the size of the window.
  PerAxis stride;
  /// At both ends of each axis; by default none.
  PerAxis padding;
  /// Adds a last window that hangs over the end.
  bool ceil_mode = false;
  /// Whether the padding counts, as zeros.
  bool count_include_pad = true;
};

/// Reduces each window of (batch, channels, spatial...) to one value.
class Pooling : public Block {
 public:
  std::string type_name() const override;
  std::string settings() const override;

 protected:
  Pooling(int spatial_rank, const PerAxis& size, const MaxPoolOptions& options);
  Pooling(int spatial_rank, const PerAxis& size, const AvgPoolOptions& options);
  Tensor forward(const Tensor& x) override;

 private:
  bool averages_;
  PoolOptions windows_;
};

/// Pooling over `SpatialRank` axes, of the kind that `Kind` gives options for: `MaxPool2D(2)`.
template <class Kind, int SpatialRank>
class Pool : public Pooling {
 public:
  using Options = Kind;

  explicit Pool(const PerAxis& size = 2, const Options& options = {})
      : Pooling(SpatialRank, size, options) {}
};

using MaxPool1D = Pool<MaxPoolOptions, 1>;
using MaxPool2D = Pool<MaxPoolOptions, 2>;
using MaxPool3D = Pool<MaxPoolOptions, 3>;
using AvgPool1D = Pool<AvgPoolOptions, 1>;
using AvgPool2D = Pool<AvgPoolOptions, 2>;
using AvgPool3D = Pool<AvgPoolOptions, 3>;

/// The mean of each channel, which takes (batch, channels, height, width) to
/// (batch, channels, 1, 1).
class GlobalAvgPool2D : public Block {
 protected:
  Tensor forward(const Tensor& x) override;
};

}  // namespace glueball::nn
