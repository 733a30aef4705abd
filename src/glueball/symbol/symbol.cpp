#include "glueball/symbol/symbol.h"

#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/symbol/cut.h"
#include "glueball/symbol/drawing.h"
#include "glueball/symbol/operation.h"
#include "glueball/symbol/shape_inference.h"
#include "glueball/symbol/value_table.h"

namespace glueball {
namespace {

using symbol::Definition;
using symbol::Graph;
using symbol::Source;
using symbol::Variable;

/// Raises unless `source` exists when the first `ready` nodes have run.
void check_source(const Graph& graph, const Source& source, int ready, std::string_view user) {
  if (source.kind != Source::Kind::node) {
    return;
  }
  if (source.index < 0 || source.index >= std::ssize(graph.nodes)) {
    fail<FormatError>("{} uses node {}, but the graph has {} nodes", user, source.index,
                      graph.nodes.size());
  }
  if (source.index >= ready) {
    fail<FormatError>("{} uses node {}, which comes no earlier: a cycle, or nodes out of order",
                      user, source.index);
  }
  const int count = graph.nodes[source.index].output_count;
  if (source.output < 0 || source.output >= count) {
    fail<FormatError>("{} uses output {} of node {}, which has {}", user, source.output,
                      source.index, count);
  }
}

void check_graph(const Graph& graph, std::string_view mode) {
  int ready = 0;
  for (const symbol::Node& node : graph.nodes) {
    const std::string user = fmt::format("{}: node {} ({})", mode, ready, node.operation->name());
    for (const Source& operand : node.operands) {
      check_source(graph, operand, ready, user);
    }
    ++ready;
  }
  for (const symbol::NamedValue& value : graph.internals) {
    check_source(graph, value.source, ready, fmt::format("{}: '{}'", mode, value.name));
  }
  for (const Source& output : graph.outputs) {
    check_source(graph, output, ready, fmt::format("{}: the result", mode));
  }
}

bool is_state(const Variable& variable) { return variable.settings.kind == ParameterKind::state; }

/// What `find` gives for each variable and output, in the order of the `list_` functions.
template <class T>
symbol::Inferred<T> gather(const Definition& definition,
                           FunctionRef<std::optional<T>(const Source&)> find) {
  symbol::Inferred<T> inferred;
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    (is_state(variable) ? inferred.auxiliary_states : inferred.arguments).push_back(find(source));
  });
  for (const Source& output : definition.predict->outputs) {
    inferred.outputs.push_back(find(output));
  }
  return inferred;
}

std::vector<std::string> variable_names(const Definition& definition, bool of_state) {
  std::vector<std::string> names;
  for_each_variable(definition, [&](const Source&, const Variable& variable) {
    if (is_state(variable) == of_state) {
      names.push_back(variable.name);
    }
  });
  return names;
}

template <class T>
void check_names(const Definition& definition, const std::map<std::string, T>& given,
                 std::string_view who) {
  for (const auto& entry : given) {
    check_variable(definition, entry.first, who);
  }
}

/// The values of a fully typed graph, at any input shapes that it accepts.
std::map<Source, symbol::Outline> sample_outlines(const Definition& definition,
                                                  const symbol::Typing& typing) {
  for (const std::int64_t size : {1, 64}) {
    symbol::Shapes shapes;
    for (const Variable& input : definition.inputs) {
      if (std::optional<Dims> shape = input.example ? input.example : input.shape) {
        std::replace(shape->begin(), shape->end(), unknown_size, size);
        shapes.emplace(input.name, *shape);
      }
    }
    try {
      return infer_shapes(definition, shapes, typing);
    } catch (const Error&) {
      continue;  // A window may need more than one element.
    }
  }
  return {};
}

}  // namespace

Symbol::Symbol(Definition definition)
    : definition_(std::make_shared<const Definition>(std::move(definition))), whole_(definition_) {
  std::unordered_set<std::string_view> names;
  for (const Variable& input : inputs()) {
    if (!names.insert(input.name).second) {
      fail<FormatError>("two inputs are called '{}'", input.name);
    }
  }
  check_graph(*definition_->predict, "predict");
  if (definition_->train && definition_->train != definition_->predict) {
    check_graph(*definition_->train, "train");
  }
}

std::vector<std::string> Symbol::list_arguments() const {
  return variable_names(*definition_, /*of_state=*/false);
}

std::vector<std::string> Symbol::list_auxiliary_states() const {
  return variable_names(*definition_, /*of_state=*/true);
}

std::vector<std::string> Symbol::list_outputs() const { return output_names(*definition_); }

std::vector<std::string> Symbol::list_unsupported() const {
  std::set<std::string> reasons;
  for (const Graph* graph : {definition_->predict.get(), definition_->train.get()}) {
    for (std::size_t i = 0; graph != nullptr && i < graph->nodes.size(); ++i) {
      const std::vector<std::string> own = graph->nodes[i].operation->unsupported();
      reasons.insert(own.begin(), own.end());
    }
  }
  return {reasons.begin(), reasons.end()};
}

Symbol Symbol::get_internals() const { return part(all_internals(*definition_)); }

Symbol Symbol::select(const std::vector<std::string>& names) const {
  return part(symbol::select(*definition_, names));
}

Symbol Symbol::group(const std::vector<Symbol>& parts) {
  if (parts.empty()) {
    fail("group: it takes at least one symbol");
  }
  std::vector<std::string> names;
  for (const Symbol& part : parts) {
    if (part.whole_ != parts[0].whole_) {
      fail("group: the symbols come from different graphs; select all of them from one");
    }
    const std::vector<std::string> own = part.list_outputs();
    names.insert(names.end(), own.begin(), own.end());
  }
  return parts[0].part(symbol::select(*parts[0].whole_, names));
}

Symbol Symbol::part(Definition definition) const {
  Symbol result(std::move(definition));
  result.whole_ = whole_;
  return result;
}

symbol::Inferred<DType> Symbol::infer_type(const symbol::DTypes& given) const {
  check_names(*definition_, given, "infer_type");
  const symbol::Typing typing = infer_types(*definition_, given);
  std::map<Source, symbol::Outline> outlines;
  if (definition_->fully_typed) {
    outlines = sample_outlines(*definition_, typing);
  }
  symbol::Inferred<DType> inferred =
      gather<DType>(*definition_, [&](const Source& source) -> std::optional<DType> {
        if (source.kind == Source::Kind::constant) {
          return typing.dtypes(definition_->constants[source.index].dtype());
        }
        if (source.kind == Source::Kind::node) {
          return outlines[source].dtype;
        }
        return (source.kind == Source::Kind::input ? typing.inputs
                                                   : typing.parameters)[source.index];
      });
  if (!definition_->fully_typed) {
    inferred.outputs = typing.outputs;
  }
  return inferred;
}

symbol::Inferred<Dims> Symbol::infer_shape(const symbol::Shapes& given) const {
  check_names(*definition_, given, "infer_shape");
  const auto outlines = infer_shapes(*definition_, given, infer_types(*definition_, {}));
  return gather<Dims>(*definition_, [&](const Source& source) {
    const auto found = outlines.find(source);
    return found == outlines.end() ? std::nullopt : std::optional(found->second.shape);
  });
}

std::string Symbol::to_dot(const symbol::Shapes& given) const {
  check_names(*definition_, given, "to_dot");
  return draw(*definition_, infer_shapes(*definition_, given, infer_types(*definition_, {})));
}

std::vector<std::string> Symbol::signature() const {
  std::vector<std::string> names;
  for (const Tree::Field& argument : definition_->arguments) {
    names.push_back(argument.key);
  }
  return names;
}

const std::vector<Variable>& Symbol::inputs() const { return definition_->inputs; }

const std::vector<Variable>& Symbol::parameters() const { return definition_->parameters; }

}  // namespace glueball
