#pragma once

#include <concepts>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "glueball/base/function_ref.h"
#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx::exporting {

/// The version of the standard operators that an export uses, and the IR version that came with it.
inline constexpr int opset = 18;
inline constexpr int ir_version = 8;

/// A value in the ONNX graph.
struct Wire {
  /// It is empty for an input that is left out.
  std::string name;
  DType dtype = DType::float32;
};
using Wires = std::vector<Wire>;

/// An attribute of a node, as in `{"axis", 1}`.
struct Setting : AttributeProto {
  Setting(std::string key, std::integral auto value)
      : AttributeProto{.name = std::move(key),
                       .type = Type::integer,
                       .integers = {static_cast<std::int64_t>(value)}} {}
  Setting(std::string key, double value);
  Setting(std::string key, const char* value);
  Setting(std::string key, const Dims& values);
  Setting(std::string key, const Tensor& value);
  Setting(std::string key, GraphProto body);
};
using Settings = std::vector<Setting>;

/// Collects the nodes of a model, and gives each value a name of its own. Nodes cost nothing until
/// an output needs them, so a row may pass over those of an earlier one.
class Builder {
 public:
  /// A value called `wanted` or, if that is taken, `wanted_1` and so on.
  Wire declare(const std::string& wanted, DType dtype);
  /// An initialiser, under a name chosen likewise.
  Wire weight(const std::string& wanted, const Tensor& value);

  /// A constant. Equal ones are stored once.
  Wire constant(const Tensor& value);
  /// One of rank 0.
  Wire number(const Operand& value, DType dtype = DType::int64);
  /// A list of int64.
  Wire integers(const Dims& values);

  /// Adds a node with one output. That has the dtype of the first input, but for the operators
  /// that are known to give another.
  Wire add(const std::string& op, const Wires& inputs, const Settings& settings = {});
  /// Adds a node with outputs of `dtypes`.
  Wires add_all(const std::string& op, const Wires& inputs, const Settings& settings,
                const std::vector<DType>& dtypes);
  /// `x` as `dtype`, with no node if it has that already or is a constant.
  Wire cast(const Wire& x, DType dtype);

  /// Makes a run of the open graph fail if the bool `violated`, of one element, is true. The node
  /// that fails is called `condition`.
  void forbid(const Wire& violated, const std::string& condition);
  /// Stands for a value that cannot be computed. `finish` raises if an output needs it.
  Wire refuse(const std::string& reason, const Wires& inputs, DType dtype);
  /// Makes `finish` raise in any case.
  void refuse(const std::string& reason);

  /// The graph of the nodes that `fill` adds. It describes its inputs and outputs in the graph that
  /// it is given, and returns the outputs' values.
  GraphProto graph(const std::string& name, FunctionRef<Wires(GraphProto&)> fill);
  /// Gives the outermost graph its weights and constants, and drops what no output needs. One error
  /// lists all that was refused.
  void finish(GraphProto& main);

  /// The block that the next nodes come from, which starts their names.
  std::string scope;

 private:
  /// A graph that is being written.
  struct Frame {
    std::vector<NodeProto> nodes;
    /// Each is the int64 1, unless computing it fails.
    Wires guards;
  };

  Wires guarded(Wires outputs);

  Frame frame_;
  std::vector<NodeProto> constant_nodes_;
  std::vector<TensorProto> initializers_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, int> repeats_;
  std::unordered_map<std::string, Tensor> constants_;
  /// The small ones, by their dtype, shape and bytes.
  std::unordered_map<std::string, Wire> constants_by_content_;
  /// The name of each refused value, or none, with the reason.
  std::vector<EntryProto> refusals_;
};

}  // namespace glueball::onnx::exporting
