#include "glueball/symbol/drawing.h"

#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/symbol/operation.h"
#include "glueball/symbol/value_table.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::symbol {
namespace {

/// A label that shows `lines` as they are. Graphviz reads escapes and entities within quotes.
std::string label(std::initializer_list<std::string_view> lines) {
  std::string text;
  for (const std::string_view line : lines) {
    text += text.empty() || line.empty() ? "" : "\\n";
    for (const char c : printable(line)) {
      if (c == '"' || c == '\\') {
        text += {'\\', c};
      } else if (c == '&') {
        text += "&amp;";
      } else {
        text += c;
      }
    }
  }
  return fmt::format("label=\"{}\"", text);
}

/// Names from a model appear only in labels, so none can be taken for syntax.
std::string identifier(const Source& source) {
  const bool is_node = source.kind == Source::Kind::node;
  return fmt::format("{}{}",
                     is_node                              ? "n"
                     : source.kind == Source::Kind::input ? "i"
                                                          : "p",
                     source.index);
}

}  // namespace

std::string draw(const Definition& definition, const std::map<Source, Outline>& outlines) {
  // Until a graph has inputs, any variable that is no layer's weight may be one.
  const auto is_drawn = [&](const Source& source) {
    return source.kind == Source::Kind::node || source.kind == Source::Kind::input ||
           (source.kind == Source::Kind::parameter && definition.inputs.empty() &&
            !definition.parameters[source.index].settings.init);
  };
  std::string text = "digraph model {\n  node [shape=box, style=rounded];\n";
  const auto add_edge = [&](const Source& from, const std::string& to) {
    if (is_drawn(from)) {
      const auto found = outlines.find(from);
      text += fmt::format("  {} -> {} [{}];\n", identifier(from), to,
                          label({found == outlines.end() ? "" : shape_text(found->second.shape)}));
    }
  };
  for_each_variable(definition, [&](const Source& source, const Variable& variable) {
    if (is_drawn(source)) {
      text +=
          fmt::format("  {} [{}, shape=ellipse];\n", identifier(source), label({variable.name}));
    }
  });
  const Graph& graph = *definition.predict;
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    const std::string own = identifier({Source::Kind::node, i});
    text += fmt::format("  {} [{}{}];\n", own,
                        label({node.scope, node.operation->name(), node.operation->settings()}),
                        node.operation->unsupported().empty() ? "" : ", color=red");
    for (const Source& operand : node.operands) {
      add_edge(operand, own);
    }
  }
  const std::vector<std::string> names = output_names(definition);
  for (std::size_t i = 0; i < names.size(); ++i) {
    text += fmt::format("  o{} [{}, shape=ellipse];\n", i, label({names[i]}));
    add_edge(graph.outputs[i], fmt::format("o{}", i));
  }
  return text + "}\n";
}

}  // namespace glueball::symbol
