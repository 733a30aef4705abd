#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include "bindings/context.h"
#include "bindings/define.h"
#include "glueball/autograd/backward.h"
#include "glueball/autograd/custom.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"

namespace glueball::python {
namespace {

// A list here is several tensors, not the rows of one, and `None` is an undefined tensor.
Tensors one_or_many(std::string_view who, nb::handle source) {
  const bool listed = PyList_Check(source.ptr()) || PyTuple_Check(source.ptr());
  Tensors tensors;
  for (const nb::handle item : listed ? nb::tuple(source) : nb::make_tuple(source)) {
    tensors.push_back(item.is_none() ? Tensor() : to_tensor(who, item));
  }
  return tensors;
}

Tensors head_grads_of(std::string_view who, nb::handle source) {
  return source.is_none() ? Tensors() : one_or_many(who, source);
}

void backward_from(nb::handle heads, nb::handle head_grads, bool retain_graph) {
  const Tensors tensors = one_or_many("backward", heads);
  const BackwardOptions options = {head_grads_of("backward", head_grads), retain_graph};
  const ReleaseGil released;
  backward(tensors, options);
}

void backward_method(const Tensor& head, const std::optional<Tensor>& head_grad,
                     bool retain_graph) {
  backward(head, {.head_grads = {head_grad.value_or(Tensor())}, .retain_graph = retain_graph});
}

Tensors gradients(nb::handle heads, nb::handle variables, nb::handle head_grads, bool create_graph,
                  std::optional<bool> retain_graph) {
  const Tensors outputs = one_or_many("grad", heads);
  const Tensors inputs = one_or_many("grad", variables);
  const autograd::GradOptions options = {head_grads_of("grad", head_grads), create_graph,
                                         retain_graph};
  const ReleaseGil released;
  return autograd::grad(outputs, inputs, options);
}

void attach(TensorObject& self, std::string_view request) {
  attach_grad(self.tensor,
              static_cast<GradReq>(choice("grad_req", request, {"write", "add", "null"})));
  self.attached = true;
}

std::optional<Tensor> gradient_of(const Tensor& x) { return grad_of(x); }

Tensors apply_custom(const std::string& name, const Tensors& inputs, nb::handle forward,
                     nb::handle gradient) {
  const auto call_forward = [&](const Tensors& given) {
    return one_or_many(name, call(forward, nb::make_tuple(given)));
  };
  auto call_gradient = [name, function = share(gradient)](const autograd::CustomContext& context) {
    const AcquireGil gil;
    const nb::tuple args = nb::make_tuple(context.inputs, context.outputs, context.grads);
    return one_or_many(name, call(function.get(), args));
  };
  return autograd::custom_function(name, inputs, call_forward, std::move(call_gradient));
}

bool same_value(nb::handle a, nb::handle b) {
  const Tensor* x = tensor_in(a);
  const Tensor* y = tensor_in(b);
  return x != nullptr && y != nullptr && x->value() == y->value() &&
         x->edge().node == y->edge().node;
}

Context modes(std::optional<bool> recording, bool training) {
  return {[=] {
    return std::make_shared<autograd::ModeScope>(
        autograd::ModeScope::Modes{recording.value_or(autograd::is_recording()), training});
  }};
}

void bind_modes(nb::module_& module) {
  module.def(
      "record", [](bool train_mode) { return modes(true, train_mode); }, "train_mode"_a = true,
      "Within it, operators write the tape, and by default layers behave as in training.");
  module.def(
      "pause", [](bool train_mode) { return modes(false, train_mode); }, "train_mode"_a = false,
      "Within it, operators write no tape, and by default layers behave as in prediction.");
  module.def(
      "train_mode", [] { return modes({}, true); }, "Within it, layers behave as in training.");
  module.def(
      "predict_mode", [] { return modes({}, false); },
      "Within it, layers behave as in prediction.");
  module.def("is_recording", autograd::is_recording,
             "Whether this thread's operators write the tape. A new thread's do not.");
  module.def("is_training", autograd::is_training,
             "Whether this thread's layers behave as in training. A new thread's do not.");
}

void bind_variables() {
  tensor_class()
      .def("attach_grad", attach, "grad_req"_a = "write",
           "Makes this a variable that `backward` finds a gradient for, and forgets its past.\n\n"
           "With \"add\" gradients accumulate, and \"null\" undoes the call. Updates such as\n"
           "`x -= step` outside `record` leave it a variable.")
      .def_prop_ro("grad", gradient_of, "The gradient that `backward` left, or `None`.")
      .def("backward", backward_method, "head_grad"_a = nb::none(), nb::kw_only(),
           "retain_graph"_a = false, without_gil,
           "Leaves the gradient of the sum of the elements with each variable and parameter.");
}

}  // namespace

void bind_autograd(nb::module_& module) {
  nb::module_ inner = module.def_submodule("autograd", "Automatic differentiation.");
  bind_modes(inner);
  bind_variables();
  inner.def("backward", backward_from, "heads"_a, "head_grads"_a = nb::none(), nb::kw_only(),
            "retain_graph"_a = false,
            nb::sig("def backward(heads: glueball.typing.Tensors, "
                    "head_grads: glueball.typing.Gradients = None, *, "
                    "retain_graph: bool = False) -> None"),
            "Leaves the gradient of the sum of `heads` with each variable and parameter.\n\n"
            "A head gradient of `None` is all ones. The tape is freed unless it is retained.");
  inner.def("grad", gradients, "heads"_a, "variables"_a, "head_grads"_a = nb::none(), nb::kw_only(),
            "create_graph"_a = false, "retain_graph"_a = nb::none(),
            nb::sig("def grad(heads: glueball.typing.Tensors, variables: glueball.typing.Tensors, "
                    "head_grads: glueball.typing.Gradients = None, *, create_graph: bool = False, "
                    "retain_graph: bool | None = None) -> list[glueball._core.Tensor]"),
            "The gradient of the sum of `heads` for each of `variables`. No `.grad` changes.\n\n"
            "A variable is any tensor on the tape. With `create_graph` the results can be\n"
            "differentiated in turn, and the tape is by default retained.");
  inner.def("apply_custom", apply_custom, "name"_a, "inputs"_a, "forward"_a, "gradient"_a,
            "Puts `forward(inputs)` on the tape with `gradient(inputs, outputs, grads)`.");
  inner.def("same_value", same_value, "a"_a.none(), "b"_a.none(),
            "Whether both are copies of one tensor, which neither has changed since.");
}

}  // namespace glueball::python
