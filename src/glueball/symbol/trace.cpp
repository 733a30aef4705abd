#include "glueball/symbol/trace.h"

#include "glueball/base/fail.h"
#include "glueball/nn/argument_names.h"
#include "glueball/nn/sequential.h"
#include "glueball/ops/private_draws.h"
#include "glueball/params/part.h"
#include "glueball/symbol/dynamic_axes.h"
#include "glueball/symbol/graph_builder.h"
#include "glueball/symbol/nesting.h"
#include "glueball/symbol/primitive.h"
#include "glueball/symbol/variable_support.h"

namespace glueball {
namespace {

using symbol::Graph;
using symbol::Node;
using symbol::Source;

/// What `block` calls its arguments, as far as C++ can tell.
std::vector<std::string> own_names(const nn::Block& block) {
  if (const auto* imported = dynamic_cast<const nn::SymbolBlock*>(&block)) {
    return imported->symbol().signature();
  }
  const bool hands_on =
      dynamic_cast<const nn::Sequential*>(&block) != nullptr && !block.children().empty();
  return hands_on ? own_names(*block.children().front().block) : nn::argument_names(block);
}

/// The stated names of the positional arguments, or else those that `block` gives them.
std::vector<std::string> positional_names(const nn::Block& block, const Arguments& example,
                                          const TraceOptions& options) {
  if (!options.argument_names.empty()) {
    return options.argument_names;
  }
  std::vector<std::string> names = own_names(block);
  names.resize(names.size() < example.positional.size() ? 0 : example.positional.size());
  return names;
}

/// The arguments as a dict, the positional ones first.
Tree named_arguments(const Arguments& example, const std::vector<std::string>& names) {
  const std::size_t count = example.positional.size();
  if (!names.empty() && names.size() != count) {
    fail("trace: {} argument_names were given for {} positional arguments", names.size(), count);
  }
  std::vector<Tree::Field> fields;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string unstated = count == 1 ? "x" : fmt::format("x{}", i);
    fields.push_back({names.empty() ? unstated : names[i], example.positional[i]});
  }
  fields.insert(fields.end(), example.keywords.begin(), example.keywords.end());
  return Tree::dict(std::move(fields));
}

/// The reverse of `named_arguments`.
Arguments as_call(const Tree& named, std::size_t positional_count) {
  Arguments arguments;
  for (std::size_t i = 0; i < named.items().size(); ++i) {
    if (i < positional_count) {
      arguments.positional.push_back(named[i]);
    } else {
      arguments.keywords.push_back({named.keys()[i], named[i]});
    }
  }
  return arguments;
}

void declare_arguments(const Tree& named, symbol::Definition& definition) {
  for (const std::string& key : named.keys()) {
    const Tree& argument = named[key];
    definition.arguments.push_back({key, symbol::nesting_of(argument)});
    const Tensors tensors = argument.flatten();
    const std::vector<std::string> names = symbol::tensor_names(argument, key);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const Dims& shape = engine::layout_of(tensors[i]).dims;
      definition.inputs.push_back(
          {.name = names[i], .dtype = tensors[i].dtype(), .shape = shape, .example = shape});
    }
  }
}

std::vector<symbol::Variable> declare_parameters(const std::vector<Parameter>& used,
                                                 const ParameterStore& store) {
  std::unordered_map<const void*, std::string> names;
  for (const auto& [name, parameter] : store.slots()) {
    names.emplace(parameter.id(), name);
  }
  std::vector<symbol::Variable> variables;
  for (const Parameter& parameter : used) {
    const auto name = names.find(parameter.id());
    if (name == names.end()) {
      fail<KeyError>(
          "trace: the block uses the parameter '{}', which is not among its own; add it with "
          "params().share, or add the block that owns it as a child",
          parameter.name());
    }
    variables.push_back(symbol::variable_for(name->second, parameter));
  }
  return variables;
}

bool same_graph(const Graph& a, const Graph& b) {
  return symbol::same_steps(a, b) && symbol::same_nesting(a.result, b.result);
}

/// What `graph` computes, without what only tells the tape where to stop.
Graph values_of(const Graph& graph) {
  Graph values{.result = graph.result};
  std::vector<Source> places;
  const auto moved = [&](Source source) {
    if (source.kind != Source::Kind::node) {
      return source;
    }
    Source place = places[source.index];
    place.output += source.output;
    return place;
  };
  for (Node node : graph.nodes) {
    std::transform(node.operands.begin(), node.operands.end(), node.operands.begin(), moved);
    if (node.operation->name() == "detach") {
      places.push_back(node.operands[0]);
    } else {
      places.push_back({Source::Kind::node, static_cast<int>(values.nodes.size())});
      node.paused = false;
      values.nodes.push_back(symbol::with_bodies(std::move(node), &values_of));
    }
  }
  std::transform(graph.outputs.begin(), graph.outputs.end(), std::back_inserter(values.outputs),
                 moved);
  return values;
}

/// The block that takes the first step in which two graphs differ.
std::string block_that_differs(const Graph& a, const Graph& b) {
  const auto [in_a, in_b] = std::mismatch(a.nodes.begin(), a.nodes.end(), b.nodes.begin(),
                                          b.nodes.end(), symbol::same_node);
  if (in_a != a.nodes.end()) {
    return symbol::block_called(in_a->scope);
  }
  return symbol::block_called(in_b != b.nodes.end() ? in_b->scope : "");
}

void check_stays_off_tape(const Graph& unrecorded) {
  for (const Node& node : unrecorded.nodes) {
    if (!node.paused && node.operation->purpose() == symbol::Operation::Purpose::value &&
        node.operation->name() != "detach") {
      fail<Error>(
          "trace: {} uses autograd::record, but a graph writes the tape only when its caller does; "
          "record around the call instead",
          symbol::block_called(node.scope));
    }
    if (const symbol::Flow* flow = symbol::flow_of(node)) {
      for (const auto& body : flow->bodies) {
        check_stays_off_tape(*body);
      }
    }
  }
}

/// The graph of `run(recording)`. Only with the tape running can one see where a block stops it,
/// and only another call without it shows that one graph can stand for every call.
Graph checked_graph(FunctionRef<Graph(bool)> run) {
  Graph first = run(true);
  const Graph unrecorded = run(false);
  check_stays_off_tape(unrecorded);
  const Graph expected = values_of(unrecorded);
  if (same_graph(values_of(first), expected)) {
    return first;
  }
  // A first call may do more than the rest, such as fill a cache.
  Graph again = run(true);
  const Graph found = values_of(again);
  if (!same_graph(found, expected)) {
    fail<Error>("trace: {} {}", block_that_differs(found, expected),
                same_graph(first, again)
                    ? "computes something else when autograd::is_recording is false, which a graph "
                      "cannot do; branch on is_training instead"
                    : "computes something else on each call, which a graph cannot do; keep what "
                      "changes in a state parameter, or pass it as an argument");
  }
  return again;
}

}  // namespace

nn::SymbolBlock trace(nn::Block& block, const Arguments& example, const TraceOptions& options) {
  const auto* imported = dynamic_cast<const nn::SymbolBlock*>(&block);
  const Tree named = named_arguments(example, positional_names(block, example, options));
  symbol::Definition definition;
  declare_arguments(named, definition);
  if (imported != nullptr && options.dynamic.empty()) {
    symbol::inherit_dynamic_axes(imported->symbol().inputs(), definition.inputs);
  } else {
    symbol::declare_dynamic_axes(options.dynamic, definition.inputs);
  }

  symbol::GraphBuilder builder;
  const auto build = [&](bool training) {
    const engine::Override mode(engine::thread_state.training, training);
    return std::make_shared<const Graph>(checked_graph([&](bool recording) {
      const random::PrivateDraws draws;
      const engine::Override tape(engine::thread_state.recording, recording);
      return builder.build(named.flatten(), definition.inputs, [&](const Tensors& inputs) {
        return block.call(as_call(named.unflatten(inputs), example.positional.size()));
      });
    }));
  };

  definition.predict = build(false);
  // A hook may have changed what the block returns.
  if (imported != nullptr &&
      symbol::same_nesting(definition.predict->result,
                           imported->symbol().definition().predict->result)) {
    definition.output_names = imported->symbol().definition().output_names;
  }
  if (!options.predict_only) {
    try {
      const std::shared_ptr<const Graph> train = build(true);
      definition.train = same_graph(*train, *definition.predict) ? definition.predict : train;
    } catch (const Error& error) {
      fail<Error>("{}. That was in train mode, which predict_only leaves out", error.what());
    }
  }
  definition.constants = builder.constants();
  definition.parameters = declare_parameters(builder.parameters(), block.collect_params());
  return nn::SymbolBlock(Symbol(std::move(definition)), initialized_part(block.collect_params()));
}

}  // namespace glueball
