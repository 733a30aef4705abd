#include "glueball/engine/execute.h"

#include <cstring>

#include "glueball/base/float_environment.h"
#include "glueball/engine/block_path.h"
#include "glueball/engine/op.h"
#include "glueball/engine/timer.h"

namespace glueball::engine {
namespace {

void execute_elementwise(const Task& task) {
  const Layout& layout = task.outputs[0]->layout;
  kernels::Program program(layout.count());
  SmallVector<Term, 4> terms;
  SmallVector<const Layout*, 4> layouts;
  SmallVector<const std::byte*, 4> inputs;
  for (const Value* input : task.inputs) {
    terms.push_back(program.input(input->layout.dtype, input->layout.access_along(layout)));
    layouts.push_back(&input->layout);
    inputs.push_back(input->data());
  }
  program.output(lower(task.op, task.attributes, program, terms, layouts, layout.dtype));
  program.finish();
  std::byte* output = task.outputs[0]->data();
  program.run({inputs.data(), &output});
}

void execute_kernel(const Task& task) {
  SmallVector<Array, 4> inputs;
  SmallVector<Array, 2> outputs;
  for (const Value* input : task.inputs) {
    inputs.push_back({&input->layout, input->data(), input->storage->pack_cache()});
  }
  for (const Ref<Value>& output : task.outputs) {
    outputs.push_back({&output->layout, output->data()});
  }
  run_kernel(task.op, task.attributes, {inputs, outputs});
}

ProfileEvent describe(const Task& task) {
  ProfileEvent event = {.name = std::string(task.op.name), .block = block_path()};
  for (const Value* input : task.inputs) {
    event.inputs.push_back(to_string(input->layout));
  }
  for (const Ref<Value>& output : task.outputs) {
    event.outputs.push_back(to_string(output->layout));
  }
  return event;
}

}  // namespace

Term lower(const Op& op, Words attributes, kernels::Program& program, std::span<const Term> terms,
           std::span<const Layout* const> layouts, DType dtype) {
  Expression expression(program, terms, layouts, dtype);
  return program.cast(op.emit(attributes, expression), dtype);
}

void run_kernel(const Op& op, Words attributes, const KernelArguments& arguments) {
  const Array& output = arguments.outputs[0];
  if (op.traits.updates_first_input && output.bytes != arguments.inputs[0].bytes) {
    std::memcpy(output.bytes, arguments.inputs[0].bytes, output.layout->bytes());
  }
  op.run(attributes, arguments);
}

void execute(const Task& task) {
  for (const Value* input : task.inputs) {
    input->storage->await({.reason = "an eager operator used a value", .op = task.op.name});
  }
  const StandardFloatEnvironment environment;
  const auto run = task.op.kind == OpKind::elementwise ? execute_elementwise : execute_kernel;
  timed([&] { run(task); }, [&] { return describe(task); });
}

}  // namespace glueball::engine
