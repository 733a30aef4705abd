#include "glueball/models/mobilenet.h"

#include "glueball/base/fail.h"
#include "glueball/models/conv_norm.h"
#include "glueball/models/layouts.h"
#include "glueball/models/support.h"
#include "glueball/nn/dropout.h"
#include "glueball/nn/sealed.h"
#include "glueball/nn/sequential.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"

namespace glueball::models {
namespace {

constexpr double max_multiplier = 1000;

Tensor relu6(const Tensor& x) { return clip(x, 0, 6); }

/// The multiple of 8 that is nearest to the product, or the next if that would lose over a tenth.
std::int64_t scaled(std::int64_t channels, double multiplier) {
  const double exact = static_cast<double>(channels) * multiplier;
  const std::int64_t rounded = static_cast<std::int64_t>(exact + 4) / 8 * 8;
  return static_cast<double>(rounded) < 0.9 * exact ? rounded + 8 : rounded;
}

class InvertedResidual : public nn::Block {
 public:
  InvertedResidual(std::int64_t in, std::int64_t out, std::int64_t stride, std::int64_t expansion)
      : adds_input_(in == out && stride == 1) {
    auto& body = add<nn::Sequential>("body");
    const std::int64_t inner = in * expansion;
    if (expansion > 1) {
      body.append(ConvNorm(in, inner, 1, {.activation = relu6}));
    }
    body.append(
        ConvNorm(inner, inner, 3, {.stride = stride, .groups = inner, .activation = relu6}));
    body.append(ConvNorm(inner, out, 1));
  }

 protected:
  Tensor forward(const Tensor& x) override {
    Tensor y = child(*this, "body")(x);
    return adds_input_ ? y + x : std::move(y);
  }

 private:
  bool adds_input_;
};

const bool sealed = nn::seal({typeid(MobileNetV2), typeid(InvertedResidual)});

}  // namespace

MobileNetV2::MobileNetV2(const Options& options) : options_(options) {
  const double multiplier = options.multiplier;
  if (!(multiplier > 0 && multiplier <= max_multiplier)) {
    fail("MobileNetV2: multiplier must be above 0 and at most {}, but is {}", max_multiplier,
         multiplier);
  }
  auto& features = add<nn::Sequential>("features");
  std::int64_t channels = scaled(32, multiplier);
  features.append(ConvNorm(checked_size("MobileNetV2: in_channels", options.in_channels), channels,
                           3, {.stride = 2, .activation = relu6}));
  for (const MobileNetV2Stage& stage : mobilenet_v2_stages) {
    const std::int64_t out = scaled(stage.channels, multiplier);
    for (std::int64_t b = 0; b < stage.blocks; ++b) {
      features.append(InvertedResidual(channels, out, b == 0 ? stage.stride : 1, stage.expansion));
      channels = out;
    }
  }
  const std::int64_t last = scaled(1280, std::max(multiplier, 1.0));
  features.append(ConvNorm(channels, last, 1, {.activation = relu6}));
  add<nn::Dropout>("dropout", options.dropout);
  add("head", classifier("MobileNetV2: classes", last, options.classes));
}

Tensor MobileNetV2::forward(const Tensor& x) {
  const Tensor pooled = mean(child(*this, "features")(x), {2, 3});
  return child(*this, "head")(child(*this, "dropout")(pooled));
}

}  // namespace glueball::models
