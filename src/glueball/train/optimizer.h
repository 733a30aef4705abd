#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "glueball/engine/tensor.h"
#include "glueball/train/schedule.h"

namespace glueball::optim {

/// What an optimizer remembers about one parameter.
struct State {
  /// How many updates the parameter has had.
  std::int64_t updates = 0;
  /// Running averages and the like, by name. A 16-bit parameter has "master_weight" there too.
  std::map<std::string, Tensor, std::less<>> tensors;
};

/// One parameter's turn in a step. Its tensors are float32 for a 16-bit parameter.
struct Update {
  Tensor weight;
  /// The gradient, divided by the batch size.
  Tensor gradient;
  double learning_rate = 0;
  double weight_decay = 0;
  /// It counts this update already, so `updates` is 1 the first time.
  State state;

  /// The state tensor called `name`, to read and assign. It starts as zeros like the weight.
  Tensor& operator[](std::string_view name);
  /// The gradient with that of an L2 penalty added: `gradient + weight_decay * weight`.
  Tensor decayed_gradient() const;
};

/// A rule that turns a weight and its gradient into the next weight. Write one in operators, with
/// host numbers as operands: then one plan serves every step, whatever those numbers are.
///
///     struct SignDescent : optim::Optimizer {
///       SignDescent() : Optimizer(0.01) {}
///       Tensor apply(optim::Update& update) const override {
///         return update.weight - update.learning_rate * sign(update.gradient);
///       }
///     };
class Optimizer {
 public:
  explicit Optimizer(LearningRate learning_rate, double weight_decay = 0);
  virtual ~Optimizer() = default;

  /// Returns the next weight, and leaves the next state in `update`.
  virtual Tensor apply(Update& update) const = 0;

  /// What a checkpoint calls it, so that no other optimizer takes its state: the class's name.
  virtual std::string name() const;

  /// The learning rate of each step.
  const LearningRate& learning_rate() const { return learning_rate_; }
  /// Replaces the learning rate or the schedule.
  void set_learning_rate(LearningRate learning_rate) { learning_rate_ = std::move(learning_rate); }
  /// The strength of the pull of weights towards zero.
  double weight_decay() const { return weight_decay_; }

 protected:
  Optimizer(const Optimizer&) = default;
  Optimizer& operator=(const Optimizer&) = default;

 private:
  LearningRate learning_rate_;
  double weight_decay_;
};

/// Options of `SGD`.
struct SGDOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0;
  double weight_decay = 0;
  /// Steps along the gradient plus the momentum's share of the new velocity. It needs momentum.
  bool nesterov = false;
};

/// Stochastic gradient descent. With momentum its state is "velocity", the decayed sum of the
/// gradients, and the learning rate scales that whole sum, as in PyTorch.
class SGD : public Optimizer {
 public:
  explicit SGD(const SGDOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  double momentum_;
  bool nesterov_;
};

/// Options of `Adam`.
struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// An L2 penalty, which joins the gradient before the averages are taken.
  double weight_decay = 0;
};

/// Adam, as in algorithm 1 of Kingma and Ba (2015). Its state is "mean" and "mean_square".
class Adam : public Optimizer {
 public:
  explicit Adam(const AdamOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  AdamOptions options_;
};

/// Options of `AdamW`.
struct AdamWOptions {
  LearningRate learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Each step first shrinks the weight by the share `learning_rate * weight_decay`.
  double weight_decay = 0.01;
};

/// Adam with a decay that bypasses the averages, after Loshchilov and Hutter (2019).
class AdamW : public Optimizer {
 public:
  explicit AdamW(const AdamWOptions& options = {});
  Tensor apply(Update& update) const override;

 private:
  AdamWOptions options_;
};

}  // namespace glueball::optim
