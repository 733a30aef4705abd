#include "glueball/interop/native/symbol_writer.h"

#include "glueball/base/fail.h"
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
    const auto next_input = [&]() -> Json {
      const symbol::Variable& input = *next++;
      return Json::Object{{"name", input.name},
                          {"dtype", to_string(*input.dtype)},
                          {"shape", Json::array_of(*input.shape)}};
    };
    Json::Object arguments;
    for (const auto& [name, nesting] : definition_.arguments) {
      arguments.push_back({name, write_tree(nesting, next_input)});
    }
    return arguments;
  }

  Json write_graph(const symbol::Graph& graph) const {
    Json::Array nodes;
    for (const symbol::Node& node : graph.nodes) {
      nodes.push_back(write_node(node));
    }
    auto output = graph.outputs.begin();
    Json::Object members;
    members.push_back({"nodes", std::move(nodes)});
    members.push_back({"result", write_tree(graph.result, [&] { return operand(*output++); })});
    return members;
  }

  Json write_node(const symbol::Node& node) const {
    Json::Array operands;
    for (const Source& source : node.operands) {
      operands.push_back(operand(source));
    }
    Json::Object members = {{"op", node.operation->name()}, {"inputs", std::move(operands)}};
    if (Json attributes = attributes_of(*node.operation); !attributes.object().empty()) {
      members.push_back({"attributes", std::move(attributes)});
    }
    if (node.output_count != 1) {
      members.push_back({"outputs", std::int64_t{node.output_count}});
    }
    if (!node.shapes.empty()) {
      Json::Array shapes;
      for (const Dims& shape : node.shapes) {
        shapes.push_back(Json::array_of(shape));
      }
      members.push_back({"shapes", std::move(shapes)});
    }
    if (node.paused) {
      members.push_back({"paused", true});
    }
    if (!node.scope.empty()) {
      members.push_back({"scope", node.scope});
    }
    return members;
  }

  static Json attributes_of(const symbol::Operation& operation) {
    if (operation.purpose() == symbol::Operation::Purpose::update) {
      return Json::Object();
    }
    const auto& primitive = dynamic_cast<const symbol::Primitive&>(operation);
    return write_attributes(primitive.op(), primitive.attributes());
  }

  Json operand(const Source& source) const {
    switch (source.kind) {
      case Source::Kind::input:
        return '$' + definition_.inputs[source.index].name;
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

WrittenSymbol write_symbol(const Symbol& symbol) { return Writer(symbol.definition()).write(); }

}  // namespace glueball::native
