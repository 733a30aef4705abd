#pragma once

#include <unordered_map>
#include <unordered_set>

#include "glueball/engine/thread_state.h"
#include "glueball/params/observer.h"
#include "glueball/symbol/flow_recorder.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/primitive.h"
#include "glueball/symbol/size_tracker.h"

namespace glueball::symbol {

class BodyRecorder;

/// What an error calls the block at `path`.
std::string block_called(const std::string& path);

/// Writes down what a function does with tensors and parameters. The graphs of one builder share
/// their numbering and their operations, so equal graphs have equal nodes.
class GraphBuilder final : private engine::Tracer, private ParameterObserver, private SizeSink {
 public:
  /// The graph of one call of `function` on tensors like `inputs`, in this thread's modes. The axes
  /// that have a name in `variables` are dynamic. No parameter changes.
  Graph build(const Tensors& inputs, const std::vector<Variable>& variables,
              FunctionRef<Tree(const Tensors&)> function);

  /// The parameters and the constants that the graphs refer to.
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const Tensors& constants() const { return constants_; }

 private:
  friend class BodyRecorder;
  friend class FlowRecorder;

  /// The `pass` of a value from a branch or a loop's body that has ended.
  static constexpr int ended_body = -1;

  /// A value that has been seen.
  struct Known {
    /// Holding it keeps its address from standing for another value.
    Tensor tensor;
    Source source;
    /// Whether it depends on inputs, parameters or draws.
    bool varies = false;
    /// The call of `build` that saw it.
    int pass = 0;
    /// Its sizes, of which the dynamic ones are symbolic.
    Shape shape;
    /// The size that it holds, if it is the value of a size node.
    std::optional<Size> size;
  };

  /// What belongs to the one graph that is being written.
  struct Frame {
    std::vector<Node> nodes;
    std::vector<NamedValue> internals;
    /// The names of those, and the last suffix that each name was given to tell repeats apart.
    std::unordered_set<std::string> names;
    std::unordered_map<std::string, int> name_repeats;
    SizeNodes size_nodes;
    /// What each parameter would hold at this point.
    std::unordered_map<int, Tensor> parameter_values;
  };

  void on_apply(const engine::Op& op, engine::Words attributes,
                std::span<const Tensor* const> inputs, std::span<const Tensor> outputs) override;
  void on_read(const Tensor& tensor, SourceLine caller) override;
  void on_untraceable(std::string_view what) override;
  void on_internal(std::string_view name, const Tensor& tensor) override;
  Shape shape_of(const Tensor& tensor) override;
  void on_size_operand(Size size, const Tensor& scalar) override;
  Size size_from(const Tensor& scalar, std::int64_t value) override;
  engine::ControlFlowTracer* control_flow() override { return &flows_; }
  Tensor on_read(const Parameter& parameter) override;
  void on_update(const Parameter& parameter, const Tensor& value) override;

  void start_pass();
  bool varies(const Tensor& tensor) const;
  void check_captured(const Tensor& tensor) const;
  Tensor stand_in(const Tensor& tensor, Source source, bool differentiable);
  /// One with the sizes of `shape`. Each `unknown_size` is dynamic, and `origin` names it in
  /// errors.
  Tensor stand_in(const Tensor& tensor, Source source, Shape shape, std::string_view origin);
  /// Notes that `tensor` is `source`, for now with a fixed shape.
  Known& remember(const Tensor& tensor, Source source, bool varies);
  Source source_of(const Tensor& tensor) override;
  Source add_constant(const Tensor& tensor);
  Source add_node(Node node) override;
  SizeNodes& size_nodes() override { return frame_.size_nodes; }
  int index_of(const Parameter& parameter);
  /// Appends the operands that give the dynamic sizes among `attributes` to `operands`.
  std::shared_ptr<const Operation> primitive(const engine::Op& op, const AttributeList& attributes,
                                             std::vector<Source>& operands);

  std::vector<Parameter> parameters_;
  std::unordered_map<const void*, int> parameter_indices_;
  std::shared_ptr<const Operation> update_ = std::make_shared<Update>();
  Tensors constants_;
  /// The keys of these two are the bytes that make a constant or a primitive what it is.
  std::unordered_map<std::string, int> constant_indices_;
  std::unordered_map<std::string, std::shared_ptr<const Operation>> primitives_;
  std::unordered_map<const engine::Value*, Known> known_;

  int pass_ = 0;
  SizeTracker sizes_{*this};
  FlowRecorder flows_{*this};
  Frame frame_;
  /// The innermost body that is being recorded, or null.
  BodyRecorder* body_ = nullptr;
};

}  // namespace glueball::symbol
