#pragma once

#include "glueball/nn/block.h"

namespace glueball::loss {

/// A block from a batch of predictions and their labels to one value for each sample.
class Loss : public nn::Block {
 public:
  /// The loss of each sample.
  Tensor operator()(const Tensor& prediction, const Tensor& target) {
    return Block::operator()(prediction, target);
  }

 protected:
  /// The loss at each place, with the batch as axis 0. A call averages over any other axes.
  virtual Tensor compute(const Tensor& prediction, const Tensor& target) = 0;
  Tree forward_tree(const Arguments& arguments) override;
};

/// Options of `SoftmaxCrossEntropy`.
struct SoftmaxCrossEntropyOptions {
  /// The axis of the classes.
  int axis = -1;
};

/// Minus the log-probability that the softmax of the logits gives the label. Labels are integers,
/// in the shape of the logits without the class axis. One that is no class raises `IndexError`.
class SoftmaxCrossEntropy : public Loss {
 public:
  using Options = SoftmaxCrossEntropyOptions;

  explicit SoftmaxCrossEntropy(const Options& options = {}) : axis_(options.axis) {}

 protected:
  Tensor compute(const Tensor& logits, const Tensor& classes) override;

 private:
  int axis_;
};

}  // namespace glueball::loss
