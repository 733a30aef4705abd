#include "glueball/ops/unique.h"

#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"

namespace glueball {
namespace {

/// The runs of equal elements in a sorted tensor.
class Runs {
 public:
  explicit Runs(const Tensor& x)
      : shape_(x.shape()), order_(argsort(flatten(x))), sorted_(take(flatten(x), order_)) {
    Tensor begins = ones_like(order_, DType::boolean);
    assign(begins, Slice(1, {}), sorted_[Slice(1, {})] != sorted_[Slice({}, -1)]);
    starts_ = nonzero(begins)[0];
  }

  Tensor values() const { return take(sorted_, starts_); }
  Tensor first_positions() const { return take(order_, starts_); }
  Tensor counts() const {
    return concat({starts_, full({1}, order_.size(0))})[Slice(1, {})] - starts_;
  }
  Tensor inverse() const {
    const Tensor run_numbers = repeat(arange(starts_.size(0)), counts());
    return reshape(index_add(zeros_like(order_), order_, run_numbers), shape_);
  }

 private:
  Shape shape_;
  Tensor order_;
  Tensor sorted_;
  Tensor starts_;
};

}  // namespace

Tensor unique_values(const Tensor& x) { return Runs(x).values(); }

UniqueCounts unique_counts(const Tensor& x) {
  const Runs runs(x);
  return {runs.values(), runs.counts()};
}

UniqueInverse unique_inverse(const Tensor& x) {
  const Runs runs(x);
  return {runs.values(), runs.inverse()};
}

UniqueAll unique_all(const Tensor& x) {
  const Runs runs(x);
  return {runs.values(), runs.first_positions(), runs.inverse(), runs.counts()};
}

}  // namespace glueball
