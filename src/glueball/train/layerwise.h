#pragma once

#include "glueball/train/optimizer.h"

// Optimizers for large batches, which size each parameter's step by that parameter's norm. Where
// a norm is 0, as for a new bias, the step is left unscaled.

namespace glueball::optim {

/// Options of `LARS`.
struct LARSOptions {
  LearningRate learning_rate = 0.1;
  double momentum = 0.9;
  /// The length of a step over that of the weight, at a learning rate of 1.
  double trust = 0.001;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

/// SGD with layer-wise rates, as in algorithm 1 of You and others (2017). With momentum its state
/// is "velocity", which has the rates in it.
class LARS : public Optimizer {
 public:
  explicit LARS(const LARSOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  LARSOptions options_;
};

/// Options of `LAMB`.
struct LAMBOptions {
  LearningRate learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-6;
  double weight_decay = 0;
};

/// AdamW with layer-wise rates, as in algorithm 2 of You and others (2020). Its state is "mean" and
/// "mean_square".
class LAMB : public Optimizer {
 public:
  explicit LAMB(const LAMBOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  LAMBOptions options_;
};

}  // namespace glueball::optim
