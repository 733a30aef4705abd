#include "glueball/interop/native/symbol_writer.h"

#include "glueball/base/fail.h"
#include "glueball/interop/native/flows.h"
#include "glueball/interop/native/sizes.h"
#include "glueball/interop/native/values.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/primitive.h"

namespace glueball::native {
namespace {

using io::Json;
using symbol::Source;

class Writer {
 public:
  explicit Writer(const symbol::Definition& definition) : definition_(definition) {
    for (const Tensor& constant : definition.constants) {
      if (engine::layout_of(constant).weak && constant.rank() == 0) {
        constant_operands_.push_back(write_scalar(constant));
      } else {
        constant_operands_.emplace_back(fmt::format("#{}", stored_.size()));
        stored_.push_back(constant);
      }
    }
  }

  WrittenSymbol write() const {
    Json::Object members;
    members.push_back({"arguments", write_arguments()});
    if (!definition_.output_names.empty()) {
      members.push_back({"output_names", Json::array_of(definition_.output_names)});
    }
    members.push_back({"predict", write_graph(*definition_.predict)});
    if (definition_.train == definition_.predict) {
      members.push_back({"train", "predict"});
    } else if (definition_.train) {
      members.push_back({"train", write_graph(*definition_.train)});
    }
    return {std::move(members), stored_};
  }

 private:
  Json write_arguments() const {
    auto next = definition_.inputs.begin();
    const auto next_input = [&] { return write_input(*next++); };
    Json::Object arguments;
    for (const auto& [name, nesting] : definition_.arguments) {
      arguments.push_back({name, write_tree(nesting, next_input)});
    }
    return arguments;
  }

  Json write_graph(const symbol::Graph& graph, bool is_body = false) const {
    Json::Array nodes;
    for (const symbol::Node& node : graph.nodes) {
      nodes.push_back(write_node(node, is_body));
    }
    auto output = graph.outputs.begin();
    Json::Object members;
    members.push_back({"nodes", std::move(nodes)});
    members.push_back(
        {"result", write_tree(graph.result, [&] { return operand(*output++, is_body); })});
    if (!graph.internals.empty()) {
      Json::Object internals;
      for (const symbol::NamedValue& value : graph.internals) {
        internals.push_back({value.name, operand(value.source, is_body)});
      }
      members.push_back({"internals", std::move(internals)});
    }
    return members;
  }

  Json write_node(const symbol::Node& node, bool in_body) const {
    Json::Array operands;
    for (const Source& source : node.operands) {
      operands.push_back(operand(source, in_body));
    }
    Json attributes = attributes_of(*node.operation, operands);
    Json::Object members = {{"op", node.operation->name()}, {"inputs", std::move(operands)}};
    if (!attributes.object().empty()) {
      members.push_back({"attributes", std::move(attributes)});
    }
    if (node.output_count != 1) {
      members.push_back({"outputs", std::int64_t{node.output_count}});
    }
    if (node.paused) {
      members.push_back({"paused", true});
    }
    if (!node.scope.empty()) {
      members.push_back({"scope", node.scope});
    }
    if (const symbol::Flow* flow = flow_of(node)) {
      Json::Array bodies;
      for (const auto& body : flow->bodies) {
        bodies.push_back(write_graph(*body, /*is_body=*/true));
      }
      members.push_back({"subgraphs", std::move(bodies)});
    }
    return members;
  }

  /// It takes the dynamic sizes off the end of `operands`.
  static Json attributes_of(const symbol::Operation& operation, Json::Array& operands) {
    if (const auto* primitive = dynamic_cast<const symbol::Primitive*>(&operation)) {
      const std::size_t count = primitive->size_slots().size();
      Json attributes = write_attributes(*primitive, std::span(operands).last(count));
      operands.resize(operands.size() - count);
      return attributes;
    }
    if (const auto* control = dynamic_cast<const symbol::ControlFlow*>(&operation)) {
      return write_flow(control->flow());
    }
    if (std::optional<Json> attributes = write_size_operation(operation)) {
      return *attributes;
    }
    if (operation.name() != symbol::Update::op_name) {
      fail("the format has no operator '{}'; trace the block first", operation.name());
    }
    return Json::Object();
  }

  Json operand(const Source& source, bool in_body) const {
    switch (source.kind) {
      case Source::Kind::input:
        return '$' +
               (in_body ? std::to_string(source.index) : definition_.inputs[source.index].name);
      case Source::Kind::parameter:
        return '@' + definition_.parameters[source.index].name;
      case Source::Kind::constant:
        return constant_operands_[source.index];
      case Source::Kind::absent:  // No trace has one.
      case Source::Kind::node:
        break;
    }
    return source.output == 0 ? fmt::format("%{}", source.index)
                              : fmt::format("%{}.{}", source.index, source.output);
  }

  const symbol::Definition& definition_;
  Json::Array constant_operands_;
  Tensors stored_;
};

}  // namespace

WrittenSymbol write_symbol(const Symbol& symbol) {
  for (const symbol::Variable& input : symbol.inputs()) {
    if (!input.dtype || !input.shape) {
      fail("the format needs the dtype and the rank of '{}'; trace the block first", input.name);
    }
  }
  return Writer(symbol.definition()).write();
}

}  // namespace glueball::native
