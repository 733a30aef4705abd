#include "glueball/train/averages.h"

#include <limits>

#include "glueball/ops/logic.h"

// Where gradients stop, as they do behind a dead ReLU, an average decays into the subnormal numbers
// and rounding then keeps it there. Arithmetic on those makes a step several times slower, so
// averages are taken out of their way. Doing that only now and then costs nothing.

namespace glueball::optim {
namespace {

// A decay of 0.9 takes 20 binary places off an average in this many updates.
constexpr std::int64_t tidying_period = 128;
// Binary places above the subnormals: those 20, and for a signed average as many as a learning rate
// takes off.
constexpr int square_margin = 26;
constexpr int signed_margin = 46;

bool is_due(const Update& update) { return update.state.updates % tidying_period == 0; }

double above_subnormals(DType dtype, int margin) {
  return std::ldexp(dtype == DType::float64 ? std::numeric_limits<double>::min()
                                            : double{std::numeric_limits<float>::min()},
                    margin);
}

Tensor& signed_state(Update& update, std::string_view name) {
  Tensor& kept = update[name];
  if (is_due(update)) {
    kept = where(abs(kept) < above_subnormals(kept.dtype(), signed_margin), 0, kept);
  }
  return kept;
}

}  // namespace

Tensor average(Update& update, std::string_view name, double decay, const Tensor& value) {
  Tensor& kept = signed_state(update, name);
  kept = decay * kept + (1 - decay) * value;
  return kept;
}

Tensor average_square(Update& update, std::string_view name, double decay, const Tensor& value) {
  Tensor& kept = update[name];
  if (is_due(update)) {
    // This one is a divisor, and epsilon may be 0, so it is held up instead.
    kept = where(kept > 0, maximum(kept, above_subnormals(kept.dtype(), square_margin)), kept);
  }
  kept = decay * kept + (1 - decay) * square(value);
  return kept;
}

Tensor accelerate(Update& update, double momentum, const Tensor& direction) {
  Tensor& velocity = signed_state(update, "velocity");
  velocity = momentum * velocity + direction;
  return velocity;
}

}  // namespace glueball::optim
