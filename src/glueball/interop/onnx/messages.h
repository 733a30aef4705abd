#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "glueball/engine/tensor.h"

// The messages of onnx.proto, as far as a model's meaning depends on them. Each `Field` has the
// numbers that they go by on the wire.

namespace glueball::onnx {

/// The code of `dtype` in `TensorProto.DataType`.
int code_of(DType dtype);
/// The dtype that has this code, if we have it.
std::optional<DType> dtype_with_code(std::int64_t code);
/// What errors call a code, as in "float32" or "string".
std::string dtype_name(std::int64_t code);

/// `StringStringEntryProto`.
struct EntryProto {
  enum class Field : std::uint32_t { key = 1, value = 2 };

  std::string key;
  std::string value;
};

/// `TensorProto`. A sparse tensor is read as the dense one that it stands for.
struct TensorProto {
  enum class Field : std::uint32_t {
    dims = 1,
    data_type = 2,
    segment = 3,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13,
    data_location = 14,
  };
  enum class SparseField : std::uint32_t { values = 1, indices = 2, dims = 3 };
  /// The `data_location` of a tensor whose entries say "location", "offset" and "length".
  static constexpr int external = 1;

  std::string name;
  /// It is undefined if we lack the dtype.
  Tensor value;
  /// As it was read. A writer takes the dtype of `value`.
  int data_type = 0;
};

/// `TensorShapeProto.Dimension`: a size, a name, or neither.
struct DimensionProto {
  enum class Field : std::uint32_t { value = 1, param = 2 };

  std::optional<std::int64_t> value;
  std::string param;
};

/// `ValueInfoProto`, with its `TypeProto` flattened.
struct ValueInfoProto {
  enum class Field : std::uint32_t { name = 1, type = 2 };
  enum class TypeField : std::uint32_t {
    tensor = 1,
    sequence = 4,
    map = 5,
    opaque = 7,
    sparse_tensor = 8,
    optional = 9,
  };
  enum class TensorField : std::uint32_t { elem_type = 1, shape = 2 };
  enum class ShapeField : std::uint32_t { dim = 1 };

  std::string name;
  /// A dtype's code, or 0 if none is stated.
  int elem_type = 0;
  /// Empty if even the rank is free.
  std::optional<std::vector<DimensionProto>> shape;
  TypeField kind = TypeField::tensor;
};

struct GraphProto;

/// `AttributeProto`. A single value is a list of one.
struct AttributeProto {
  enum class Field : std::uint32_t {
    name = 1,
    f = 2,
    i = 3,
    s = 4,
    t = 5,
    g = 6,
    floats = 7,
    ints = 8,
    strings = 9,
    type = 20,
    ref_attr_name = 21,
    sparse_tensor = 22,
  };
  /// The others, such as lists of graphs, keep their numbers and have no value here.
  enum class Type : std::int32_t {
    undefined = 0,
    real = 1,
    integer = 2,
    text = 3,
    tensor = 4,
    graph = 5,
    reals = 6,
    integers = 7,
    texts = 8,
    sparse_tensor = 11,
  };

  std::string name;
  Type type = Type::undefined;
  std::vector<float> reals;
  std::vector<std::int64_t> integers;
  std::vector<std::string> texts;
  TensorProto tensor;
  std::shared_ptr<const GraphProto> graph;
  /// Within a function, the attribute of the call that gives the value.
  std::string reference;
};

/// `NodeProto`. An input or an output that is left out is "".
struct NodeProto {
  enum class Field : std::uint32_t {
    input = 1,
    output = 2,
    name = 3,
    op_type = 4,
    attribute = 5,
    domain = 7,
    overload = 8,
  };

  std::string op_type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;
  std::string name;
  std::string domain;
  std::string overload;
};

/// `GraphProto`.
struct GraphProto {
  enum class Field : std::uint32_t {
    node = 1,
    name = 2,
    initializer = 5,
    input = 11,
    output = 12,
    value_info = 13,
    sparse_initializer = 15,
  };

  std::string name;
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> value_info;
};

/// `OperatorSetIdProto`. The domain of the standard operators is "".
struct OpsetProto {
  enum class Field : std::uint32_t { domain = 1, version = 2 };

  std::string domain;
  std::int64_t version = 0;
};

/// `FunctionProto`.
struct FunctionProto {
  enum class Field : std::uint32_t {
    name = 1,
    input = 4,
    output = 5,
    attribute = 6,
    node = 7,
    opset_import = 9,
    domain = 10,
    attribute_proto = 11,
    overload = 13,
  };

  std::string name;
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// One of type `undefined` has no default.
  std::vector<AttributeProto> attributes;
  std::vector<NodeProto> nodes;
  std::vector<OpsetProto> opsets;
};

/// `ModelProto`.
struct ModelProto {
  enum class Field : std::uint32_t {
    ir_version = 1,
    producer_name = 2,
    producer_version = 3,
    graph = 7,
    opset_import = 8,
    functions = 25,
  };

  std::int64_t ir_version = 0;
  std::string producer_name;
  std::string producer_version;
  std::vector<OpsetProto> opsets;
  GraphProto graph;
  std::vector<FunctionProto> functions;
};

}  // namespace glueball::onnx
