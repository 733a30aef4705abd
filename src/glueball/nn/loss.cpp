#include "glueball/nn/loss.h"

#include <numbers>

#include "glueball/base/fail.h"
#include "glueball/nn/argument_names.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/ctc.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/softmax.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::loss {
namespace {

using nn::Block;
using nn::dims_of;

// Keeps a logarithm or a division finite at 0, and is too small to show elsewhere.
constexpr double tiny = 1e-12;

Tensor optional_tensor(const Tree& argument) {
  return argument.is_none() ? Tensor() : argument.tensor();
}

Tensor widened(const Block& loss, const Tensor& prediction) {
  if (!is_floating(prediction.dtype())) {
    fail<TypeError>("{}: the predictions come first and are floats, but these are {}", loss.label(),
                    prediction.dtype());
  }
  return widen(prediction);
}

// With no cast where none is needed, a trace can be retyped.
Tensor in_dtype_of(const Tensor& model, const Tensor& x) {
  return x.dtype() == model.dtype() ? x : astype(x, model.dtype());
}

// `nn::same_but_for_ones`, in a way that a trace keeps. A dynamic size that happens to be 1 is
// first paired like any other, so that the example's size does not become a condition.
bool same_but_for_ones(const Shape& a, const Shape& b) {
  const auto without_fixed_ones = [](const Shape& shape) {
    Shape kept;
    std::copy_if(shape.begin(), shape.end(), std::back_inserter(kept),
                 [](Size size) { return size.term() != 0 || size != 1; });
    return kept;
  };
  const Shape left = without_fixed_ones(a);
  const Shape right = without_fixed_ones(b);
  return untraced_dims(left) == untraced_dims(right) ? left == right
                                                     : nn::same_but_for_ones(a.dims(), b.dims());
}

// `target` in the shape of the first `rank` axes of `prediction`.
Tensor shaped_for(const Block& loss, const Tensor& prediction, int rank, const Tensor& target) {
  Shape wanted = prediction.shape();
  wanted.resize(rank);
  // Where the shapes are equal, so are their axes in pairs, fixed or not.
  const bool equal = untraced_dims(wanted) == dims_of(target);
  if (equal ? target.shape() != wanted : !same_but_for_ones(target.shape(), wanted)) {
    fail("{}: the predictions call for a target of shape {}, not {}", loss.label(), wanted,
         dims_of(target));
  }
  return reshape(target, wanted);
}

// `target` in the shape and the dtype of `prediction`.
Tensor like(const Block& loss, const Tensor& prediction, const Tensor& target) {
  return in_dtype_of(prediction, shaped_for(loss, prediction, prediction.rank(), target));
}

Tensor weighted(const Block& loss, const Tensor& losses, const Tree& sample_weight) {
  if (sample_weight.kind() != Tree::Kind::tensor) {
    return sample_weight.is_none() ? losses : losses * sample_weight.real();
  }
  Tensor weight = in_dtype_of(losses, sample_weight);
  const Shape given = weight.shape();
  for (int axis = weight.rank(); axis-- > 0;) {
    const bool surplus = axis >= losses.rank();
    if (surplus ? given[axis] != 1 : !stretches_to(given[axis], losses.size(axis))) {
      fail("{}: a sample_weight of shape {} does not fit losses of shape {}, counting from axis 0",
           loss.label(), given, dims_of(losses));
    }
    weight = surplus ? squeeze(weight, {axis}) : weight;
  }
  return losses * with_trailing_axes(weight, losses.rank() - weight.rank());
}

// What a call with `prediction` returns, from the loss at each place.
Tensor per_sample(const Block& loss, const Tensor& prediction, const Tensor& losses,
                  const Tree& sample_weight) {
  const Tensor terms = weighted(loss, losses, sample_weight);
  return narrow(terms.rank() > 1 ? mean(flatten(terms, 1), 1) : terms, prediction.dtype());
}

// `x` with the classes, which are on `axis`, on its last axis.
Tensor classes_last(const Block& loss, const Tensor& x, int axis) {
  if (axis < -x.rank() || axis >= x.rank()) {
    fail<IndexError>("{}: the classes are on axis {}, but the predictions have shape {}",
                     loss.label(), axis, dims_of(x));
  }
  return axis == -1 ? x : moveaxis(x, {axis}, {-1});
}

// `weight * logarithm`, where a weight of 0 cancels even the logarithm of 0.
Tensor times_log(const Tensor& weight, const Tensor& logarithm) {
  const Tensor unused = weight == 0;
  return weight * where(unused & isinf(logarithm), 0, logarithm);
}

Tensor normalized(const Tensor& x) {
  return x / sqrt(sum(square(x), -1, {.keepdims = true}) + tiny);
}

}  // namespace

Tree Loss::forward_tree(const Arguments& arguments) {
  const auto bound = arguments.bind(label(), nn::signature::loss(), 1);
  return per_sample(*this, bound[0], compute(widened(*this, bound[0]), bound[1]), bound[2]);
}

Tensor L1::compute(const Tensor& prediction, const Tensor& target) {
  return abs(prediction - like(*this, prediction, target));
}

Tensor L2::compute(const Tensor& prediction, const Tensor& target) {
  return 0.5 * square(prediction - like(*this, prediction, target));
}

Huber::Huber(double rho) : rho_(nn::finite("Huber: rho", rho)) {
  if (rho <= 0) {
    fail("Huber: rho must be positive, but is {}; the loss for 0 is L1", rho);
  }
}

Tensor Huber::compute(const Tensor& prediction, const Tensor& target) {
  const Tensor error = prediction - like(*this, prediction, target);
  const Tensor distance = abs(error);
  const Tensor far = distance > rho_;
  const Tensor parabola = square(where(far, 0, error)) / (2 * rho_);
  return where(far, distance - rho_ / 2, parabola);
}

Tensor SigmoidCrossEntropy::compute(const Tensor& prediction, const Tensor& target) {
  const Tensor yes = like(*this, prediction, target);
  const bool squashed = options_.from_sigmoid;
  Tensor positive = times_log(yes, squashed ? log(prediction + tiny) : log_sigmoid(prediction));
  if (const Tensor& weight = options_.pos_weight; weight.defined()) {
    if (!stretches_to(weight, yes)) {
      fail("{}: a pos_weight of shape {} does not broadcast to predictions of shape {}", label(),
           dims_of(weight), dims_of(yes));
    }
    positive = positive * in_dtype_of(prediction, weight);
  }
  const Tensor log_no = squashed ? log(1 - prediction + tiny) : -softplus(prediction);
  return -(positive + times_log(1 - yes, log_no));
}

SoftmaxCrossEntropy::SoftmaxCrossEntropy(const Options& options) : options_(options) {
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1)) {
    fail("SoftmaxCrossEntropy: label_smoothing must be from 0 to 1, but is {}",
         options.label_smoothing);
  }
  if (options.ignore_label && !options.sparse_label) {
    fail("SoftmaxCrossEntropy: ignore_label is only for sparse labels");
  }
}

Tensor SoftmaxCrossEntropy::compute(const Tensor& logits, const Tensor& target) {
  const Tensor rows = classes_last(*this, logits, options_.axis);
  if (options_.sparse_label) {
    return sparse_losses(rows, target);
  }
  const Tensor shares = classes_last(*this, like(*this, logits, target), options_.axis);
  const Tensor log_probabilities = options_.from_log_softmax ? rows : log_softmax(rows);
  return smoothed(-sum(times_log(shares, log_probabilities), -1), log_probabilities);
}

Tensor SoftmaxCrossEntropy::sparse_losses(const Tensor& logits, const Tensor& target) const {
  if (!is_integer(target.dtype())) {
    fail<TypeError>(
        "{}: labels are class numbers, but these are {}; convert them with astype, or turn "
        "sparse_label off for distributions",
        label(), target.dtype());
  }
  Tensor classes = shaped_for(*this, logits, logits.rank() - 1, target);
  Tensor rows = logits;
  Tensor counts;
  if (options_.ignore_label) {
    counts = astype(classes, DType::int64) != *options_.ignore_label;
    classes = where(counts, classes, 0);
    // The logits of padding may be masked entirely, and their NaN must reach no gradient.
    rows = where(expand_dims(counts, -1), rows, 0);
  }
  // Unlike an index, a one-hot mask refuses a negative label instead of counting from the end.
  Tensor chosen;
  try {
    chosen = one_hot(classes, rows.size(-1), DType::boolean);
  } catch (const IndexError& error) {
    fail<IndexError>("{}: labels must be from 0 to {} ({})", label(), dims_of(rows).back() - 1,
                     error.what());
  }
  const Tensor log_probabilities = options_.from_log_softmax ? rows : log_softmax(rows);
  Tensor losses = smoothed(sum(where(chosen, -log_probabilities, 0), -1), log_probabilities);
  if (!counts.defined()) {
    return losses;
  }
  if (losses.rank() > 1) {
    // The mean that follows divides by all of a sample's places.
    const Tensor share = mean(flatten(in_dtype_of(losses, counts), 1), 1);
    losses = losses / where(counts, with_trailing_axes(share, losses.rank() - 1), 1);
  }
  return where(counts, losses, 0);
}

Tensor SoftmaxCrossEntropy::smoothed(const Tensor& losses, const Tensor& log_probabilities) const {
  const double share = options_.label_smoothing;
  if (share == 0) {
    return losses;
  }
  const Tensor spread = mean(log_probabilities, -1);
  const Tensor kept = (1 - share) * losses;
  return kept - share * spread;
}

Tensor KLDivergence::compute(const Tensor& prediction, const Tensor& target) {
  const Tensor rows = classes_last(*this, prediction, options_.axis);
  const Tensor shares = classes_last(*this, like(*this, prediction, target), options_.axis);
  const Tensor predicted = options_.from_log_softmax ? rows : log_softmax(rows);
  return sum(times_log(shares, log(where(shares == 0, 1, shares)) - predicted), -1);
}

Hinge::Hinge(double margin) : margin_(nn::finite("Hinge: margin", margin)) {}

Tensor Hinge::compute(const Tensor& prediction, const Tensor& target) {
  return relu(margin_ - prediction * like(*this, prediction, target));
}

Tensor SquaredHinge::compute(const Tensor& prediction, const Tensor& target) {
  return square(Hinge::compute(prediction, target));
}

Tensor Logistic::compute(const Tensor& prediction, const Tensor& target) {
  return softplus(-(prediction * like(*this, prediction, target)));
}

Poisson::Poisson(const Options& options) : options_(options) {
  if (nn::finite("Poisson: epsilon", options.epsilon) < 0) {
    fail("Poisson: epsilon must not be negative, but is {}", options.epsilon);
  }
}

Tensor Poisson::compute(const Tensor& prediction, const Tensor& target) {
  const Tensor count = like(*this, prediction, target);
  const Tensor rate = options_.from_log ? exp(prediction) : prediction;
  const Tensor log_rate = options_.from_log ? prediction : log(prediction + options_.epsilon);
  Tensor losses = rate - times_log(count, log_rate);
  if (!options_.compute_full) {
    return losses;
  }
  const Tensor large = count > 1;
  const Tensor n = where(large, count, 1);
  const Tensor leading = n * (log(n) - 1);
  return losses + where(large, leading + 0.5 * log(2 * std::numbers::pi * n), 0);
}

Triplet::Triplet(double margin) : margin_(nn::finite("Triplet: margin", margin)) {}

Tree Triplet::forward_tree(const Arguments& arguments) {
  const auto bound = arguments.bind(label(), nn::signature::triplet(), 1);
  const Tensor anchor = widened(*this, bound[0]);
  const Tensor to_positive = square(anchor - like(*this, anchor, bound[1]));
  const Tensor gaps = to_positive - square(anchor - like(*this, anchor, bound[2]));
  const Tensor gap = gaps.rank() > 1 ? sum(flatten(gaps, 1), 1) : gaps;
  return per_sample(*this, bound[0], relu(gap + margin_), bound[3]);
}

CosineEmbedding::CosineEmbedding(double margin)
    : margin_(nn::finite("CosineEmbedding: margin", margin)) {}

Tree CosineEmbedding::forward_tree(const Arguments& arguments) {
  const auto bound = arguments.bind(label(), nn::signature::cosine_embedding(), 1);
  const Tensor first = widened(*this, bound[0]);
  if (first.rank() == 0) {
    fail("{}: it compares vectors on the last axis, but the input has none", label());
  }
  const Tensor second = like(*this, first, bound[1]);
  const Tensor alike = shaped_for(*this, first, first.rank() - 1, bound[2]) == 1;
  const Tensor direction = normalized(first);
  const Tensor cosine = sum(direction * normalized(second), -1);
  const Tensor excess = relu(cosine - margin_);
  return per_sample(*this, bound[0], where(alike, 1 - cosine, excess), bound[3]);
}

Tree CTC::forward_tree(const Arguments& arguments) {
  const auto bound = arguments.bind(label(), nn::signature::ctc(), 3);
  const Tensor losses = ctc_loss(widened(*this, bound[0]), bound[1],
                                 {.input_lengths = optional_tensor(bound[2]),
                                  .label_lengths = optional_tensor(bound[3]),
                                  .blank = options_.blank});
  return per_sample(*this, bound[0],
                    options_.zero_infinity ? where(isinf(losses), 0, losses) : losses, bound[4]);
}

}  // namespace glueball::loss
