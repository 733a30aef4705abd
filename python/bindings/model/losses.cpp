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
    return to_tensor("the result of compute", method(prediction, target));
  }
};

template <class Loss>
BlockClass<Loss> loss_class(nb::module_& module, const char* name, const char* doc) {
  return {module, name, doc, nb::type<AnyLoss>()};
}

}  // namespace

void bind_losses(nb::module_& module) {
  BlockClass<AnyLoss>(module, "Loss",
                      "A block from predictions and labels to one value for each sample.\n\n"
                      "A subclass defines `compute(prediction, label)`, the loss at each place "
                      "with the batch as axis 0. A call averages that over any other axes.")
      .constructor([] { return AnyLoss(); });

  loss_class<loss::SoftmaxCrossEntropy>(
      module, "SoftmaxCrossEntropy",
      "Minus the log-probability that the softmax of the logits gives the label.\n\n"
      "Labels are integers, in the shape of the logits without `axis`, the axis of the classes.")
      .constructor([](int axis) { return loss::SoftmaxCrossEntropy({.axis = axis}); },
                   nb::kw_only(), "axis"_a = -1);
}

}  // namespace glueball::python
