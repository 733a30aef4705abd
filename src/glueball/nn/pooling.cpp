#include "glueball/nn/pooling.h"

#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/reduction.h"

namespace glueball::nn {

Pooling::Pooling(int spatial_rank, const PerAxis& size, const MaxPoolOptions& options)
    : averages_(false),
      windows_{.size = window_sizes("MaxPool: size", size.values, spatial_rank),
               .stride = options.stride.values,
               .padding = options.padding.values,
               .dilation = options.dilation.values,
               .ceil_mode = options.ceil_mode} {}

Pooling::Pooling(int spatial_rank, const PerAxis& size, const AvgPoolOptions& options)
    : averages_(true),
      windows_{.size = window_sizes("AvgPool: size", size.values, spatial_rank),
               .stride = options.stride.values,
               .padding = options.padding.values,
               .ceil_mode = options.ceil_mode,
               .count_include_pad = options.count_include_pad} {}

std::string Pooling::type_name() const {
  return fmt::format("{}Pool{}D", averages_ ? "Avg" : "Max", windows_.size.size());
}

std::string Pooling::settings() const {
  return fmt::format("size={}{}{}{}{}{}", windows_.size, setting("stride", windows_.stride),
                     setting("padding", windows_.padding), setting("dilation", windows_.dilation),
                     windows_.ceil_mode ? ", ceil_mode" : "",
                     windows_.count_include_pad ? "" : ", padding not counted");
}

Tensor Pooling::forward(const Tensor& x) {
  check_spatial_rank(*this, x, static_cast<int>(windows_.size.size()));
  return averages_ ? average_pool(x, windows_) : max_pool(x, windows_);
}

AdaptivePooling::AdaptivePooling(PoolKind kind, int spatial_rank,
                                 const std::optional<PerAxis>& output_size)
    : kind_(kind),
      spatial_rank_(spatial_rank),
      output_size_(
          output_size ? window_sizes("AdaptivePool: output_size", output_size->values, spatial_rank)
                      : Dims()) {}

std::string AdaptivePooling::type_name() const {
  return fmt::format("{}{}Pool{}D", output_size_.empty() ? "Global" : "Adaptive",
                     kind_ == PoolKind::average ? "Avg" : "Max", spatial_rank_);
}

std::string AdaptivePooling::settings() const {
  return output_size_.empty() ? "" : fmt::format("output_size={}", output_size_);
}

Tensor AdaptivePooling::forward(const Tensor& x) {
  check_spatial_rank(*this, x, spatial_rank_);
  const Dims size = output_size_.empty() ? Dims{1} : output_size_;
  if (kind_ == PoolKind::max) {
    return adaptive_max_pool(x, size);
  }
  if (size != Dims(size.size(), 1)) {
    return adaptive_average_pool(x, size);
  }
  // A window as large as an image needs the accuracy of a reduction's tree.
  Dims axes(spatial_rank_, 0);
  std::iota(axes.begin(), axes.end(), 2);
  return mean(x, axes, {.keepdims = true});
}

}  // namespace glueball::nn
