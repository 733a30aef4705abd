#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "glueball/base/fail.h"
#include "glueball/nn/loss.h"

namespace glueball::python {
namespace {

/// The base of the losses in Python, whose subclasses there define `compute` or `forward`.
class AnyLoss : public loss::Loss {
 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override {
    const AcquireGil gil;
    const nb::object method = nb::getattr(nb::find<nn::Block>(*this), "compute", nb::none());
    if (method.is_none()) {
      fail<Error>("{}: define compute(prediction, label) or forward in a subclass", label());
    }
    return to_tensor("the result of compute",
                     python::call(method, nb::make_tuple(prediction, target)));
  }
};

template <class Loss>
BlockClass<Loss> loss_class(nb::module_& module, const char* name, const char* doc) {
  return {module, name, doc, nb::type<AnyLoss>()};
}

template <class Loss>
void bind_plain(nb::module_& module, const char* name, const char* doc) {
  loss_class<Loss>(module, name, doc).constructor([] { return Loss(); });
}

template <class Loss, class Setting>
void bind_tuned(nb::module_& module, const char* name, const char* doc, const Setting& setting) {
  loss_class<Loss>(module, name, doc)
      .constructor([](double value) { return Loss(value); }, setting);
}

constexpr auto base_documentation = R"(A block from predictions and labels to one value a sample.

It is called with `(prediction, label, sample_weight=None)`. Labels never broadcast. The weight
broadcasts from axis 0, and multiplies the losses before their mean over each sample.

A subclass defines `compute(prediction, label)`, the loss at each place with the batch as axis 0.)";

constexpr auto sigmoid_documentation = R"(The cross-entropy of labels from 0 to 1 and a sigmoid.

Args:
    from_sigmoid: The predictions are probabilities instead of logits, which is less accurate.
    pos_weight: Multiplies the term of the positive labels, and broadcasts to the predictions.)";

constexpr auto softmax_documentation = R"(Minus the log-probability that a softmax gives the label.

Args:
    axis: The axis of the classes.
    sparse_label: Whether labels are integers, in the shape of the logits without `axis`, or else
        distributions in the shape of the logits.
    from_log_softmax: The predictions are log-probabilities already.
    label_smoothing: The share of each label that is spread evenly over all the classes.
    ignore_label: A label whose places are left out of a sample's mean.)";

constexpr auto kl_documentation =
    R"(The sum over the classes of `label * (log(label) - prediction)`.

Args:
    axis: The axis of the classes.
    from_log_softmax: Whether the predictions are log-probabilities already, or else logits.)";

constexpr auto poisson_documentation = R"(`rate - label * log(rate)`, for labels that are counts.

Args:
    from_log: Whether the predictions are the logarithms of the rates, or else the rates.
    compute_full: Adds Stirling's approximation of `log(label!)` where the label is above 1.
    epsilon: Added to a rate before its logarithm is taken.)";

constexpr auto ctc_documentation = R"(`ctc_loss` as a block, for logits of (batch, frames, classes).

It is called with `(prediction, label, input_lengths=None, label_lengths=None, sample_weight=None)`.

Args:
    blank: The class that stands for no label, which counts from the end if it is negative.
    zero_infinity: Gives 0 instead of infinity for a sample that has too few frames.)";

void bind_likelihoods(nb::module_& module) {
  loss_class<loss::SigmoidCrossEntropy>(module, "SigmoidCrossEntropy", sigmoid_documentation)
      .constructor(
          [](bool from_sigmoid, const std::optional<Tensor>& pos_weight) {
            return loss::SigmoidCrossEntropy({from_sigmoid, pos_weight.value_or(Tensor())});
          },
          nb::kw_only(), "from_sigmoid"_a = false, "pos_weight"_a = nb::none());
  loss_class<loss::SoftmaxCrossEntropy>(module, "SoftmaxCrossEntropy", softmax_documentation)
      .constructor(
          [](int axis, bool sparse_label, bool from_log_softmax, double label_smoothing,
             std::optional<std::int64_t> ignore_label) {
            return loss::SoftmaxCrossEntropy(
                {axis, sparse_label, from_log_softmax, label_smoothing, ignore_label});
          },
          nb::kw_only(), "axis"_a = -1, "sparse_label"_a = true, "from_log_softmax"_a = false,
          "label_smoothing"_a = 0.0, "ignore_label"_a = nb::none());
  loss_class<loss::KLDivergence>(module, "KLDivergence", kl_documentation)
      .constructor(
          [](int axis, bool from_log_softmax) {
            return loss::KLDivergence({axis, from_log_softmax});
          },
          nb::kw_only(), "axis"_a = -1, "from_log_softmax"_a = true);
  loss_class<loss::Poisson>(module, "Poisson", poisson_documentation)
      .constructor([](bool from_log, bool compute_full,
                      double epsilon) { return loss::Poisson({from_log, compute_full, epsilon}); },
                   nb::kw_only(), "from_log"_a = true, "compute_full"_a = false,
                   "epsilon"_a = loss::PoissonOptions().epsilon);
  loss_class<loss::CTC>(module, "CTC", ctc_documentation)
      .constructor(
          [](std::int64_t blank, bool zero_infinity) { return loss::CTC({blank, zero_infinity}); },
          nb::kw_only(), "blank"_a = -1, "zero_infinity"_a = false);
}

void bind_margins(nb::module_& module) {
  const auto margin = "margin"_a = 1.0;
  bind_tuned<loss::Hinge>(module, "Hinge",
                          "`relu(margin - prediction * label)`, for labels of -1 and 1.", margin);
  bind_tuned<loss::SquaredHinge>(module, "SquaredHinge", "The square of `Hinge`.", margin);
  bind_plain<loss::Logistic>(module, "Logistic",
                             "`softplus(-prediction * label)`, for labels of -1 and 1.");
  bind_tuned<loss::Triplet>(
      module, "Triplet",
      "`relu(margin + sum((anchor - positive) ** 2) - sum((anchor - negative) ** 2))`.\n\n"
      "It is called with `(anchor, positive, negative, sample_weight=None)`.",
      margin);
  bind_tuned<loss::CosineEmbedding>(
      module, "CosineEmbedding",
      "`1 - cosine` where the label is 1, and otherwise `relu(cosine - margin)`.\n\n"
      "It is called with `(first, second, label, sample_weight=None)`.",
      "margin"_a = 0.0);
}

}  // namespace

void bind_losses(nb::module_& module) {
  BlockClass<AnyLoss>(module, "Loss", base_documentation).constructor([] { return AnyLoss(); });
  bind_plain<loss::L1>(module, "L1", "`abs(prediction - label)`.");
  bind_plain<loss::L2>(module, "L2", "`(prediction - label) ** 2 / 2`.");
  bind_tuned<loss::Huber>(
      module, "Huber",
      "For the distance `d`, `d * d / (2 * rho)` up to `rho`, and `d - rho / 2` beyond.",
      "rho"_a = 1.0);
  bind_likelihoods(module);
  bind_margins(module);
}

}  // namespace glueball::python
