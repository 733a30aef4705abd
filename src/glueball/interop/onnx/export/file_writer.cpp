#include "glueball/interop/onnx/export/file_writer.h"

#include <filesystem>
#include <ostream>
#include <protozero/pbf_builder.hpp>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/io/file.h"

namespace glueball::onnx {
namespace {

template <class Field>
using Message = protozero::pbf_builder<Field>;

/// Tensors in a data file start on a page, so that a runtime can map them.
constexpr std::int64_t page_bytes = 4096;

std::int64_t bytes_in(const Tensor& tensor) { return engine::layout_of(tensor).bytes(); }

std::string elements_of(const Tensor& tensor) {
  std::string bytes(bytes_in(tensor), '\0');
  tensor.copy_to(bytes.data(), tensor.dtype());
  return bytes;
}

/// The tensors that go to the data file, in their order there.
struct DataFile {
  std::string name;
  Tensors tensors;
  std::int64_t size = 0;
};

void write_entry(Message<EntryProto::Field> message, const EntryProto& entry) {
  message.add_string(EntryProto::Field::key, entry.key);
  message.add_string(EntryProto::Field::value, entry.value);
}

void write_tensor(Message<TensorProto::Field> message, const TensorProto& tensor, DataFile* data) {
  using enum TensorProto::Field;
  for (const std::int64_t size : engine::layout_of(tensor.value).dims) {
    message.add_int64(dims, size);
  }
  message.add_int32(data_type, code_of(tensor.value.dtype()));
  if (!tensor.name.empty()) {
    message.add_string(name, tensor.name);
  }
  const std::int64_t length = bytes_in(tensor.value);
  if (data == nullptr || length < page_bytes) {
    message.add_bytes(raw_data, elements_of(tensor.value));
    return;
  }
  write_entry({message, external_data}, {"location", data->name});
  write_entry({message, external_data}, {"offset", std::to_string(data->size)});
  write_entry({message, external_data}, {"length", std::to_string(length)});
  message.add_enum(data_location, TensorProto::external);
  data->tensors.push_back(tensor.value);
  data->size += round_up(length, page_bytes);
}

// protozero leaves out a nested message that is empty, but an empty shape or axis has a meaning.
// So those are serialised by themselves and added as bytes.
std::string serialized(const std::vector<DimensionProto>& shape) {
  std::string bytes;
  Message<ValueInfoProto::ShapeField> message(bytes);
  for (const DimensionProto& axis : shape) {
    std::string axis_bytes;
    Message<DimensionProto::Field> dimension(axis_bytes);
    if (axis.value) {
      dimension.add_int64(DimensionProto::Field::value, *axis.value);
    } else if (!axis.param.empty()) {
      dimension.add_string(DimensionProto::Field::param, axis.param);
    }
    message.add_message(ValueInfoProto::ShapeField::dim, axis_bytes);
  }
  return bytes;
}

void write_value_info(Message<ValueInfoProto::Field> message, const ValueInfoProto& info) {
  message.add_string(ValueInfoProto::Field::name, info.name);
  Message<ValueInfoProto::TypeField> type(message, ValueInfoProto::Field::type);
  Message<ValueInfoProto::TensorField> tensor(type, ValueInfoProto::TypeField::tensor);
  tensor.add_int32(ValueInfoProto::TensorField::elem_type, info.elem_type);
  if (info.shape) {
    tensor.add_message(ValueInfoProto::TensorField::shape, serialized(*info.shape));
  }
}

void write_graph(Message<GraphProto::Field> message, const GraphProto& graph, DataFile* data);

void write_attribute(Message<AttributeProto::Field> message, const AttributeProto& attribute) {
  using Field = AttributeProto::Field;
  using Type = AttributeProto::Type;
  message.add_string(Field::name, attribute.name);
  for (const float real : attribute.reals) {
    message.add_float(attribute.type == Type::real ? Field::f : Field::floats, real);
  }
  for (const std::int64_t integer : attribute.integers) {
    message.add_int64(attribute.type == Type::integer ? Field::i : Field::ints, integer);
  }
  for (const std::string& text : attribute.texts) {
    message.add_bytes(attribute.type == Type::text ? Field::s : Field::strings, text);
  }
  if (attribute.type == Type::tensor) {
    write_tensor({message, Field::t}, attribute.tensor, nullptr);
  }
  if (attribute.type == Type::graph) {
    write_graph({message, Field::g}, *attribute.graph, nullptr);
  }
  message.add_enum(Field::type, static_cast<std::int32_t>(attribute.type));
}

void write_node(Message<NodeProto::Field> message, const NodeProto& node) {
  using Field = NodeProto::Field;
  for (const std::string& input : node.inputs) {
    message.add_string(Field::input, input);
  }
  for (const std::string& output : node.outputs) {
    message.add_string(Field::output, output);
  }
  message.add_string(Field::name, node.name);
  message.add_string(Field::op_type, node.op_type);
  for (const AttributeProto& attribute : node.attributes) {
    write_attribute({message, Field::attribute}, attribute);
  }
}

void write_graph(Message<GraphProto::Field> message, const GraphProto& graph, DataFile* data) {
  using Field = GraphProto::Field;
  for (const NodeProto& node : graph.nodes) {
    write_node({message, Field::node}, node);
  }
  message.add_string(Field::name, graph.name);
  for (const TensorProto& tensor : graph.initializers) {
    write_tensor({message, Field::initializer}, tensor, data);
  }
  for (const ValueInfoProto& input : graph.inputs) {
    write_value_info({message, Field::input}, input);
  }
  for (const ValueInfoProto& output : graph.outputs) {
    write_value_info({message, Field::output}, output);
  }
}

std::string serialized(const ModelProto& model, DataFile* data) {
  using Field = ModelProto::Field;
  std::string bytes;
  Message<Field> message(bytes);
  message.add_int64(Field::ir_version, model.ir_version);
  message.add_string(Field::producer_name, model.producer_name);
  write_graph({message, Field::graph}, model.graph, data);
  for (const OpsetProto& opset : model.opsets) {
    Message<OpsetProto::Field> entry(message, Field::opset_import);
    entry.add_string(OpsetProto::Field::domain, opset.domain);
    entry.add_int64(OpsetProto::Field::version, opset.version);
  }
  return bytes;
}

void write_data(std::ostream& stream, const DataFile& data) {
  for (const Tensor& tensor : data.tensors) {
    const std::int64_t length = bytes_in(tensor);
    stream << elements_of(tensor) << std::string(round_up(length, page_bytes) - length, '\0');
  }
}

}  // namespace

void save_model(const std::string& path, const ModelProto& model, std::int64_t inline_limit) {
  std::int64_t weight_bytes = 0;
  for (const TensorProto& tensor : model.graph.initializers) {
    weight_bytes += bytes_in(tensor.value);
  }
  DataFile data{.name = std::filesystem::path(path).filename().string() + ".data"};
  const std::string bytes = serialized(model, weight_bytes > inline_limit ? &data : nullptr);
  if (bytes.size() > std::numeric_limits<std::int32_t>::max()) {
    fail("{}: the graph would have {} bytes, but ONNX allows less than 2 GiB", path, bytes.size());
  }
  io::write_file(path, [&](std::ostream& stream) {
    // A full disk must show before the older weights are replaced.
    stream << bytes << std::flush;
    if (!data.tensors.empty()) {
      io::write_file(path + ".data", [&](std::ostream& beside) { write_data(beside, data); });
    }
  });
}

}  // namespace glueball::onnx
