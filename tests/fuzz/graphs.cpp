#include "fuzz/graphs.h"

#include <cstdlib>
#include <iostream>
#include <sstream>

#include "fuzz/harness.h"
#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/base/error.h"
#include "glueball/engine/execute.h"
#include "glueball/interop/model_file.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/random.h"
#include "support/tensors.h"

namespace glueball::fuzz {
namespace {

constexpr std::int64_t most_elements = 1 << 14;
constexpr int most_operators = 2000;

/// Runs operators at once, but ends a model that is large or loops for long, as a valid one may.
class Meter final : public engine::Recorder {
 public:
  void defer(const engine::Task& task) override {
    const auto is_large = [](const auto& value) { return value->layout.count() > most_elements; };
    if (++operators_ > most_operators || std::ranges::any_of(task.inputs, is_large) ||
        std::ranges::any_of(task.outputs, is_large)) {
      throw Error("the model is too large to fuzz");
    }
    for (const Ref<engine::Value>& output : task.outputs) {
      output->allocate();
    }
    engine::execute(task);
  }
  void fulfil(const engine::Storage& /*storage*/, const engine::Cut& /*cut*/) override {}

 private:
  int operators_ = 0;
};

template <class F>
auto metered(const F& function) {
  Meter meter;
  const engine::Override metering(engine::thread_state.recorder, &meter);
  return function();
}

/// Floats vary. Integers are 1, which is most often a valid index, length or size.
Tensor input_for(const symbol::Variable& variable) {
  Dims dims = variable.example.value_or(variable.shape.value_or(Dims{2, 3}));
  std::ranges::replace(dims, unknown_size, 2);
  const Tensor input = ones(dims, variable.dtype.value_or(DType::float32));
  return is_floating(input.dtype()) ? testing::sample(dims, 1, input.dtype()) : input;
}

Tensors predict(nn::Block& block, const Tensors& inputs) {
  random::seed(1);
  return block.call({.positional = {inputs.begin(), inputs.end()}}).flatten();
}

void differentiate(nn::Block& block, Tensors inputs) {
  for (Tensor& input : inputs) {
    if (is_floating(input.dtype())) {
      attach_grad(input);
    }
  }
  const auto scope = autograd::record();
  const Tensors outputs = predict(block, inputs);
  if (!outputs.empty()) {
    backward(outputs[0]);
  }
}

}  // namespace

void run_model(const std::string& contents, const ImportOptions& options) {
  std::istringstream stream(contents);
  nn::SymbolBlock block = metered([&] { return import_model(stream, options); });
  succeeds([&] { metered([&] { return block.symbol().to_dot(); }); });

  Tensors inputs;
  const Tensors eager = metered([&] {
    for (const symbol::Variable& variable : block.inputs()) {
      inputs.push_back(input_for(variable));
    }
    // Fresh weights are drawn in the first call.
    if (options.fresh_weights) {
      predict(block, inputs);
    }
    return predict(block, inputs);
  });
  // A broadcast is a view, which the meter does not see.
  if (std::ranges::any_of(eager, [](const Tensor& y) { return y.size() > most_elements; })) {
    return;
  }
  // A graph may update its state even when it predicts.
  if (block.symbol().list_auxiliary_states().empty()) {
    block.hybridize();
    if (const auto same = testing::same_bits(predict(block, inputs), eager); !same) {
      std::cerr << "Hybridizing changed the result: " << same.message() << '\n';
      std::abort();
    }
    block.hybridize(false);
  }
  metered([&] { differentiate(block, inputs); });
}

}  // namespace glueball::fuzz
