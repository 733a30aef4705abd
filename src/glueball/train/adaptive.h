#pragma once

#include "glueball/train/optimizer.h"

// Optimizers besides Adam that give each element a rate of its own. Unless its options say
// otherwise, one's `weight_decay` is an L2 penalty, which joins the gradient first.

namespace glueball::optim {

/// Options of `Adamax`.
struct AdamaxOptions {
  LearningRate learning_rate = 0.002;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

/// Adam with a decaying maximum in the place of the root mean square, after Kingma and Ba (2015).
/// Its state is "mean" and "peak".
class Adamax : public Optimizer {
 public:
  explicit Adamax(const AdamaxOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  AdamaxOptions options_;
};

/// Options of `Nadam`.
struct NadamOptions {
  LearningRate learning_rate = 0.002;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  /// How fast the momentum rises from half of `beta1` to all of it.
  double momentum_decay = 0.004;
};

/// Adam with Nesterov's momentum, after Dozat (2016). Its state is "mean" and "mean_square".
class Nadam : public Optimizer {
 public:
  explicit Nadam(const NadamOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  NadamOptions options_;
  /// What each update multiplies the momentum's distance from `beta1` by.
  double approach_;
};

/// Options of `RMSProp`.
struct RMSPropOptions {
  LearningRate learning_rate = 0.01;
  /// The share that the averages keep at each step.
  double rho = 0.99;
  double epsilon = 1e-8;
  double momentum = 0;
  /// Divides by the standard deviation instead, as in Graves (2013).
  bool centered = false;
  double weight_decay = 0;
  /// Adds `epsilon` before the root is taken instead of after, as MXNet does.
  bool epsilon_in_root = false;
};

/// Divides by the gradient's root mean square, after Tieleman and Hinton (2012). Its state is
/// "mean_square", with "velocity" if it has momentum and "mean" if it is centered.
class RMSProp : public Optimizer {
 public:
  explicit RMSProp(const RMSPropOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  RMSPropOptions options_;
};

/// Options of `AdaGrad`.
struct AdaGradOptions {
  LearningRate learning_rate = 0.01;
  double epsilon = 1e-10;
  double weight_decay = 0;
};

/// Divides by the root of the sum of all squared gradients, after Duchi and others (2011). Its
/// state is "sum_square".
class AdaGrad : public Optimizer {
 public:
  explicit AdaGrad(const AdaGradOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  AdaGradOptions options_;
};

/// Options of `AdaDelta`.
struct AdaDeltaOptions {
  LearningRate learning_rate = 1.0;
  /// The share that the averages keep at each step.
  double rho = 0.9;
  double epsilon = 1e-6;
  double weight_decay = 0;
};

/// Scales by the ratio of recent steps to recent gradients, after Zeiler (2012). Its state is
/// "mean_square" and "mean_square_step".
class AdaDelta : public Optimizer {
 public:
  explicit AdaDelta(const AdaDeltaOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  AdaDeltaOptions options_;
};

/// Options of `Ftrl`.
struct FtrlOptions {
  LearningRate learning_rate = 0.1;
  /// Joins the root of the sum of squares, and so tempers the first steps.
  double beta = 1;
  /// The strength of the L1 penalty.
  double l1 = 0.01;
  /// The strength of the paper's L2 penalty, which stays out of the gradient.
  double weight_decay = 0;
};

/// FTRL-Proximal, as in algorithm 1 of McMahan and others (2013), which makes weights exactly 0.
/// Its state is "linear" and "sum_square", the paper's z and n.
class Ftrl : public Optimizer {
 public:
  explicit Ftrl(const FtrlOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  FtrlOptions options_;
};

}  // namespace glueball::optim
