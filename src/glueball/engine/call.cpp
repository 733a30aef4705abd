#include "glueball/engine/call.h"

#include "glueball/base/fail.h"
#include "glueball/engine/execute.h"
#include "glueball/engine/op.h"

namespace glueball::engine {
namespace {

// The engine's own step between layouts and dtypes. Neither the tape nor a trace sees it.
constexpr Op copy_op = {
    .name = "copy",
    .kind = OpKind::elementwise,
    .emit = [](Words, Expression& expression) { return expression.raw_input(0); },
};

void dispatch(const Task& task) {
  const bool empty =
      std::all_of(task.outputs.begin(), task.outputs.end(),
                  [](const Ref<Value>& value) { return value->layout.count() == 0; });
  if (thread_state.recorder != nullptr && task.op.kind != OpKind::host && !empty) {
    thread_state.recorder->defer(task);
    return;
  }
  for (const Ref<Value>& output : task.outputs) {
    if (!output->storage) {
      output->allocate();
    }
  }
  if (!empty || task.op.kind == OpKind::host) {
    execute(task);
  }
}

Ref<Value> copy(Value* source, Layout layout) {
  Ref result(new Value(std::move(layout)));
  dispatch({copy_op, {}, {&source, 1}, {&result, 1}});
  return result;
}

}  // namespace

Call::Call(const Op& op, std::span<const Tensor* const> inputs) : op_(op), given_(inputs) {
  if (op.inputs == variadic ? inputs.empty() : input_count() != op.inputs) {
    fail("{}: takes {} tensors, not {}", op.name,
         op.inputs == variadic ? "one or more" : std::to_string(op.inputs), inputs.size());
  }
  for (const Tensor* input : inputs) {
    if (!input->defined()) {
      fail("{}: input {} is an undefined tensor", op.name, inputs_.size());
    }
    inputs_.push_back(input->value().get());
  }
}

std::string_view Call::name() const { return op_.name; }

bool Call::widens() const { return op_.kind == OpKind::kernel && !op_.traits.keeps_half; }

void Call::require(int i, Order order) {
  const Layout& current = inputs_[i]->layout;
  if (!current.is_dense(order)) {
    require(i, Layout::dense(current.dtype, current.dims, order));
  }
}

void Call::require(int i, Layout layout) {
  const Layout& current = inputs_[i]->layout;
  if (current.dtype == layout.dtype && current.dims == layout.dims && current.same_places(layout)) {
    return;
  }
  if (widens() && current.dtype == layout.dtype) {
    layout.dtype = compute_dtype(layout.dtype);  // One copy serves both ends.
  }
  inputs_[i] = copies_.emplace_back(copy(inputs_[i], std::move(layout))).get();
}

void Call::convert(int i, DType dtype) {
  const Layout& current = inputs_[i]->layout;
  if (current.dtype != dtype) {
    require(i, Layout::dense(dtype, current.dims, current.memory_order()));
  }
}

const std::byte* Call::read(int i) {
  inputs_[i]->storage->await({.reason = "an operator needs its operand's values", .op = op_.name});
  return inputs_[i]->data();
}

void Call::output(DType dtype, const Dims& dims, Order order) {
  check_shape(op_.name, dims);
  outputs_.emplace_back(new Value(dtype, dims, order));
}

void Call::output(Layout layout) {
  check_shape(op_.name, layout.dims);
  outputs_.emplace_back(new Value(std::move(layout)));
}

void Call::broadcast_output(DType dtype) {
  const Dims* dims = &input(0).dims;
  Dims widened;
  for (int i = 1; i < input_count(); ++i) {
    if (!input(i).dims.empty() && input(i).dims != *dims) {
      widened = broadcast_dims(op_.name, *dims, input(i).dims);
      dims = &widened;
    }
  }
  for (int i = 0; i < input_count() && dims->size() > 1; ++i) {
    if (input(i).dims == *dims && !input(i).is_broadcast()) {
      if (input(i).is_dense(Order::row_major)) {
        break;
      }
      output(Layout::dense(dtype, *dims, input(i).memory_order()));
      return;
    }
  }
  output(dtype, *dims);
}

void Call::view(Dims dims, Dims strides, std::int64_t offset) {
  const Value& base = *inputs_[0];
  output({base.layout.dtype, base.layout.weak, std::move(dims), std::move(strides)});
  Value& result = *outputs_.back();
  result.storage = base.storage;
  // An empty view could otherwise point outside its storage.
  const bool empty = result.layout.count() == 0;
  result.offset = base.offset + (empty ? 0 : offset * size_of(base.layout.dtype));
}

bool Call::can_take_first_input() const {
  const Value& old = *inputs_[0];
  const Layout& layout = outputs_[0]->layout;
  const bool shared_with_operand = std::count(inputs_.begin(), inputs_.end(), &old) > 1;
  return (op_.kind == OpKind::elementwise || op_.traits.updates_first_input) &&
         old.references.unique() && old.storage->references.unique() && !shared_with_operand &&
         old.storage->pending == nullptr && old.offset == 0 && old.layout.dtype == layout.dtype &&
         old.layout.dims == layout.dims && old.layout.same_places(layout);
}

std::span<Ref<Value>> Call::submit(Words attributes) {
  if (op_.kind == OpKind::view) {
    return outputs_;
  }
  if (op_.traits.updates_first_input) {
    require(0, outputs_[0]->layout);
  }
  SmallVector<DType, 2> declared;
  if (widens()) {
    for (int i = 0; i < input_count(); ++i) {
      convert(i, compute_dtype(inputs_[i]->layout.dtype));
    }
    for (const Ref<Value>& output : outputs_) {
      declared.push_back(std::exchange(output->layout.dtype, compute_dtype(output->layout.dtype)));
    }
  }
  // In a region the plan does this, when it knows which values die.
  if (offered_ && thread_state.recorder == nullptr && can_take_first_input()) {
    outputs_[0]->storage = inputs_[0]->storage;
    outputs_[0]->storage->packs.clear();
  }
  dispatch({op_, attributes, inputs_, outputs_});
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (is_half(declared[i])) {
      Layout rounded = outputs_[i]->layout;
      rounded.dtype = declared[i];
      outputs_[i] = copy(outputs_[i].get(), std::move(rounded));
    }
  }
  return outputs_;
}

}  // namespace glueball::engine
