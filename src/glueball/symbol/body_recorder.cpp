#include "glueball/symbol/body_recorder.h"

#include "glueball/base/fail.h"
#include "glueball/engine/block_path.h"
#include "glueball/symbol/control_flow.h"
#include "glueball/symbol/nesting.h"

namespace glueball::symbol {
namespace {

int checked_depth(int depth) {
  if (depth > max_flow_depth) {
    fail<Error>("trace: {} nests branches and loops more than {} deep",
                block_called(engine::block_path()), max_flow_depth);
  }
  return depth;
}

bool is_weight(const Parameter& parameter) { return parameter.kind() == ParameterKind::weight; }

}  // namespace

bool Draft::owns(const Source& source) const {
  return source.kind == Source::Kind::node ? source.index >= first_node
                                           : source == argument(source.output);
}

BodyRecorder::BodyRecorder(GraphBuilder& builder)
    : builder_(builder),
      outer_(builder.body_),
      draft_{.depth = checked_depth(outer_ != nullptr ? outer_->draft_.depth + 1 : 1),
             .first_node = static_cast<int>(builder.frame_.nodes.size())},
      // A body reads the sizes that it needs for itself, so that all it captures is tensors.
      size_nodes_(std::exchange(builder.frame_.size_nodes, {})),
      opened_(builder.body_, this),
      observing_(parameter_observer, this) {}

BodyRecorder::~BodyRecorder() {
  GraphBuilder::Frame& frame = builder_.frame_;
  frame.nodes.resize(draft_.first_node);
  frame.size_nodes = std::move(size_nodes_);
  for (auto& [value, known] : builder_.known_) {
    if (known.pass == builder_.pass_ && draft_.owns(known.source)) {
      known.pass = GraphBuilder::ended_body;
    }
  }
}

Tensor BodyRecorder::add_argument(const Tensor& example, const Shape& shape) {
  return builder_.stand_in(example, draft_.argument(draft_.argument_count++), shape,
                           "a loop's state");
}

Draft BodyRecorder::finish(const Tensors& results) {
  Draft draft = draft_;
  draft.results = results;
  draft.graph.result = nesting_of(results);
  for (const Tensor& result : results) {
    if (engine::thread_state.recording) {
      builder_.check_captured(result);
    }
    draft.graph.outputs.push_back(builder_.source_of(result));
    draft.shapes.push_back(builder_.shape_of(result));
  }
  const std::vector<Node>& nodes = builder_.frame_.nodes;
  draft.graph.nodes.assign(nodes.begin() + draft.first_node, nodes.end());
  // A run puts them within the scope of the node that holds them.
  const std::size_t prefix = engine::block_path().size();
  for (Node& node : draft.graph.nodes) {
    node.scope.erase(0, prefix == 0 ? 0 : prefix + 1);
  }
  return draft;
}

Source BodyRecorder::slot_of(const Parameter& parameter) {
  return draft_.argument(draft_.argument_count + place_of(parameter));
}

void BodyRecorder::store(const Parameter& parameter, const Tensor& value) {
  const int place = place_of(parameter);
  draft_.parameters[place] = {parameter, value, /*is_updated=*/true};
}

Tensor BodyRecorder::on_read(const Parameter& parameter) {
  const int place = place_of(parameter);
  return draft_.parameters[place].value;
}

void BodyRecorder::on_update(const Parameter& parameter, const Tensor& value) {
  const Source source = builder_.add_node(
      {.operation = builder_.update_, .operands = {builder_.source_of(value), slot_of(parameter)}});
  store(parameter, builder_.stand_in(value, source, is_weight(parameter)));
}

// Until the body ends it is not known whether it updates a parameter, whose value would then differ
// from round to round. So each gets a stand-in of its own.
int BodyRecorder::place_of(const Parameter& parameter) {
  std::vector<Draft::Use>& uses = draft_.parameters;
  const auto found = std::find_if(uses.begin(), uses.end(), [&](const Draft::Use& use) {
    return use.parameter.id() == parameter.id();
  });
  const auto place = static_cast<int>(found - uses.begin());
  if (found == uses.end()) {
    const Tensor value =
        outer_ != nullptr ? outer_->on_read(parameter) : builder_.on_read(parameter);
    const Source source = draft_.argument(draft_.argument_count + place);
    uses.push_back({parameter, builder_.stand_in(value, source, is_weight(parameter))});
  }
  return place;
}

}  // namespace glueball::symbol
