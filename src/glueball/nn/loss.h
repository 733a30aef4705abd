#pragma once

#include "glueball/nn/block.h"

// Losses give one value for each sample: the mean over its other axes. They compute 16-bit
// predictions in float32, and convert real-valued labels to the dtype of the predictions.
//
// Labels never broadcast: their shape may differ from the one expected only by axes of size 1. A
// `sample_weight` multiplies the losses before the mean, and broadcasts from the front, so one of
// (batch,) or (batch, 1) weighs each sample.

namespace glueball::loss {

/// A block from a batch of predictions and their labels to one value for each sample.
class Loss : public nn::Block {
 public:
  /// The loss of each sample.
  Tensor operator()(const Tensor& prediction, const Tensor& target,
                    const Tensor& sample_weight = {}) {
    return sample_weight.defined() ? Block::operator()(prediction, target, sample_weight)
                                   : Block::operator()(prediction, target);
  }

 protected:
  /// The loss at each place, with the batch as axis 0. A call averages over any other axes.
  virtual Tensor compute(const Tensor& prediction, const Tensor& target) = 0;
  Tree forward_tree(const Arguments& arguments) override;
};

/// `abs(prediction - label)`.
class L1 : public Loss {
 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;
};

/// `square(prediction - label) / 2`.
class L2 : public Loss {
 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;
};

/// For the distance `d` to the label, `d * d / (2 * rho)` up to `rho`, and `d - rho / 2` beyond.
class Huber : public Loss {
 public:
  explicit Huber(double rho = 1);

 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;

 private:
  double rho_;
};

/// Options of `SigmoidCrossEntropy`.
struct SigmoidCrossEntropyOptions {
  /// The predictions are probabilities instead of logits, which is less accurate.
  bool from_sigmoid = false;
  /// If defined, it multiplies the term of the positive labels, and broadcasts to the predictions.
  Tensor pos_weight;
};

/// The cross-entropy between labels from 0 to 1 and the sigmoid of the logits, without overflow.
class SigmoidCrossEntropy : public Loss {
 public:
  using Options = SigmoidCrossEntropyOptions;

  explicit SigmoidCrossEntropy(Options options = {}) : options_(std::move(options)) {}

 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;

 private:
  Options options_;
};

/// Options of `SoftmaxCrossEntropy`.
struct SoftmaxCrossEntropyOptions {
  /// The axis of the classes.
  int axis = -1;
  /// Whether labels are class numbers, or else distributions in the shape of the logits.
  bool sparse_label = true;
  /// The predictions are log-probabilities already.
  bool from_log_softmax = false;
  /// The share of each label that is spread evenly over all the classes.
  double label_smoothing = 0;
  /// A sparse label whose places are left out of a sample's mean. A sample of only those gives 0.
  std::optional<std::int64_t> ignore_label;
};

/// Minus the log-probability that the softmax of the logits gives the label. Labels are integers,
/// in the shape of the logits without the class axis. One that is no class raises `IndexError`.
class SoftmaxCrossEntropy : public Loss {
 public:
  using Options = SoftmaxCrossEntropyOptions;

  explicit SoftmaxCrossEntropy(const Options& options = {});

 protected:
  Tensor compute(const Tensor& logits, const Tensor& target) override;

 private:
  Tensor sparse_losses(const Tensor& logits, const Tensor& target) const;
  Tensor smoothed(const Tensor& losses, const Tensor& log_probabilities) const;

  Options options_;
};

/// Options of `KLDivergence`.
struct KLDivergenceOptions {
  /// The axis of the classes.
  int axis = -1;
  /// Whether the predictions are log-probabilities already, or else logits.
  bool from_log_softmax = true;
};

/// The sum over the classes of `label * (log(label) - prediction)`, for labels that are
/// probabilities. A class whose label is 0 adds nothing.
class KLDivergence : public Loss {
 public:
  using Options = KLDivergenceOptions;

  explicit KLDivergence(const Options& options = {}) : options_(options) {}

 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;

 private:
  Options options_;
};

/// `relu(margin - prediction * label)`, for labels of -1 and 1.
class Hinge : public Loss {
 public:
  explicit Hinge(double margin = 1);

 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;

 private:
  double margin_;
};

/// The square of `Hinge`.
class SquaredHinge : public Hinge {
 public:
  using Hinge::Hinge;

 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;
};

/// `softplus(-prediction * label)`, for labels of -1 and 1. For 0 and 1, that is
/// `SigmoidCrossEntropy`.
class Logistic : public Loss {
 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;
};

/// Options of `Poisson`.
struct PoissonOptions {
  /// Whether the predictions are the logarithms of the rates, or else the rates.
  bool from_log = true;
  /// Adds Stirling's approximation of `log(label!)` where the label is above 1.
  bool compute_full = false;
  /// Added to a rate before its logarithm is taken.
  double epsilon = 1e-8;
};

/// `rate - label * log(rate)`: minus the log-likelihood of counts, but for a constant.
class Poisson : public Loss {
 public:
  using Options = PoissonOptions;

  explicit Poisson(const Options& options = {});

 protected:
  Tensor compute(const Tensor& prediction, const Tensor& target) override;

 private:
  Options options_;
};

/// `relu(margin + sum(square(anchor - positive)) - sum(square(anchor - negative)))` over each
/// sample. It is called with `(anchor, positive, negative, sample_weight)`, the last optional.
class Triplet : public nn::Block {
 public:
  explicit Triplet(double margin = 1);

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  double margin_;
};

/// For the cosine `c` between vectors on the last axis, `1 - c` where the label is 1 and otherwise
/// `relu(c - margin)`. It is called with `(first, second, label, sample_weight)`, the last
/// optional.
class CosineEmbedding : public nn::Block {
 public:
  explicit CosineEmbedding(double margin = 0);

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  double margin_;
};

/// Options of `CTC`.
struct CTCOptions {
  /// The class that stands for no label, which counts from the end if it is negative.
  std::int64_t blank = -1;
  /// Gives 0 instead of infinity for a sample that has too few frames for its labels.
  bool zero_infinity = false;
};

/// `ctc_loss` as a block. It is called with `(prediction, label, input_lengths, label_lengths,
/// sample_weight)`, the last three optional.
class CTC : public nn::Block {
 public:
  using Options = CTCOptions;

  explicit CTC(const Options& options = {}) : options_(options) {}

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  Options options_;
};

}  // namespace glueball::loss
