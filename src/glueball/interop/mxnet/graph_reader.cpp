#include "glueball/interop/mxnet/graph_reader.h"

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/graph_file.h"
#include "glueball/interop/mxnet/table.h"
#include "glueball/interop/mxnet/variables.h"
#include "glueball/io/file.h"

namespace glueball::mxnet {
namespace {

using symbol::Source;

/// The version of a file that states none.
constexpr int first_version = 800;
/// Before these, files left out auxiliary inputs, and -1 was no axis but the whole array.
constexpr int stores_all_inputs = 900;
constexpr int has_negative_axes = 905;

/// Attributes that older files have without double underscores, and perhaps after an input's name.
constexpr std::array<std::string_view, 6> annotations = {
    "lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage", "profiler_scope"};

/// Removes the annotations from `attributes`, and returns them by the input that they are for. Its
/// name is empty for those of the node itself.
std::map<std::string, AttributeMap> take_annotations(AttributeMap& attributes) {
  std::map<std::string, AttributeMap> taken;
  std::erase_if(attributes, [&](const auto& attribute) {
    const std::string& key = attribute.first;
    for (const std::string_view annotation : annotations) {
      if (key.ends_with(annotation)) {
        const std::size_t prefix = key.size() - annotation.size();
        taken[key.substr(0, prefix == 0 ? 0 : prefix - 1)][fmt::format("__{}__", annotation)] =
            attribute.second;
        return true;
      }
    }
    return false;
  });
  return taken;
}

/// What all the nodes of one name say about a variable, and what its users take it for.
struct Declaration {
  std::string name;
  AttributeMap attributes;
  symbol::ParameterSettings role;

  void take_role(const symbol::ParameterSettings& settings) {
    if (!role.init || settings.kind == ParameterKind::state) {
      role = settings;
    }
  }
};

class GraphReader {
 public:
  /// `outer` has the options, and the version and the mode of a graph that states none.
  GraphReader(const io::Json& json, const NodeContext& outer)
      : file_(json),
        context_{.version = file_.version.value_or(outer.version),
                 .numpy_shape = file_.numpy_shape || outer.numpy_shape,
                 .options = outer.options},
        made_(file_.nodes.size()) {}

  symbol::Definition read() && {
    for (const int id : file_.order()) {
      FileNode& node = file_.nodes[id];
      io::locate_errors(node.called(), [&] {
        made_[id] = node.is_variable() ? add_variable(node) : add_step(node);
      });
    }
    symbol::Definition definition = {.fully_typed = false};
    for (const Entry& head : file_.heads) {
      io::locate_errors("heads", [&] { graph_.outputs.push_back(value_at(head).source); });
      definition.output_names.push_back(value_at(head).name);
    }
    for (const Declaration& declared : variables_) {
      io::locate_errors(declared.name, [&] {
        definition.parameters.push_back(
            make_variable(declared.name, declared.attributes, declared.role));
      });
    }
    graph_.result = symbol::flat_result(graph_.outputs.size());
    definition.predict = std::make_shared<const symbol::Graph>(std::move(graph_));
    definition.train = definition.predict;
    return definition;
  }

 private:
  using Values = std::vector<symbol::NamedValue>;

  const symbol::NamedValue& value_at(const Entry& entry) const {
    const Values& values = made_[entry.node];
    if (entry.output >= std::ssize(values)) {
      fail<FormatError>("it uses output {} of {}, which has {}", entry.output,
                        file_.nodes[entry.node].called(), values.size());
    }
    return values[entry.output];
  }

  Source variable_called(const std::string& name) {
    const auto [place, is_new] = places_.emplace(name, variables_.size());
    const Source source = {Source::Kind::parameter, place->second};
    if (is_new) {
      variables_.push_back({name});
      graph_.internals.push_back({name, source});
    }
    return source;
  }

  Values add_variable(FileNode& node) {
    const Source source = variable_called(node.name);
    AttributeMap& attributes = variables_[source.index].attributes;
    attributes.merge(take_annotations(node.attributes)[""]);
    attributes.merge(node.attributes);
    return {{node.name, source}};
  }

  Operator operator_of(FileNode& node) const {
    if (context_.version < has_negative_axes && (node.op == "argmax" || node.op == "argmin")) {
      std::erase_if(node.attributes, [](const auto& attribute) {
        return attribute.first == "axis" && attribute.second == "-1";
      });
    }
    NodeContext context = context_;
    context.operand_count = std::ssize(node.inputs);
    if (has_operator(node.op)) {
      for (const io::Json* subgraph : node.subgraphs) {
        io::locate_errors(fmt::format("subgraph {}", context.subgraphs.size()), [&] {
          context.subgraphs.push_back(GraphReader(*subgraph, context_).read());
        });
      }
    }
    return make_operator(node.op, node.attributes, context);
  }

  std::vector<Source> operands_of(const FileNode& node, const Operator& made) {
    std::vector<Source> operands;
    for (const Entry& entry : node.inputs) {
      operands.push_back(value_at(entry).source);
    }
    while (context_.version < stores_all_inputs && operands.size() < made.inputs.size()) {
      operands.push_back(variable_called(node.name + "_" + made.inputs[operands.size()].name));
    }
    if (made.is_known && made.operation->unsupported().empty() &&
        operands.size() != made.inputs.size()) {
      fail<FormatError>("it has {} inputs, but with its attributes it takes {}", operands.size(),
                        made.inputs.size());
    }
    return operands;
  }

  Values add_step(FileNode& node) {
    std::map<std::string, AttributeMap> for_inputs = take_annotations(node.attributes);
    Operator made = operator_of(node);
    const std::vector<Source> operands = operands_of(node, made);
    for (std::size_t i = 0; i < std::min(operands.size(), made.inputs.size()); ++i) {
      if (operands[i].kind == Source::Kind::parameter) {
        Declaration& declared = variables_[operands[i].index];
        declared.take_role(made.inputs[i].settings);
        for (const auto& [key, value] : for_inputs[made.inputs[i].name]) {
          declared.attributes[key] = value;
        }
      }
    }
    // Of an operator that we lack, only its uses say how many outputs it has.
    if (!made.is_known || !made.operation->unsupported().empty()) {
      for (int i = std::ssize(made.outputs); i < node.used_outputs; ++i) {
        made.outputs.push_back(node.used_outputs == 1 ? "output" : fmt::format("output{}", i));
      }
    }
    Values values;
    for (const std::string& suffix : made.outputs) {
      values.push_back({node.name.empty() ? suffix : node.name + "_" + suffix,
                        {Source::Kind::node, static_cast<int>(graph_.nodes.size()),
                         static_cast<int>(values.size())}});
    }
    graph_.internals.insert(graph_.internals.end(), values.begin(), values.end());
    graph_.nodes.push_back({.operation = made.operation,
                            .operands = operands,
                            .output_count = static_cast<int>(values.size()),
                            .scope = node.name});
    return values;
  }

  GraphFile file_;
  const NodeContext context_;
  symbol::Graph graph_;
  /// The values of each of the file's nodes.
  std::vector<Values> made_;
  std::vector<Declaration> variables_;
  std::map<std::string, int> places_;
};

}  // namespace

io::Json parse_graph_json(std::string_view text) try {
  return io::Json::parse(text);
} catch (const FormatError& error) {
  const std::string_view message = error.what();
  if (message.find("unexpected end of input") != std::string_view::npos ||
      text[text.find_last_not_of(" \t\r\n")] != '}') {
    fail<FormatError>("the file is truncated, or has other text after the graph: {}", message);
  }
  throw;
}

symbol::Definition read_graph(const io::Json& json, const GraphOptions& options) {
  return GraphReader(json, {.version = first_version, .options = options}).read();
}

}  // namespace glueball::mxnet
