#include "glueball/hybrid/steps.h"

#include "glueball/engine/execute.h"

namespace glueball::hybrid {
namespace {

// Leaves room for the longest formula of one more operator, and for a copy for each output.
constexpr int full_program = kernels::Program::max_terms - 64 - max_group_size;

class Compiler {
 public:
  Compiler(const Dataflow& graph, std::size_t groups)
      : graph_(graph), buffers_(graph.buffers.size()) {
    steps_.reserve(groups);
  }

  void add(const Group& group) {
    steps_.emplace_back();
    inputs_.clear();
    if (group.anchor >= 0) {
      steps_.back().kernel = &graph_.nodes[group.anchor];
      for (const Use& input : steps_.back().kernel->inputs) {
        buffers_[input.buffer].stored = true;
      }
    }
    for (const int member : group.members) {
      if (steps_.back().program && steps_.back().program->size() > full_program) {
        steps_.emplace_back();
        inputs_.clear();
      }
      lower(graph_.nodes[member]);
    }
  }

  // Only after the last step is it known which values have to be stored.
  std::vector<Step> finish() && {
    for (Step& step : steps_) {
      for (const Node* node : step.fused) {
        const Use& result = node->outputs[0];
        if (buffers_[result.buffer].stored || graph_.buffers[result.buffer].held) {
          step.program->output(buffers_[result.buffer].term);
          step.writes.push_back(&result);
        }
      }
      if (step.program) {
        step.program->finish();
      }
      if (step.head >= 0) {
        const int buffer = step.reads[step.head]->buffer;
        step.head_is_kept = buffers_[buffer].stored || graph_.buffers[buffer].held;
      }
    }
    return std::move(steps_);
  }

 private:
  struct State {
    /// The step, counted from 1, whose program computes the buffer, and its term there.
    std::size_t step = 0;
    kernels::Term term;
    /// Whether another step reads it.
    bool stored = false;
  };
  struct Input {
    kernels::Access access;
    kernels::Term term;
  };

  kernels::Term term_for(const Use& use, const engine::Layout& result) {
    State& buffer = buffers_[use.buffer];
    if (buffer.step == steps_.size()) {
      return buffer.term;
    }
    Step& step = steps_.back();
    const bool is_head = step.kernel != nullptr && step.kernel->outputs[0].buffer == use.buffer;
    buffer.stored = buffer.stored || !is_head;
    const kernels::Access access = use.layout.access_along(result);
    for (std::size_t i = 0; i < step.reads.size(); ++i) {
      if (step.reads[i]->buffer == use.buffer && step.reads[i]->offset == use.offset &&
          inputs_[i].access == access) {
        return inputs_[i].term;
      }
    }
    if (is_head) {
      step.head = static_cast<int>(step.reads.size());
    }
    step.reads.push_back(&use);
    inputs_.push_back({access, step.program->input(use.layout.dtype, access)});
    return inputs_.back().term;
  }

  void lower(const Node& node) {
    Step& step = steps_.back();
    const Use& result = node.outputs[0];
    if (!step.program) {
      step.program.emplace(result.layout.count());
    }
    SmallVector<kernels::Term, 4> terms;
    SmallVector<const engine::Layout*, 4> layouts;
    for (const Use& input : node.inputs) {
      terms.push_back(term_for(input, result.layout));
      layouts.push_back(&input.layout);
    }
    buffers_[result.buffer].step = steps_.size();
    buffers_[result.buffer].term = engine::lower(*node.op, node.attributes, *step.program, terms,
                                                 layouts, result.layout.dtype);
    step.fused.push_back(&node);
  }

  const Dataflow& graph_;
  std::vector<State> buffers_;
  std::vector<Step> steps_;
  /// Beside the `reads` of the last step.
  std::vector<Input> inputs_;
};

}  // namespace

std::vector<Step> compile(const Dataflow& graph, const std::vector<Group>& groups) {
  Compiler compiler(graph, groups.size());
  for (const Group& group : groups) {
    compiler.add(group);
  }
  return std::move(compiler).finish();
}

}  // namespace glueball::hybrid
