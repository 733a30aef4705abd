#include "bindings/model/optimizer.h"
#include "bindings/model/parts.h"

namespace glueball::python {

using optim::LearningRate;

void bind_optimizers(nb::module_& module) {
  const optim::SGDOptions sgd;
  def_optimizer(
      module, "SGD",
      "Stochastic gradient descent.\n\n"
      "With momentum its state is \"velocity\", the decayed sum of the gradients, and the learning "
      "rate scales that whole sum, as in PyTorch.",
      [](const LearningRate& learning_rate, double momentum, double weight_decay) {
        return optim::SGD(
            {.learning_rate = learning_rate, .momentum = momentum, .weight_decay = weight_decay});
      },
      "learning_rate"_a = sgd.learning_rate, nb::kw_only(), "momentum"_a = sgd.momentum,
      "weight_decay"_a = sgd.weight_decay);

  const optim::AdamOptions adam;
  def_optimizer(
      module, "Adam",
      "Adam, as in algorithm 1 of Kingma and Ba (2015).\n\n"
      "Its state is \"mean\" and \"mean_square\". `weight_decay` is an L2 penalty, which joins the "
      "gradient before the averages are taken.",
      [](const LearningRate& learning_rate, double beta1, double beta2, double epsilon,
         double weight_decay) {
        return optim::Adam({.learning_rate = learning_rate,
                            .beta1 = beta1,
                            .beta2 = beta2,
                            .epsilon = epsilon,
                            .weight_decay = weight_decay});
      },
      "learning_rate"_a = adam.learning_rate, nb::kw_only(), "beta1"_a = adam.beta1,
      "beta2"_a = adam.beta2, "epsilon"_a = adam.epsilon, "weight_decay"_a = adam.weight_decay);
}

}  // namespace glueball::python
