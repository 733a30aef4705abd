#include "support/models.h"

#include <sstream>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/interop/model_file.h"
#include "glueball/interop/native/container.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "support/tensors.h"

namespace glueball::testing {

FunctionBlock block_of(std::function<Tensor(const Tensor&)> function) {
  return FunctionBlock([function = std::move(function)](const Arguments& arguments) {
    return function(arguments.positional[0]);
  });
}

nn::SymbolBlock round_trip(nn::Block& block, const Arguments& example,
                           const TraceOptions& options) {
  std::stringstream file;
  io::save_safetensors(file, native::pack(trace(block, example, options)));
  return import_model(file);
}

Tensors outputs_and_gradients(nn::Block& block, Tensors inputs) {
  for (Tensor& input : inputs) {
    attach_grad(input, is_floating(input.dtype()) ? GradReq::add : GradReq::null);
  }
  random::seed(7);
  const auto scope = autograd::record();
  Tensors results = block.call({.positional = {inputs.begin(), inputs.end()}}).flatten();
  if (const Tensor& head = results[0]; head.edge().node) {
    backward(head * sample(head.shape().dims(), 100, head.dtype()));
  }
  for (const Tensor& input : inputs) {
    if (grad_of(input).defined()) {
      results.push_back(grad_of(input));
    }
  }
  return results;
}

}  // namespace glueball::testing
