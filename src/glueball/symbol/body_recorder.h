#pragma once

#include "glueball/symbol/graph_builder.h"

namespace glueball::symbol {

/// One call of a branch or of a loop's function, as nodes that still refer to the graph around
/// them.
struct Draft {
  /// A parameter that the body touched.
  struct Use {
    Parameter parameter;
    /// What it holds by now.
    Tensor value;
    bool is_updated = false;
  };

  /// How many bodies it stands in, itself included.
  int depth = 0;
  /// The number that its first node had in the graph around it.
  int first_node = 0;
  int argument_count = 0;
  std::vector<Use> parameters;
  Graph graph;
  /// The outputs in the example, and their sizes.
  Tensors results;
  std::vector<Shape> shapes;

  /// What stands for an argument or, after those, for one of `parameters`. No graph has an input
  /// with a negative index, so these differ from all that are outside.
  Source argument(int place) const { return {Source::Kind::input, -depth, place}; }
  /// Whether `source` exists only within the body.
  bool owns(const Source& source) const;
};

/// While one lives, a builder's nodes belong to a body. They are appended as ever, so the body can
/// use whatever came before it, and are taken out at the end.
class BodyRecorder final : private ParameterObserver {
 public:
  /// A body of the innermost one that is open, if any is.
  explicit BodyRecorder(GraphBuilder& builder);
  BodyRecorder(const BodyRecorder&) = delete;
  BodyRecorder& operator=(const BodyRecorder&) = delete;
  ~BodyRecorder();

  /// The next argument, which is `example` for now. It has the sizes of `shape`, but for those that
  /// are `unknown_size`, which may differ from round to round.
  Tensor add_argument(const Tensor& example, const Shape& shape);
  /// What was recorded, with those outputs.
  Draft finish(const Tensors& results);

  /// What stands for the slot of `parameter`.
  Source slot_of(const Parameter& parameter);
  /// Notes that `parameter` now holds `value`, which the builder knows.
  void store(const Parameter& parameter, const Tensor& value);
  Tensor on_read(const Parameter& parameter) override;

 private:
  void on_update(const Parameter& parameter, const Tensor& value) override;
  int place_of(const Parameter& parameter);

  GraphBuilder& builder_;
  BodyRecorder* const outer_;
  Draft draft_;
  SizeNodes size_nodes_;
  const engine::Override<BodyRecorder*> opened_;
  const engine::Override<ParameterObserver*> observing_;
};

}  // namespace glueball::symbol
