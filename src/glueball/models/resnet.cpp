#include "glueball/models/resnet.h"

#include "glueball/base/fail.h"
#include "glueball/models/conv_norm.h"
#include "glueball/models/layouts.h"
#include "glueball/models/support.h"
#include "glueball/nn/pooling.h"
#include "glueball/nn/sealed.h"
#include "glueball/nn/sequential.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"

namespace glueball::models {
namespace {

constexpr std::int64_t bottleneck_ratio = 4;

class Residual : public nn::Block {
 public:
  Residual(std::int64_t in, std::int64_t out, std::int64_t stride, bool bottleneck) {
    auto& body = add<nn::Sequential>("body");
    if (bottleneck) {
      const std::int64_t inner = out / bottleneck_ratio;
      body.append(ConvNorm(in, inner, 1, {.activation = relu}));
      body.append(ConvNorm(inner, inner, 3, {.stride = stride, .activation = relu}));
      body.append(ConvNorm(inner, out, 1));
    } else {
      body.append(ConvNorm(in, out, 3, {.stride = stride, .activation = relu}));
      body.append(ConvNorm(out, out, 3));
    }
    if (in == out && stride == 1) {
      add<nn::Identity>("shortcut");
    } else {
      add<ConvNorm>("shortcut", in, out, 1, ConvNormOptions{.stride = stride});
    }
  }

 protected:
  Tensor forward(const Tensor& x) override {
    // The shortcut comes first, so that the sum can fuse into the body's last convolution.
    const Tensor shortcut = child(*this, "shortcut")(x);
    return relu(child(*this, "body")(x) + shortcut);
  }
};

const bool sealed = nn::seal({typeid(ResNet), typeid(Residual)});

}  // namespace

const ResNetLayout& resnet_layout(std::int64_t depth) {
  std::string known;
  for (const ResNetLayout& layout : resnet_layouts) {
    if (layout.depth == depth) {
      return layout;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", layout.depth);
  }
  fail("ResNet: there is no depth {}; choose from {}", depth, known);
}

ResNet::ResNet(const Options& options) : options_(options) {
  const ResNetLayout& layout = resnet_layout(options.depth);
  const std::int64_t in = checked_size("ResNet: in_channels", options.in_channels);
  std::int64_t channels = checked_size("ResNet: width", options.width);
  if (options.small_stem) {
    add<ConvNorm>("stem", in, channels, 3, ConvNormOptions{.activation = relu});
    add<nn::Identity>("pool");
  } else {
    add<ConvNorm>("stem", in, channels, 7, ConvNormOptions{.stride = 2, .activation = relu});
    add<nn::MaxPool2D>("pool", 3, {.stride = 2, .padding = 1});
  }
  auto& stages = add<nn::Sequential>("stages");
  for (std::size_t s = 0; s < layout.blocks.size(); ++s) {
    auto& stage = stages.append(std::make_shared<nn::Sequential>());
    const std::int64_t out = (options.width << s) * (layout.bottleneck ? bottleneck_ratio : 1);
    for (std::int64_t b = 0; b < layout.blocks[s]; ++b) {
      stage.append(Residual(channels, out, s > 0 && b == 0 ? 2 : 1, layout.bottleneck));
      channels = out;
    }
  }
  add("head", classifier("ResNet: classes", channels, options.classes));
}

Tensor ResNet::forward(const Tensor& x) {
  const Tensor features = child(*this, "stages")(child(*this, "pool")(child(*this, "stem")(x)));
  return child(*this, "head")(mean(features, {2, 3}));
}

}  // namespace glueball::models
