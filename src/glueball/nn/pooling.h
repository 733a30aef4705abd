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

/// What a pooling keeps of each window.
enum class PoolKind : bool { max, average };

/// Pools (batch, channels, spatial...) to the same spatial sizes, whatever those of the input are.
class AdaptivePooling : public Block {
 public:
  std::string type_name() const override;
  std::string settings() const override;

 protected:
  /// With no `output_size`, each channel is one window.
  AdaptivePooling(PoolKind kind, int spatial_rank, const std::optional<PerAxis>& output_size);
  Tensor forward(const Tensor& x) override;

 private:
  PoolKind kind_;
  int spatial_rank_;
  Dims output_size_;
};

/// `adaptive_max_pool` or `adaptive_average_pool` as a layer: `AdaptiveAvgPool2D(7)`.
template <PoolKind Kind, int SpatialRank>
class AdaptivePool : public AdaptivePooling {
 public:
  explicit AdaptivePool(const PerAxis& output_size)
      : AdaptivePooling(Kind, SpatialRank, output_size) {}
};

using AdaptiveMaxPool1D = AdaptivePool<PoolKind::max, 1>;
using AdaptiveMaxPool2D = AdaptivePool<PoolKind::max, 2>;
using AdaptiveMaxPool3D = AdaptivePool<PoolKind::max, 3>;
using AdaptiveAvgPool1D = AdaptivePool<PoolKind::average, 1>;
using AdaptiveAvgPool2D = AdaptivePool<PoolKind::average, 2>;
using AdaptiveAvgPool3D = AdaptivePool<PoolKind::average, 3>;

/// The largest element or the mean of each channel. The spatial axes stay, with size 1.
template <PoolKind Kind, int SpatialRank>
class GlobalPool : public AdaptivePooling {
 public:
  GlobalPool() : AdaptivePooling(Kind, SpatialRank, std::nullopt) {}
};

using GlobalMaxPool1D = GlobalPool<PoolKind::max, 1>;
using GlobalMaxPool2D = GlobalPool<PoolKind::max, 2>;
using GlobalMaxPool3D = GlobalPool<PoolKind::max, 3>;
using GlobalAvgPool1D = GlobalPool<PoolKind::average, 1>;
using GlobalAvgPool2D = GlobalPool<PoolKind::average, 2>;
using GlobalAvgPool3D = GlobalPool<PoolKind::average, 3>;

}  // namespace glueball::nn
