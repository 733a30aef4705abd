#include "glueball/ops/control_flow.h"

#include <limits>

#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/engine/pretence.h"
#include "glueball/ops/control_flow_tracer.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/private_draws.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

using engine::ControlFlowTracer;
using engine::Layout;
using engine::layout_of;

ControlFlowTracer* tracer() {
  engine::Tracer* whole = engine::thread_state.tracer;
  return whole != nullptr ? whole->control_flow() : nullptr;
}

std::string counted(const Tensors& tensors) { return count_text(tensors.size(), "tensor"); }

void check_defined(std::string_view who, std::string_view what, const Tensors& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].defined()) {
      fail("{}: tensor {} of {} is undefined", who, i, what);
    }
  }
}

void check_predicate(std::string_view what, const Tensor& predicate) {
  const Layout& layout = layout_of(predicate);
  if (layout.dtype != DType::boolean) {
    fail<TypeError>("{} must be a bool, not {}; compare it with something", what, layout.dtype);
  }
  if (layout.count() != 1) {
    fail("{} must be one bool, but has the shape {}; reduce it with any or all, or use where", what,
         layout.dims);
  }
}

/// Two lists of tensors that must be able to stand for each other, as errors call them.
struct Agreement {
  std::string_view who;
  std::string_view first;
  std::string_view second;
  bool in_sizes = false;

  void check(const Tensors& a, const Tensors& b) const {
    check_defined(who, second, b);
    if (a.size() != b.size()) {
      fail<TypeError>("{}: {} has {}, but {} has {}", who, first, counted(a), second, counted(b));
    }
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Layout& x = layout_of(a[i]);
      const Layout& y = layout_of(b[i]);
      if (x.dtype != y.dtype) {
        fail<TypeError>("{}: tensor {} is {} in {}, but {} in {}; convert one with astype", who, i,
                        x.dtype, first, y.dtype, second);
      }
      if (in_sizes ? x.dims != y.dims : x.rank() != y.rank()) {
        fail("{}: tensor {} has the shape {} in {}, but {} in {}; the {} must be equal", who, i,
             x.dims, first, y.dims, second, in_sizes ? "shapes" : "ranks");
      }
    }
  }
};

void check_next_state(std::string_view who, const Tensors& state, const Tensors& next) {
  Agreement{who, "the state", "the state that the body returns"}.check(state, next);
}

bool is_unknown(const Tensor& tensor) {
  return engine::dry_running && tensor.value()->storage->pending != nullptr;
}

bool same_shapes(const Tensors& a, const Tensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Tensor& x, const Tensor& y) {
    return layout_of(x).dims == layout_of(y).dims;
  });
}

/// Tensors in the shapes of `tensors`, whose values are as unknown as that of `predicate`.
Tensors unknown_like(const Tensor& predicate, Tensors tensors) {
  for (Tensor& tensor : tensors) {
    tensor = where(reshape(predicate, {}), tensor, tensor);
  }
  return tensors;
}

std::int64_t most_rounds(const WhileOptions& options) {
  const std::int64_t most =
      options.max_iterations.value_or(std::numeric_limits<std::int64_t>::max());
  if (most < 0) {
    fail("while_loop: max_iterations must not be negative, but is {}", most);
  }
  // On values that it was not meant for, a loop might never end.
  return engine::rehearsing ? std::min<std::int64_t>(most, 1) : most;
}

/// Returns the number of steps.
std::int64_t check_sequences(const Tensors& sequences, int axis) {
  if (sequences.empty()) {
    fail("scan: needs at least one sequence; to take n steps, scan arange(n)");
  }
  check_defined("scan", "the sequences", sequences);
  const auto length = [&](std::size_t i) {
    const Layout& layout = layout_of(sequences[i]);
    return layout.dims[normalize_axis("scan", axis, layout.rank())];
  };
  for (std::size_t i = 1; i < sequences.size(); ++i) {
    if (length(i) != length(0)) {
      fail("scan: sequence {} has {} steps on axis {}, but sequence 0 has {}", i, length(i), axis,
           length(0));
    }
  }
  return length(0);
}

Tensors empty_outputs(ScanBody body, const Tensors& state, const Tensors& sequences, int axis) {
  const random::PrivateDraws draws;
  const engine::Override rehearsal(engine::rehearsing, true);
  Tensors outputs = body(state, blank_items(sequences, axis)).outputs;
  for (Tensor& output : outputs) {
    Dims dims = layout_of(expand_dims(output, axis)).dims;
    dims[normalize_axis("scan", axis, static_cast<int>(dims.size()))] = 0;
    output = zeros(dims, output.dtype());
  }
  return outputs;
}

Scanned take_steps(ScanBody body, Tensors state, const Tensors& sequences,
                   const ScanOptions& options) {
  // The gradient of `unstack` is one copy, where a slice for each step would fill the whole.
  std::vector<Tensors> slices;
  for (const Tensor& sequence : sequences) {
    slices.push_back(unstack(sequence, options.axis));
  }
  const std::size_t steps = slices[0].size();
  Tensors items(sequences.size());
  Tensors first;
  std::vector<Tensors> columns;
  for (std::size_t taken = 0; taken < steps; ++taken) {
    const std::size_t step = options.reverse ? steps - 1 - taken : taken;
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = std::move(slices[i][step]);
    }
    Scanned next = body(state, items);
    if (taken == 0) {
      first = next.outputs;
      columns.assign(first.size(), Tensors(steps));
    }
    Agreement{"scan", "the first step's output", "a later step's", /*in_sizes=*/true}.check(
        first, next.outputs);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i][step] = std::move(next.outputs[i]);
    }
    state = std::move(next.state);
  }
  Scanned result = {.state = std::move(state)};
  for (const Tensors& column : columns) {
    result.outputs.push_back(stack(column, options.axis));
  }
  return result;
}

}  // namespace

void check_branches(const Tensors& if_true, const Tensors& if_false) {
  Agreement{"cond", "the result of if_true", "that of if_false"}.check(if_true, if_false);
}

Tensors blank_items(const Tensors& sequences, int axis) {
  Tensors items;
  for (const Tensor& sequence : sequences) {
    Dims dims = layout_of(sequence).dims;
    dims[normalize_axis("scan", axis, sequence.rank())] = 1;
    items.push_back(squeeze(zeros(dims, sequence.dtype()), {axis}));
  }
  return items;
}

Tensors cond(const Tensor& predicate, Branch if_true, Branch if_false, SourceLine caller) {
  check_predicate("cond: the predicate", predicate);
  const auto checked = [](Branch branch) {
    return [branch] {
      Tensors results = branch();
      check_defined("cond", "a branch's result", results);
      return results;
    };
  };
  if (ControlFlowTracer* recording = tracer()) {
    return recording->cond(predicate, checked(if_true), checked(if_false));
  }
  if (is_unknown(predicate)) {
    const engine::Override rehearsal(engine::rehearsing, true);
    const Tensors first = checked(if_true)();
    const Tensors second = checked(if_false)();
    check_branches(first, second);
    if (same_shapes(first, second)) {
      return unknown_like(predicate, first);
    }
  }
  return checked(predicate.item<bool>(caller) ? if_true : if_false)();
}

Tensors while_loop(LoopCondition condition, LoopBody body, Tensors state,
                   const WhileOptions& options, SourceLine caller) {
  check_defined("while_loop", "the state", state);
  const auto goes_on = [&](const Tensors& now) {
    Tensor predicate = condition(now);
    check_predicate("while_loop: the condition", predicate);
    return predicate;
  };
  const auto advance = [&](const Tensors& now) {
    Tensors next = body(now);
    check_next_state("while_loop", now, next);
    return next;
  };
  if (ControlFlowTracer* recording = tracer()) {
    return recording->while_loop(goes_on, advance, state, options);
  }
  for (std::int64_t left = most_rounds(options); left > 0; --left) {
    const Tensor predicate = goes_on(state);
    if (is_unknown(predicate)) {
      state = unknown_like(predicate, std::move(state));
      if (same_shapes(state, advance(state))) {
        break;
      }
    }
    if (!predicate.item<bool>(caller)) {
      break;
    }
    state = advance(state);
  }
  return state;
}

Scanned scan(ScanBody body, Tensors state, const Tensors& sequences, const ScanOptions& options) {
  check_defined("scan", "the state", state);
  const std::int64_t steps = check_sequences(sequences, options.axis);
  const auto advance = [&](const Tensors& now, const Tensors& items) {
    Scanned next = body(now, items);
    check_next_state("scan", now, next.state);
    check_defined("scan", "the body's outputs", next.outputs);
    for (const Tensor& output : next.outputs) {
      normalize_axis("scan: stacking an output", options.axis, output.rank() + 1);
    }
    return next;
  };
  if (ControlFlowTracer* recording = tracer()) {
    return recording->scan(advance, state, sequences, options);
  }
  if (steps == 0) {
    Tensors outputs = empty_outputs(advance, state, sequences, options.axis);
    return {std::move(state), std::move(outputs)};
  }
  return take_steps(advance, std::move(state), sequences, options);
}

}  // namespace glueball
