#include "glueball/ops/sampling.h"

#include <limits>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/sorting.h"

namespace glueball::random {

Tensor categorical(const Tensor& logits, CategoricalOptions options) {
  const Dims& dims = engine::layout_of(logits).dims;
  if (dims.empty() || dims.back() == 0) {
    fail("categorical: the logits need a last axis with at least one class, not the shape {}",
         dims);
  }
  const Tensor wide = astype(detach(logits), DType::float64);
  const Tensor largest = max(wide, -1, {.keepdims = true});
  // An infinite logit less itself would be NaN.
  const Tensor bounds = cumulative_sum(where(wide == largest, 1, exp(wide - largest)), -1);
  const Tensor total = bounds[{ellipsis, Slice(-1, {})}];
  const Tensor unit =
      uniform(total.shape(), {.dtype = DType::float64, .generator = options.generator});
  // No factor below 1 rounds the product up to the total, so the last bound is never passed.
  return sum(bounds <= unit * total, -1);
}

// Keys of 63 bits all but never tie, and a tie would only keep one pair in its order.
Tensor permutation(Size count, PermutationOptions options) {
  check_dynamic_shape("permutation", {count});
  return argsort(integers(
      {count}, {.high = std::numeric_limits<std::int64_t>::max(), .generator = options.generator}));
}

Tensor permutation(const Tensor& x, PermutationOptions options) {
  if (x.rank() == 0) {
    fail("permutation: a tensor of rank 0 has no axis to shuffle; pass a count as a number");
  }
  return take(x, permutation(x.size(0), options));
}

}  // namespace glueball::random
