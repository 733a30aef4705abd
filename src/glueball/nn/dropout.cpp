#include "glueball/nn/dropout.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/ops/random.h"
#include "glueball/ops/unchanged.h"

namespace glueball::nn {

Dropout::Dropout(double rate) : rate_(rate) {
  if (!(rate >= 0 && rate <= 1)) {
    fail("Dropout: rate must be from 0 to 1, but is {}", rate);
  }
}

std::string Dropout::settings() const { return fmt::format("{}", rate_); }

Tensor Dropout::forward(const Tensor& x) {
  return autograd::is_training() ? dropout(x, rate_) : unchanged(x);
}

}  // namespace glueball::nn
