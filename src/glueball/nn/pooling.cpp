#include "glueball/nn/pooling.h"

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

Tensor GlobalAvgPool2D::forward(const Tensor& x) {
  check_spatial_rank(*this, x, 2);
  return mean(x, {2, 3}, {.keepdims = true});
}

}  // namespace glueball::nn
