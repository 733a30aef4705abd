#include "glueball/symbol/flow_recorder.h"

#include <map>

#include "glueball/base/fail.h"
#include "glueball/engine/block_path.h"
#include "glueball/engine/pretence.h"
#include "glueball/ops/joining.h"
#include "glueball/symbol/body_recorder.h"
#include "glueball/symbol/prune.h"

namespace glueball::symbol {
namespace {

using engine::Override;
using engine::thread_state;

/// While one lives, operators compute and nothing is written down.
struct Untraced {
  Override<engine::Tracer*> tracer{thread_state.tracer, nullptr};
  Override<SizeObserver*> sizes{size_observer, nullptr};
  Override<bool> recording{thread_state.recording, false};
};

/// Keeps the updates of a run to itself.
struct Sandbox final : ParameterObserver {
  Tensor on_read(const Parameter& parameter) override { return values.at(parameter.id()); }
  void on_update(const Parameter& parameter, const Tensor& value) override {
    values[parameter.id()] = value;
  }

  std::map<const void*, Tensor> values;
};

bool holds_in_example(const Tensor& predicate) {
  const Untraced untraced;
  return predicate.item<bool>();
}

Tensors first_items(const Tensors& sequences, const ScanOptions& options, bool has_steps) {
  const Untraced untraced;
  if (!has_steps) {
    return blank_items(sequences, options.axis);
  }
  Tensors items;
  for (const Tensor& sequence : sequences) {
    const Tensors slices = unstack(sequence, options.axis);
    items.push_back(options.reverse ? slices.back() : slices.front());
  }
  return items;
}

/// The outputs of `operation` for the example. The last of `operands` are the values of `updated`.
engine::Results run_example(const Operation& operation, const Tensors& operands,
                            const std::vector<Parameter>& updated) {
  Sandbox sandbox;
  std::vector<const Parameter*> slots(operands.size() - updated.size());
  for (const Parameter& parameter : updated) {
    sandbox.values[parameter.id()] = operands[slots.size()];
    slots.push_back(&parameter);
  }
  std::vector<const Tensor*> pointers;
  for (const Tensor& operand : operands) {
    pointers.push_back(&operand);
  }
  const Untraced untraced;
  const Override<ParameterObserver*> observing(parameter_observer, &sandbox);
  return operation.run({.operands = pointers, .slots = slots});
}

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool same_draft(const Draft& a, const Draft& b) {
  const auto same_use = [](const Draft::Use& x, const Draft::Use& y) {
    return x.parameter.id() == y.parameter.id();
  };
  return same_steps(a.graph, b.graph) &&
         std::equal(a.parameters.begin(), a.parameters.end(), b.parameters.begin(),
                    b.parameters.end(), same_use);
}

/// The place of `parameter` in `list`, or the length of that.
int place_in(const std::vector<Parameter>& list, const Parameter& parameter) {
  const auto is_it = [&](const Parameter& other) { return other.id() == parameter.id(); };
  return static_cast<int>(std::find_if(list.begin(), list.end(), is_it) - list.begin());
}

std::vector<Parameter> updated_by(const std::vector<Draft>& drafts) {
  std::vector<Parameter> updated;
  for (const Draft& draft : drafts) {
    for (const Draft::Use& use : draft.parameters) {
      if (use.is_updated && place_in(updated, use.parameter) == std::ssize(updated)) {
        updated.push_back(use.parameter);
      }
    }
  }
  return updated;
}

/// The parameter that `source` stands for in `draft`, or null.
const Parameter* parameter_at(const Draft& draft, const Source& source) {
  const int place = source.output - draft.argument_count;
  const bool is_parameter = source == draft.argument(source.output) && place >= 0;
  return is_parameter ? &draft.parameters[place].parameter : nullptr;
}

/// Makes all that `drafts` use from outside into inputs. After `own_count` others come the sources
/// that this returns, and then `updated`. `outer_value` gives what a parameter holds before them.
std::vector<Source> close(std::vector<Draft>& drafts, int own_count,
                          const std::vector<Parameter>& updated,
                          FunctionRef<Source(const Parameter&)> outer_value) {
  std::vector<Source> captured;
  std::map<Source, int> places;
  for (Draft& draft : drafts) {
    move_sources(draft.graph, [&](Source source) {
      if (const Parameter* parameter = parameter_at(draft, source);
          parameter != nullptr && place_in(updated, *parameter) == std::ssize(updated)) {
        source = outer_value(*parameter);
      }
      if (!draft.owns(source) && places.emplace(source, captured.size()).second) {
        captured.push_back(source);
      }
      return source;
    });
  }
  const int first_update = own_count + static_cast<int>(captured.size());
  for (Draft& draft : drafts) {
    move_sources(draft.graph, [&](const Source& source) -> Source {
      if (!draft.owns(source)) {
        return {Source::Kind::input, own_count + places.at(source)};
      }
      if (source.kind == Source::Kind::node) {
        return {Source::Kind::node, source.index - draft.first_node, source.output};
      }
      const Parameter* parameter = parameter_at(draft, source);
      return {Source::Kind::input,
              parameter != nullptr ? first_update + place_in(updated, *parameter) : source.output};
    });
  }
  return captured;
}

}  // namespace

Tensors FlowRecorder::cond(const Tensor& predicate, Branch if_true, Branch if_false) {
  const bool holds = holds_in_example(predicate);
  if (!builder_.varies(predicate)) {
    return holds ? if_true() : if_false();
  }
  std::vector<Draft> drafts;
  drafts.push_back(record(holds, {}, {}, [&](const Tensors&) { return if_true(); }));
  drafts.push_back(record(!holds, {}, {}, [&](const Tensors&) { return if_false(); }));
  check_branches(drafts[0].results, drafts[1].results);
  // A size that both branches have can only have come from outside them.
  Shapes shapes = drafts[0].shapes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::transform(shapes[i].begin(), shapes[i].end(), drafts[1].shapes[i].begin(),
                   shapes[i].begin(),
                   [&](Size a, Size b) { return always_equal(a, b) ? a : Size(unknown_size); });
  }
  return add_node({.kind = Flow::Kind::cond}, {predicate}, std::move(drafts), shapes);
}

Tensors FlowRecorder::while_loop(LoopCondition condition, LoopBody body, const Tensors& state,
                                 const WhileOptions& options) {
  const std::optional<Size>& limit = options.max_iterations;
  const bool starts = !limit || limit->untraced() > 0;
  Shapes shapes = shapes_of(state);
  std::vector<Draft> drafts = settle(shapes, [&] {
    std::vector<Draft> round;
    round.push_back(
        record(starts, state, shapes, [&](const Tensors& now) { return Tensors{condition(now)}; }));
    round.push_back(record(starts && holds_in_example(round[0].results[0]), state, shapes, body));
    return round;
  });
  Tensors own = state;
  if (limit) {
    own.push_back(engine::weak_scalar(*limit));
  }
  return add_node({.kind = Flow::Kind::while_loop,
                   .state_count = std::ssize(state),
                   .has_limit = limit.has_value()},
                  own, std::move(drafts), shapes);
}

Scanned FlowRecorder::scan(ScanBody body, const Tensors& state, const Tensors& sequences,
                           const ScanOptions& options) {
  const auto axis_in = [&](std::size_t rank) {
    return normalize_axis("scan", options.axis, static_cast<int>(rank));
  };
  const Size steps = sequences[0].size(options.axis);
  const bool has_steps = steps.untraced() > 0;
  const Tensors arguments = joined(state, first_items(sequences, options, has_steps));
  Shapes item_shapes;
  for (const Shape& whole : shapes_of(sequences)) {
    const Size* axis = whole.begin() + axis_in(whole.size());
    item_shapes.emplace_back(whole.begin(), axis).append(axis + 1, whole.end());
  }
  const auto step = [&](const Tensors& given) {
    const auto items = given.begin() + std::ssize(state);
    const Scanned next = body({given.begin(), items}, {items, given.end()});
    return joined(next.state, next.outputs);
  };
  Shapes shapes = shapes_of(state);
  std::vector<Draft> drafts = settle(shapes, [&] {
    return std::vector{record(has_steps, arguments, joined(shapes, item_shapes), step)};
  });

  const Shapes outside = joined(shapes, item_shapes);
  for (std::size_t i = state.size(); i < drafts[0].shapes.size(); ++i) {
    Shape& shape = shapes.emplace_back(drafts[0].shapes[i]);
    std::transform(shape.begin(), shape.end(), shape.begin(),
                   [&](Size size) { return seen_from_outside(size, outside); });
    shape.insert(shape.begin() + axis_in(shape.size() + 1), steps);
  }
  const Tensors results = add_node({.kind = Flow::Kind::scan,
                                    .state_count = std::ssize(state),
                                    .sequence_count = std::ssize(sequences),
                                    .axis = options.axis,
                                    .reverse = options.reverse},
                                   joined(state, sequences), std::move(drafts), shapes);
  const auto outputs = results.begin() + std::ssize(state);
  return {{results.begin(), outputs}, {outputs, results.end()}};
}

FlowRecorder::Shapes FlowRecorder::shapes_of(const Tensors& tensors) const {
  Shapes shapes;
  for (const Tensor& tensor : tensors) {
    shapes.push_back(builder_.shape_of(tensor));
  }
  return shapes;
}

bool FlowRecorder::always_equal(Size a, Size b) const {
  const Size difference = a - b;
  return !builder_.sizes_.varies(difference) && difference.untraced() == 0;
}

Size FlowRecorder::seen_from_outside(Size size, const Shapes& outside) const {
  if (!builder_.sizes_.varies(size)) {
    return size;
  }
  for (const Shape& shape : outside) {
    for (const Size other : shape) {
      if (always_equal(size, other)) {
        return other;
      }
    }
  }
  return unknown_size;
}

Draft FlowRecorder::record(bool reaches, const Tensors& arguments, const Shapes& shapes,
                           FunctionRef<Tensors(const Tensors&)> function) {
  const Override rehearsal(engine::rehearsing, engine::rehearsing || !reaches);
  BodyRecorder body(builder_);
  Tensors stand_ins;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    stand_ins.push_back(body.add_argument(arguments[i], shapes[i]));
  }
  return body.finish(function(stand_ins));
}

bool FlowRecorder::forget_changed_sizes(Shapes& state, const Shapes& next) const {
  bool changed = false;
  for (std::size_t i = 0; i < state.size(); ++i) {
    for (std::size_t axis = 0; axis < state[i].size(); ++axis) {
      Size& size = state[i][axis];
      if (size.untraced() != unknown_size && !always_equal(size, next[i][axis])) {
        size = unknown_size;
        changed = true;
      }
    }
  }
  return changed;
}

std::vector<Draft> FlowRecorder::settle(Shapes& state,
                                        FunctionRef<std::vector<Draft>()> record_round) {
  std::vector<Draft> last;
  // A first call may do more than the rest, such as fill a cache.
  for (int differences = 0; differences < 2;) {
    std::vector<Draft> round = record_round();
    if (forget_changed_sizes(state, round.back().shapes)) {
      last.clear();
    } else if (std::equal(round.begin(), round.end(), last.begin(), last.end(), same_draft)) {
      return round;
    } else {
      differences += last.empty() ? 0 : 1;
      last = std::move(round);
    }
  }
  fail<Error>(
      "trace: a loop in {} computes something else in each round, which a graph cannot do; carry "
      "what changes in the loop's state",
      block_called(engine::block_path()));
}

Tensors FlowRecorder::add_node(Flow flow, const Tensors& own, std::vector<Draft> drafts,
                               const Shapes& shapes) {
  Node node{.paused = !thread_state.recording};
  for (const Tensor& tensor : own) {
    if (thread_state.recording) {
      builder_.check_captured(tensor);
    }
    node.operands.push_back(builder_.source_of(tensor));
  }
  const std::vector<Parameter> updated = updated_by(drafts);
  const std::vector<Source> captured =
      close(drafts, static_cast<int>(own.size()), updated,
            [&](const Parameter& parameter) { return builder_.source_of(value_of(parameter)); });
  node.operands = joined(node.operands, captured);
  Tensors examples = joined(own, examples_of(captured));
  for (const Parameter& parameter : updated) {
    node.operands.push_back(slot_of(parameter));
    examples.push_back(value_of(parameter));
  }
  flow.update_count = std::ssize(updated);
  for (Draft& draft : drafts) {
    flow.bodies.push_back(std::make_shared<const Graph>(std::move(draft.graph)));
  }
  const std::string_view name = name_of(flow.kind);
  node.operation = std::make_shared<ControlFlow>(std::move(flow));
  const engine::Results outputs = run_example(*node.operation, examples, updated);
  node.output_count = static_cast<int>(outputs.size());

  Tensors results;
  Source source = builder_.add_node(std::move(node));
  for (; source.output < std::ssize(shapes); ++source.output) {
    results.push_back(
        builder_.stand_in(outputs[source.output], source, shapes[source.output], name));
  }
  for (const Parameter& parameter : updated) {
    store(parameter, builder_.stand_in(outputs[source.output], source,
                                       parameter.kind() == ParameterKind::weight));
    ++source.output;
  }
  return results;
}

Tensor FlowRecorder::value_of(const Parameter& parameter) {
  return builder_.body_ != nullptr ? builder_.body_->on_read(parameter)
                                   : builder_.on_read(parameter);
}

Source FlowRecorder::slot_of(const Parameter& parameter) {
  return builder_.body_ != nullptr ? builder_.body_->slot_of(parameter)
                                   : Source{Source::Kind::parameter, builder_.index_of(parameter)};
}

void FlowRecorder::store(const Parameter& parameter, const Tensor& value) {
  if (builder_.body_ != nullptr) {
    builder_.body_->store(parameter, value);
  } else {
    builder_.frame_.parameter_values[builder_.index_of(parameter)] = value;
  }
}

Tensors FlowRecorder::examples_of(const std::vector<Source>& sources) const {
  std::map<Source, Tensor> wanted;
  for (const Source& source : sources) {
    wanted[source] = {};
  }
  for (const auto& [value, known] : builder_.known_) {
    if (const auto found = wanted.find(known.source);
        found != wanted.end() && known.pass == builder_.pass_) {
      found->second = known.tensor;
    }
  }
  Tensors examples;
  for (const Source& source : sources) {
    examples.push_back(wanted.at(source));
  }
  return examples;
}

}  // namespace glueball::symbol
