
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/softmax.h"

namespace glueball::onnx {
namespace {

/// The attributes of both losses.
class Likelihood {
 public:
  explicit Likelihood(Op& op)
      : reduction_(op.choice("reduction", {"mean", "sum", "none"})),
        ignored_(op.optional_integer("ignore_index")) {
    op.takes(2, 3);
    op.fixed({2});
  }

  /// The loss for the node's labels and weights, in at least float32.
  Tensor operator()(const Tensor& log_probabilities, const Call& x) const {
    expect_least_rank("input", log_probabilities, 2);
    Shape expected = log_probabilities.shape();
    const Shape classes = {expected[1]};
    expected.erase(expected.begin() + 1);
    if (x[1].shape() != expected || (x.has(2) && x[2].shape() != classes)) {
      fail("an input of {} needs labels of {} and any weights of {}, but the labels are {}",
           log_probabilities.shape(), expected, classes, x[1].shape());
    }
    const Tensor counts = ignored_ ? in_dtype(x[1], DType::int64) != *ignored_ : asarray(true);
    const Tensor labels = ignored_ ? where(counts, x[1], 0) : x[1];
    // `embedding` refuses the negative labels that `take` would count from the end.
    const Tensor table = x.has(2) ? widen(x[2]) : ones(classes, log_probabilities.dtype());
    const Tensor weights =
        where(counts, squeeze(embedding(labels, expand_dims(table, -1)), {-1}), 0);
    const Tensor chosen =
        squeeze(take_along_axis(log_probabilities, expand_dims(labels, 1), 1), {1});
    Tensor losses = where(counts, -chosen, 0) * weights;
    if (reduction_ == "none") {
      return losses;
    }
    const Tensor total = sum(losses);
    return reduction_ == "sum" ? total : total / sum(weights);
  }

 private:
  std::string_view reduction_;
  std::optional<std::int64_t> ignored_;
};

void likelihood_row(Op& op) {
  op.run = [loss = Likelihood(op)](const Call& x) {
    return narrow(loss(widen(x[0]), x), x[0].dtype());
  };
}

void cross_entropy_row(Op& op) {
  op.outputs = 2;
  op.run = [loss = Likelihood(op)](const Call& x) -> Outputs {
    const Tensor logs = log_softmax(widen(x[0]), 1);
    return {narrow(loss(logs, x), x[0].dtype()), narrow(logs, x[0].dtype())};
  };
}

}  // namespace

Rows losses_rows() {
  return {
      {"NegativeLogLikelihoodLoss", 12, likelihood_row},
      {"SoftmaxCrossEntropyLoss", 12, cross_entropy_row},
  };
}

}  // namespace glueball::onnx
