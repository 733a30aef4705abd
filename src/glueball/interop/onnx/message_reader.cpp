#include "glueball/interop/onnx/message_reader.h"

#include "glueball/interop/onnx/tensor_reader.h"
#include "glueball/interop/onnx/wire_reader.h"
#include "glueball/symbol/control_flow.h"

namespace glueball::onnx {
namespace {

using Bytes = std::string_view;

std::string domain_called(Bytes name) { return std::string(name == "ai.onnx" ? "" : name); }

OpsetProto read_opset(Bytes bytes) {
  OpsetProto opset;
  for (WireReader<OpsetProto::Field> in(bytes); in.next();) {
    if (in.field() == OpsetProto::Field::domain) {
      opset.domain = domain_called(in.bytes());
    } else if (in.field() == OpsetProto::Field::version) {
      opset.version = in.integer();
    }
  }
  return opset;
}

DimensionProto read_dimension(Bytes bytes) {
  DimensionProto dimension;
  for (WireReader<DimensionProto::Field> in(bytes); in.next();) {
    if (in.field() == DimensionProto::Field::value) {
      dimension.value = in.integer();
    } else if (in.field() == DimensionProto::Field::param) {
      dimension.param = in.text();
    }
  }
  return dimension;
}

std::vector<DimensionProto> read_shape(Bytes bytes) {
  std::vector<DimensionProto> shape;
  for (WireReader<ValueInfoProto::ShapeField> in(bytes); in.next();) {
    if (in.field() == ValueInfoProto::ShapeField::dim) {
      shape.push_back(read_dimension(in.bytes()));
    }
    if (std::ssize(shape) > max_rank) {
      fail<FormatError>("a shape has more than {} axes", max_rank);
    }
  }
  return shape;
}

void read_type(Bytes bytes, ValueInfoProto& info) {
  using Kind = ValueInfoProto::TypeField;
  using Field = ValueInfoProto::TensorField;
  for (WireReader<Kind> type(bytes); type.next();) {
    switch (type.field()) {
      case Kind::tensor:
        for (WireReader<Field> in(type.bytes()); in.next();) {
          if (in.field() == Field::elem_type) {
            info.elem_type = static_cast<int>(in.integer());
          } else if (in.field() == Field::shape) {
            info.shape = read_shape(in.bytes());
          }
        }
        break;
      case Kind::sequence:
      case Kind::map:
      case Kind::opaque:
      case Kind::sparse_tensor:
      case Kind::optional:
        info.kind = type.field();
        break;
      default:
        break;
    }
  }
}

// Protobuf's writers may leave out a value that is zero or empty.
void complete(AttributeProto& attribute) {
  using Type = AttributeProto::Type;
  if (attribute.type == Type::real) {
    attribute.reals.resize(1);
  } else if (attribute.type == Type::integer) {
    attribute.integers.resize(1);
  } else if (attribute.type == Type::text) {
    attribute.texts.resize(1);
  } else if (attribute.type == Type::graph && !attribute.graph) {
    attribute.graph = std::make_shared<GraphProto>();
  }
}

class MessageReader {
 public:
  explicit MessageReader(const std::string& path) : tensors_(path) {}

  ModelProto model(Bytes bytes) {
    using Field = ModelProto::Field;
    ModelProto model;
    std::optional<Bytes> main;
    for (WireReader<Field> in(bytes); in.next();) {
      switch (in.field()) {
        case Field::ir_version:
          model.ir_version = in.integer();
          break;
        case Field::opset_import:
          add(model.opsets, read_opset(in.bytes()));
          break;
        case Field::graph:
          main = in.bytes();
          break;
        case Field::functions:
          add(model.functions, function(in.bytes()));
          break;
        default:
          break;
      }
    }
    constexpr int first_with_opsets = 3;
    if (!main || (model.opsets.empty() && model.ir_version >= first_with_opsets)) {
      fail<FormatError>("the file is truncated or damaged: it has no {}", main ? "opset" : "graph");
    }
    if (model.opsets.empty()) {
      model.opsets.push_back({.version = 1});
    }
    model.graph = graph(*main, 0);
    return model;
  }

 private:
  template <class T>
  void add(std::vector<T>& list, T part) {
    if (++parts_ > most_parts) {
      fail<FormatError>("the model has more than {} nodes, names and attributes", most_parts);
    }
    list.push_back(std::move(part));
  }

  static ValueInfoProto value_info(Bytes bytes) {
    ValueInfoProto info;
    for (WireReader<ValueInfoProto::Field> in(bytes); in.next();) {
      if (in.field() == ValueInfoProto::Field::name) {
        info.name = in.text();
      } else if (in.field() == ValueInfoProto::Field::type) {
        read_type(in.bytes(), info);
      }
    }
    return info;
  }

  GraphProto graph(Bytes bytes, int depth) {
    using Field = GraphProto::Field;
    if (depth > symbol::max_flow_depth) {
      fail<FormatError>("its graphs are nested more than {} deep", symbol::max_flow_depth);
    }
    GraphProto graph;
    for (WireReader<Field> in(bytes); in.next();) {
      switch (in.field()) {
        case Field::node:
          add(graph.nodes, node(in.bytes(), depth));
          break;
        case Field::initializer:
          add(graph.initializers, tensors_.read(in.bytes()));
          break;
        case Field::sparse_initializer:
          add(graph.initializers, tensors_.read_sparse(in.bytes()));
          break;
        case Field::input:
          add(graph.inputs, value_info(in.bytes()));
          break;
        case Field::output:
          add(graph.outputs, value_info(in.bytes()));
          break;
        default:
          break;
      }
    }
    return graph;
  }

  NodeProto node(Bytes bytes, int depth) {
    using Field = NodeProto::Field;
    NodeProto node;
    for (WireReader<Field> in(bytes); in.next();) {
      switch (in.field()) {
        case Field::input:
          add(node.inputs, in.text());
          break;
        case Field::output:
          add(node.outputs, in.text());
          break;
        case Field::name:
          node.name = in.text();
          break;
        case Field::op_type:
          node.op_type = in.text();
          break;
        case Field::attribute:
          add(node.attributes, attribute(in.bytes(), depth));
          break;
        case Field::domain:
          node.domain = domain_called(in.bytes());
          break;
        case Field::overload:
          node.overload = in.text();
          break;
        default:
          break;
      }
    }
    return node;
  }

  AttributeProto attribute(Bytes bytes, int depth) {
    using Field = AttributeProto::Field;
    AttributeProto value;
    for (WireReader<Field> in(bytes); in.next();) {
      switch (in.field()) {
        case Field::name:
          value.name = in.text();
          break;
        case Field::type:
          value.type = static_cast<AttributeProto::Type>(in.integer());
          break;
        case Field::ref_attr_name:
          value.reference = in.text();
          break;
        case Field::f:
        case Field::floats:
          in.append_reals(value.reals);
          break;
        case Field::i:
        case Field::ints:
          in.append_integers(value.integers);
          break;
        case Field::s:
        case Field::strings:
          add(value.texts, in.text());
          break;
        case Field::t:
          value.tensor = tensors_.read(in.bytes());
          break;
        case Field::sparse_tensor:
          value.tensor = tensors_.read_sparse(in.bytes());
          break;
        case Field::g:
          value.graph = std::make_shared<GraphProto>(graph(in.bytes(), depth + 1));
          break;
        default:
          break;
      }
    }
    complete(value);
    return value;
  }

  FunctionProto function(Bytes bytes) {
    using Field = FunctionProto::Field;
    FunctionProto function;
    for (WireReader<Field> in(bytes); in.next();) {
      switch (in.field()) {
        case Field::name:
          function.name = in.text();
          break;
        case Field::domain:
          function.domain = domain_called(in.bytes());
          break;
        case Field::overload:
          function.overload = in.text();
          break;
        case Field::input:
          add(function.inputs, in.text());
          break;
        case Field::output:
          add(function.outputs, in.text());
          break;
        case Field::attribute_proto:
          add(function.attributes, attribute(in.bytes(), 0));
          break;
        case Field::node:
          add(function.nodes, node(in.bytes(), 0));
          break;
        case Field::opset_import:
          add(function.opsets, read_opset(in.bytes()));
          break;
        default:
          break;
      }
    }
    return function;
  }

  TensorReader tensors_;
  std::int64_t parts_ = 0;
};

}  // namespace

ModelProto read_messages(std::string_view bytes, const std::string& path) try {
  return MessageReader(path).model(bytes);
} catch (const protozero::end_of_buffer_exception&) {
  fail<FormatError>("the file is truncated or damaged: a field runs past the end of its message");
} catch (const protozero::exception& error) {
  fail<FormatError>("the file is damaged: {}", error.what());
}

}  // namespace glueball::onnx
