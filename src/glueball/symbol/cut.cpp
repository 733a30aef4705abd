#include "glueball/symbol/cut.h"

#include <map>
#include <set>

#include "glueball/base/fail.h"
#include "glueball/symbol/nesting.h"
#include "glueball/symbol/operation.h"
#include "glueball/symbol/prune.h"
#include "glueball/symbol/value_table.h"
#include "glueball/symbol/variable_key.h"

namespace glueball::symbol {
namespace {

using Kind = Source::Kind;
using Names = std::vector<std::string>;

/// Up to a few of `names` for an error: those that contain `wanted`, or else the last.
std::string examples(const Names& names, const std::string& wanted) {
  constexpr std::size_t most = 6;
  Names shown;
  std::copy_if(names.begin(), names.end(), std::back_inserter(shown),
               [&](const std::string& name) { return name.find(wanted) != std::string::npos; });
  std::string text;
  const Names& from = shown.empty() ? names : shown;
  for (std::size_t i = from.size() - std::min(from.size(), most); i < from.size(); ++i) {
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", from[i]);
  }
  return text.empty() ? "none" : text;
}

/// The outputs, the inner values and the variables of one of a definition's graphs.
std::multimap<std::string, Source> named_values(const Definition& definition, const Graph& graph) {
  std::multimap<std::string, Source> values;
  if (same_nesting(graph.result, definition.predict->result)) {
    const Names names = output_names(definition);
    for (std::size_t i = 0; i < names.size(); ++i) {
      values.emplace(names[i], graph.outputs[i]);
    }
  }
  for (const NamedValue& value : graph.internals) {
    values.emplace(value.name, value.source);
  }
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    if (!values.contains(variable.name)) {
      values.emplace(variable.name, source);
    }
  });
  return values;
}

/// The values called `names` in `graph`, up to the first that it lacks.
std::vector<Source> find_values(const Definition& definition, const Graph& graph,
                                const Names& names) {
  const std::multimap<std::string, Source> values = named_values(definition, graph);
  std::vector<Source> found;
  for (const std::string& name : names) {
    const auto [first, last] = values.equal_range(name);
    if (first == last) {
      break;
    }
    const Source source = first->second;
    if (std::any_of(first, last, [&](const auto& entry) { return entry.second != source; })) {
      fail<KeyError>("the graph has several values called '{}'", name);
    }
    found.push_back(source);
  }
  return found;
}

std::shared_ptr<const Graph> with_outputs(Graph graph, std::vector<Source> outputs) {
  graph.result = flat_result(outputs.size());
  graph.outputs = std::move(outputs);
  return std::make_shared<const Graph>(std::move(graph));
}

/// `definition` with `outputs` in predict mode, and with the same `names` in train mode if that has
/// them all.
Definition ending_at(const Definition& definition, const Names& names,
                     std::vector<Source> outputs) {
  Definition part = definition;
  part.output_names = names;
  part.predict = with_outputs(*definition.predict, std::move(outputs));
  if (definition.train == definition.predict) {
    part.train = part.predict;
  } else if (definition.train) {
    outputs = find_values(definition, *definition.train, names);
    part.train =
        outputs.size() == names.size() ? with_outputs(*definition.train, outputs) : nullptr;
  }
  prune(part);
  return part;
}

/// Makes absent each optional operand that depends on one of the `labels` among the parameters.
void drop_labels(Graph& graph, const std::vector<bool>& labels) {
  std::vector<bool> lacks_operand;
  const auto is_lacking = [&](const Source& source) {
    return (source.kind == Kind::parameter && labels[source.index]) ||
           (source.kind == Kind::node && lacks_operand[source.index]);
  };
  for (Node& node : graph.nodes) {
    for (int i = 0; i < std::ssize(node.operands); ++i) {
      if (node.operation->is_optional(i) && is_lacking(node.operands[i])) {
        node.operands[i] = {Kind::absent};
      }
    }
    lacks_operand.push_back(std::any_of(node.operands.begin(), node.operands.end(), is_lacking));
  }
}

bool has_inputs(const Definition& definition, const std::vector<Variable>& inputs) {
  return std::equal(inputs.begin(), inputs.end(), definition.inputs.begin(),
                    definition.inputs.end(),
                    [](const Variable& a, const Variable& b) { return a.name == b.name; });
}

/// Makes the variables of `inputs` the arguments, one each. All that were inputs must be there.
void rebind_arguments(Definition& definition, const std::vector<Variable>& inputs) {
  std::map<std::string, int> places;
  for (const Variable& input : inputs) {
    check_variable(definition, input.name, "inputs");
    if (!places.emplace(input.name, places.size()).second) {
      fail<KeyError>("inputs: '{}' is there twice", input.name);
    }
  }
  for (const Tree::Field& argument : definition.arguments) {
    if (argument.value.kind() != Tree::Kind::tensor) {
      fail("inputs: the argument '{}' is no single tensor, so the inputs must stay as they were",
           argument.key);
    }
    if (!places.contains(argument.key)) {
      fail<KeyError>("inputs: the graph also needs '{}'", argument.key);
    }
  }
  std::vector<Variable> chosen(inputs.size());
  std::map<Source, Source> moves;
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    if (const auto place = places.find(key_of(definition, variable)); place != places.end()) {
      chosen[place->second] = variable;
      moves[source] = {Kind::input, place->second};
    }
  });
  change_graphs(definition, [&](Graph& graph) {
    move_sources(graph, [&](const Source& source) {
      const auto move = moves.find(source);
      return move == moves.end() ? source : move->second;
    });
  });
  definition.arguments.clear();
  for (Variable& input : chosen) {
    definition.arguments.push_back({input.name, placeholder()});
    input.settings = {};
    // MXNet takes a stated shape only where the caller gives none.
    if (!definition.fully_typed && input.shape) {
      input.example = std::exchange(input.shape, std::nullopt);
    }
  }
  definition.inputs = std::move(chosen);
}

}  // namespace

Definition select(const Definition& definition, const Names& names) {
  if (names.empty()) {
    fail("a symbol needs at least one output");
  }
  std::vector<Source> outputs = find_values(definition, *definition.predict, names);
  if (outputs.size() < names.size()) {
    Names known;
    for (const NamedValue& value : definition.predict->internals) {
      known.push_back(value.name);
    }
    const std::string& name = names[outputs.size()];
    fail<KeyError>("the graph has no value called '{}'; get_internals lists them all, such as {}",
                   name, examples(known.empty() ? output_names(definition) : known, name));
  }
  Definition part = ending_at(definition, names, std::move(outputs));
  prune_arguments(part);
  return part;
}

Definition all_internals(const Definition& definition) {
  Names names;
  std::vector<Source> sources;
  std::set<std::string> listed;
  for (const NamedValue& value : definition.predict->internals) {
    listed.insert(value.name);
  }
  const auto add_unlisted = [&](const std::string& name, const Source& source) {
    if (listed.insert(name).second) {
      names.push_back(name);
      sources.push_back(source);
    }
  };
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    add_unlisted(variable.name, source);
  });
  for (const NamedValue& value : definition.predict->internals) {
    names.push_back(value.name);
    sources.push_back(value.source);
  }
  const Names outputs = output_names(definition);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    add_unlisted(outputs[i], definition.predict->outputs[i]);
  }
  return ending_at(definition, names, std::move(sources));
}

std::vector<bool> needed_parameters(const Definition& definition) {
  std::vector<bool> parameters(definition.parameters.size());
  for (const Graph* graph : {definition.predict.get(), definition.train.get()}) {
    if (graph == nullptr) {
      continue;
    }
    std::vector<bool> nodes(graph->nodes.size());
    const auto need = [&](const Source& source) {
      if (source.kind == Kind::node || source.kind == Kind::parameter) {
        (source.kind == Kind::node ? nodes : parameters)[source.index] = true;
      }
    };
    std::for_each(graph->outputs.begin(), graph->outputs.end(), need);
    for (std::size_t index = nodes.size(); index-- > 0;) {
      const Node& node = graph->nodes[index];
      const bool is_needed =
          nodes[index] || node.operation->purpose() == Operation::Purpose::update;
      for (int i = 0; is_needed && i < std::ssize(node.operands); ++i) {
        if (!node.operation->is_optional(i)) {
          need(node.operands[i]);
        }
      }
    }
  }
  return parameters;
}

Definition with_inputs(const Definition& definition, const std::vector<Variable>& inputs) {
  Definition bound = definition;
  if (!has_inputs(definition, inputs)) {
    rebind_arguments(bound, inputs);
    prune_parameters(bound);
  }
  // Only a graph that marks no inputs can have labels among its parameters.
  if (definition.inputs.empty() && !definition.fully_typed) {
    std::vector<bool> labels = needed_parameters(bound);
    labels.flip();
    change_graphs(bound, [&](Graph& graph) { drop_labels(graph, labels); });
    prune(bound);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].example) {
      bound.inputs[i].example = inputs[i].example;
    }
  }
  return bound;
}

ParameterStore parameters_of(const Definition& definition, const ParameterStore& store) {
  std::set<const void*> used;
  for (const Variable& variable : definition.parameters) {
    if (const std::optional<Parameter> parameter = store.get(variable.name)) {
      used.insert(parameter->id());
    }
  }
  const ParameterStore part;
  for (const auto& [name, parameter] : store.items()) {
    if (used.contains(parameter.id())) {
      part.root().share(name, parameter);
    }
  }
  return part;
}

bool has_variable(const Definition& definition, const std::string& name) {
  bool found = false;
  for_each_variable(definition, [&](const Source&, const Variable& variable) {
    found = found || variable.name == name;
  });
  return found;
}

void check_variable(const Definition& definition, const std::string& name, std::string_view who) {
  if (has_variable(definition, name)) {
    return;
  }
  Names inputs;
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    if (source.kind == Kind::input || (definition.inputs.empty() && !variable.settings.init)) {
      inputs.push_back(variable.name);
    }
  });
  fail<KeyError>("{}: the graph has no variable called '{}'; among its inputs are {}", who, name,
                 examples(inputs, name));
}

}  // namespace glueball::symbol
