#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/models/gpt2.h"
#include "glueball/models/support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"

namespace glueball::models {
namespace {

void check_request(const GPT2& model, const Tensor& prompt, std::int64_t count,
                   const Tensor& mask) {
  const std::int64_t steps = ids_argument(model, prompt).size(1);
  if (steps == 0) {
    fail("generate: the prompt is empty; start it with a token");
  }
  // The last token is never fed back, so it needs no position.
  if (const std::int64_t room = model.options().max_positions - steps + 1;
      count < 0 || count > room) {
    fail("generate: cannot add {} tokens to a prompt of {}, as max_positions is {}", count, steps,
         model.options().max_positions);
  }
  if (!mask.defined()) {
    return;
  }
  if (mask.shape() != prompt.shape()) {
    fail("generate: mask must have the prompt's shape, {}, but has {}", prompt.shape(),
         mask.shape());
  }
  if (!all(mask[{Slice(), -1}]).item<bool>()) {
    fail("generate: the mask hides the last token of a row; pad prompts on the left");
  }
}

}  // namespace

Tensor GPT2::generate(const Tensor& prompt, std::int64_t count, const GenerateOptions& options) {
  check_request(*this, prompt, count, options.mask);
  const auto paused = autograd::pause();
  const Size batch = prompt.size(0);
  Tensor sequence = astype(prompt, DType::int64);
  Tensor fresh = sequence;
  Tensor mask = options.mask;
  Tensor ended = zeros({batch, 1}, DType::boolean);
  Tree cache = options.use_cache ? begin_cache(batch) : Tree();
  for (std::int64_t i = 0; i < count; ++i) {
    const Tree result = (*this)(options.use_cache ? fresh : sequence, cache, mask, true);
    fresh = argmax((options.use_cache ? result[0] : result).tensor(), -1);
    if (options.use_cache) {
      cache = result[1];
    }
    if (options.end_token) {
      fresh = where(ended, *options.end_token, fresh);
      ended = fresh == *options.end_token;
    }
    sequence = concat({sequence, fresh}, 1);
    if (mask.defined()) {
      mask = concat({mask, ones({batch, 1}, mask.dtype())}, 1);
    }
    if (options.end_token && all(ended).item<bool>()) {
      break;
    }
  }
  return sequence;
}

}  // namespace glueball::models
