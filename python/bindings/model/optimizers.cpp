#include "bindings/model/optimizer.h"
#include "bindings/model/parts.h"
#include "glueball/train/adaptive.h"
#include "glueball/train/layerwise.h"

namespace glueball::python {
namespace {

using optim::LearningRate;

void bind_sgd(nb::module_& module) {
  const optim::SGDOptions defaults;
  def_optimizer(
      module, "SGD",
      "Stochastic gradient descent.\n\n"
      "With momentum its state is \"velocity\", the decayed sum of the gradients, and the learning "
      "rate scales that whole sum, as in PyTorch.",
      [](const LearningRate& learning_rate, double momentum, double weight_decay, bool nesterov) {
        return optim::SGD({.learning_rate = learning_rate,
                           .momentum = momentum,
                           .weight_decay = weight_decay,
                           .nesterov = nesterov});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "momentum"_a = defaults.momentum,
      "weight_decay"_a = defaults.weight_decay, "nesterov"_a = defaults.nesterov);
}

/// Binds an optimizer that has the settings of Adam.
template <class Rule, class Options>
void def_like_adam(nb::module_& module, const char* name, const char* doc) {
  const Options defaults;
  def_optimizer(
      module, name, doc,
      [](const LearningRate& learning_rate, double beta1, double beta2, double epsilon,
         double weight_decay) {
        return Rule({.learning_rate = learning_rate,
                     .beta1 = beta1,
                     .beta2 = beta2,
                     .epsilon = epsilon,
                     .weight_decay = weight_decay});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "beta1"_a = defaults.beta1,
      "beta2"_a = defaults.beta2, "epsilon"_a = defaults.epsilon,
      "weight_decay"_a = defaults.weight_decay);
}

void bind_nadam(nb::module_& module) {
  const optim::NadamOptions defaults;
  def_optimizer(
      module, "Nadam",
      "Adam with Nesterov's momentum, after Dozat (2016).\n\n"
      "`momentum_decay` is how fast the momentum rises from half of `beta1` to all of it.",
      [](const LearningRate& learning_rate, double beta1, double beta2, double epsilon,
         double weight_decay, double momentum_decay) {
        return optim::Nadam({.learning_rate = learning_rate,
                             .beta1 = beta1,
                             .beta2 = beta2,
                             .epsilon = epsilon,
                             .weight_decay = weight_decay,
                             .momentum_decay = momentum_decay});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "beta1"_a = defaults.beta1,
      "beta2"_a = defaults.beta2, "epsilon"_a = defaults.epsilon,
      "weight_decay"_a = defaults.weight_decay, "momentum_decay"_a = defaults.momentum_decay);
}

void bind_rmsprop(nb::module_& module) {
  const optim::RMSPropOptions defaults;
  def_optimizer(
      module, "RMSProp",
      "Divides by the gradient's root mean square, after Tieleman and Hinton (2012).\n\n"
      "The averages keep the share `rho`. If `centered`, it divides by the standard deviation.\n"
      "With `epsilon_in_root`, `epsilon` is added before the root is taken, as in MXNet.",
      [](const LearningRate& learning_rate, double rho, double epsilon, double momentum,
         bool centered, double weight_decay, bool epsilon_in_root) {
        return optim::RMSProp({.learning_rate = learning_rate,
                               .rho = rho,
                               .epsilon = epsilon,
                               .momentum = momentum,
                               .centered = centered,
                               .weight_decay = weight_decay,
                               .epsilon_in_root = epsilon_in_root});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "rho"_a = defaults.rho,
      "epsilon"_a = defaults.epsilon, "momentum"_a = defaults.momentum,
      "centered"_a = defaults.centered, "weight_decay"_a = defaults.weight_decay,
      "epsilon_in_root"_a = defaults.epsilon_in_root);
}

void bind_adagrad(nb::module_& module) {
  const optim::AdaGradOptions defaults;
  def_optimizer(
      module, "AdaGrad",
      "Divides by the root of the sum of all squared gradients, after Duchi and others (2011).",
      [](const LearningRate& learning_rate, double epsilon, double weight_decay) {
        return optim::AdaGrad(
            {.learning_rate = learning_rate, .epsilon = epsilon, .weight_decay = weight_decay});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "epsilon"_a = defaults.epsilon,
      "weight_decay"_a = defaults.weight_decay);
}

void bind_adadelta(nb::module_& module) {
  const optim::AdaDeltaOptions defaults;
  def_optimizer(
      module, "AdaDelta",
      "Scales by the ratio of recent steps to recent gradients, after Zeiler (2012).",
      [](const LearningRate& learning_rate, double rho, double epsilon, double weight_decay) {
        return optim::AdaDelta({.learning_rate = learning_rate,
                                .rho = rho,
                                .epsilon = epsilon,
                                .weight_decay = weight_decay});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "rho"_a = defaults.rho,
      "epsilon"_a = defaults.epsilon, "weight_decay"_a = defaults.weight_decay);
}

void bind_ftrl(nb::module_& module) {
  const optim::FtrlOptions defaults;
  def_optimizer(
      module, "Ftrl",
      "FTRL-Proximal, after McMahan and others (2013), which makes weights exactly 0.\n\n"
      "`l1` and `weight_decay` are the strengths of its L1 and L2 penalties.",
      [](const LearningRate& learning_rate, double beta, double l1, double weight_decay) {
        return optim::Ftrl(
            {.learning_rate = learning_rate, .beta = beta, .l1 = l1, .weight_decay = weight_decay});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "beta"_a = defaults.beta,
      "l1"_a = defaults.l1, "weight_decay"_a = defaults.weight_decay);
}

void bind_lars(nb::module_& module) {
  const optim::LARSOptions defaults;
  def_optimizer(
      module, "LARS",
      "SGD with layer-wise rates, after You and others (2017).\n\n"
      "`trust` is the length of a step over that of the weight, at a learning rate of 1.",
      [](const LearningRate& learning_rate, double momentum, double trust, double epsilon,
         double weight_decay) {
        return optim::LARS({.learning_rate = learning_rate,
                            .momentum = momentum,
                            .trust = trust,
                            .epsilon = epsilon,
                            .weight_decay = weight_decay});
      },
      "learning_rate"_a = defaults.learning_rate, nb::kw_only(), "momentum"_a = defaults.momentum,
      "trust"_a = defaults.trust, "epsilon"_a = defaults.epsilon,
      "weight_decay"_a = defaults.weight_decay);
}

}  // namespace

void bind_optimizers(nb::module_& module) {
  bind_sgd(module);
  def_like_adam<optim::Adam, optim::AdamOptions>(
      module, "Adam",
      "Adam, as in algorithm 1 of Kingma and Ba (2015).\n\n"
      "Its state is \"mean\" and \"mean_square\". `weight_decay` is an L2 penalty, which joins the "
      "gradient before the averages are taken.");
  def_like_adam<optim::AdamW, optim::AdamWOptions>(
      module, "AdamW",
      "Adam with a decay that bypasses the averages, after Loshchilov and Hutter (2019).\n\n"
      "Each step first shrinks the weight by the share `learning_rate * weight_decay`.");
  def_like_adam<optim::Adamax, optim::AdamaxOptions>(
      module, "Adamax", "Adam with a decaying maximum in the place of the root mean square.");
  def_like_adam<optim::LAMB, optim::LAMBOptions>(
      module, "LAMB", "AdamW with layer-wise rates, after You and others (2020).");
  bind_nadam(module);
  bind_rmsprop(module);
  bind_adagrad(module);
  bind_adadelta(module);
  bind_ftrl(module);
  bind_lars(module);
}

}  // namespace glueball::python
