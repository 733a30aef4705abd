#include "glueball/autograd/backward.h"

#include <unordered_map>

#include "glueball/autograd/leaf.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

using engine::Edge;
using engine::TapeNode;

/// A pass's hold on the nodes that it walks, so that no other pass frees them meanwhile.
class Claims {
 public:
  explicit Claims(bool exclusive) : exclusive_(exclusive) {}
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims() {
    for (TapeNode* node : nodes_) {
      node->walkers += exclusive_ ? 1 : -1;
    }
  }

  /// Returns false if another pass is in the way. `node` must outlive this.
  bool add(TapeNode& node) {
    nodes_.push_back(&node);
    for (int walkers = node.walkers; exclusive_ ? walkers == 0 : walkers >= 0;) {
      if (node.walkers.compare_exchange_weak(walkers, exclusive_ ? -1 : walkers + 1)) {
        return true;
      }
    }
    nodes_.pop_back();
    return false;
  }

 private:
  bool exclusive_;
  std::vector<TapeNode*> nodes_;
};

/// One walk down the tape, in reverse order of creation.
class Pass {
 public:
  /// Gathers the nodes between `heads` and `variables`, or every leaf if `variables` is null.
  Pass(std::string_view who, const Tensors& heads, const Tensors* variables, bool retain_graph)
      : who_(who), retain_graph_(retain_graph), claims_(!retain_graph) {
    std::uint64_t oldest = variables == nullptr ? 0 : UINT64_MAX;
    for (std::size_t i = 0; variables != nullptr && i < variables->size(); ++i) {
      const Ref<TapeNode>& node = (*variables)[i].edge().node;
      steps_[node.get()].wanted = true;
      oldest = std::min(oldest, node->sequence + 1);
    }
    discover(heads, oldest);
    std::ranges::sort(order_, {}, [](const Step* step) { return step->node->sequence; });
    for (Step* step : order_) {
      if (variables == nullptr) {
        step->wanted = autograd::Leaf::from(step->node) != nullptr;
      }
      step->leads_on =
          step->walked && std::ranges::any_of(step->node->inputs,
                                              [&](const Edge& input) { return is_needed(input); });
      deferred_ = deferred_ || step->node->deferred;
    }
  }

  /// Whether any of the nodes was recorded in a hybrid region.
  bool deferred() const { return deferred_; }

  void seed(const Tensor& head, const Tensor& gradient) {
    if (!gradient.defined()) {
      accumulate(head.edge(), ones(head.shape(), head.dtype()));
      return;
    }
    accumulate(head.edge(), astype(gradient, head.dtype()));
  }

  void run() {
    for (auto next = order_.rbegin(); next != order_.rend(); ++next) {
      Step& step = **next;
      if (step.leads_on) {
        differentiate(step);
        if (!retain_graph_) {
          step.node->free();
        }
      }
    }
  }

  /// The gradient that reached `variable`, which is undefined if none did.
  Tensor gradient(const Tensor& variable) const {
    const Step& step = steps_.at(variable.edge().node.get());
    return step.grads.empty() ? Tensor() : step.grads[variable.edge().output];
  }

  /// Hands each leaf its gradient. It comes last, so a pass that fails changes none.
  void deliver() {
    for (Step* step : order_) {
      if (step->wanted) {
        const bool reached = !step->grads.empty();
        autograd::Leaf::from(step->node)
            ->receive(reached ? std::move(step->grads[0]) : zeros_for(*step->layout));
      }
    }
  }

 private:
  struct Step {
    Ref<TapeNode> node;
    SmallVector<Tensor, 1> grads;
    /// The layout of a wanted node that only stepwise operators have used so far.
    std::unique_ptr<engine::Layout> layout;
    /// Whether the caller asked for the gradient at this node.
    bool wanted = false;
    /// Whether the pass has claimed the node, and gone on to its inputs.
    bool walked = false;
    /// Whether a wanted node lies beyond it.
    bool leads_on = false;
  };

  static Tensor zeros_for(const engine::Layout& layout) { return zeros(layout.dims, layout.dtype); }

  // An output that nothing used may be large, as what a kernel keeps for its gradient is.
  static Tensor one_zero_for(const engine::Layout& layout) {
    return broadcast_to(zeros({}, layout.dtype), layout.dims);
  }

  // Nodes from before `oldest` cannot lead to a variable, so the walk stops at them.
  void discover(const Tensors& heads, std::uint64_t oldest) {
    const auto visit = [&](const Ref<TapeNode>& node) {
      Step& step = steps_[node.get()];
      if (!step.node) {
        step.node = node;
        order_.push_back(&step);
      }
    };
    for (const Tensor& head : heads) {
      visit(head.edge().node);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t i = 0; i < order_.size(); ++i) {
      TapeNode& node = *order_[i]->node;
      if (node.sequence < oldest || node.inputs.empty()) {
        continue;
      }
      order_[i]->walked = true;
      if (!claims_.add(node)) {
        fail<Error>(
            "{}: another pass, in a custom gradient or on another thread, is using the tape at {}; "
            "give both retain_graph, or detach what they share",
            who_, node.name());
      }
      if (node.freed) {
        fail<Error>(
            "{}: an earlier pass freed the tape at {}; give that pass retain_graph, or detach what "
            "is carried over from it",
            who_, node.name());
      }
      for (const Edge& input : node.inputs) {
        if (input.node) {
          visit(input.node);
        }
      }
    }
  }

  bool is_needed(const Edge& edge) const {
    const auto found = steps_.find(edge.node.get());
    return found != steps_.end() && (found->second.wanted || found->second.leads_on);
  }

  void accumulate(const Edge& edge, Tensor gradient) {
    Step& step = steps_.at(edge.node.get());
    step.grads.resize(edge.node->output_count);
    Tensor& sum = step.grads[edge.output];
    if (sum.defined()) {
      sum += gradient;
    } else {
      sum = std::move(gradient);
    }
  }

  void differentiate(Step& step) {
    const TapeNode& node = *step.node;
    SmallVector<bool, 8> needed;
    for (const Edge& input : node.inputs) {
      needed.push_back(is_needed(input));
    }
    const bool reached = !step.grads.empty();
    engine::Backward backward(step.node, take_grads(step), needed);
    if (reached) {
      node.differentiate(backward);
    }
    for (int i = 0; i < backward.input_count(); ++i) {
      if (needed[i]) {
        pass_on(node.inputs[i], std::move(backward.result(i)), node.layout(i));
      }
    }
  }

  static SmallVector<Tensor, 2> take_grads(Step& step) {
    SmallVector<Tensor, 2> grads;
    for (Tensor& gradient : step.grads) {
      const int operand = static_cast<int>(step.node->inputs.size() + grads.size());
      grads.push_back(gradient.defined() ? gradient : one_zero_for(step.node->layout(operand)));
    }
    if (!step.wanted) {
      step.grads.clear();
    }
    return grads;
  }

  void pass_on(const Edge& input, Tensor gradient, const engine::Layout& layout) {
    if (!gradient.defined()) {
      if (Step& step = steps_.at(input.node.get()); step.wanted) {
        step.layout = std::make_unique<engine::Layout>(layout);
      }
      return;
    }
    if (engine::layout_of(gradient).dims != layout.dims) {
      gradient = sum_to(gradient, layout.dims);
    }
    if (gradient.dtype() != layout.dtype) {
      gradient = astype(gradient, layout.dtype);
    }
    accumulate(input, std::move(gradient));
  }

  std::string_view who_;
  bool retain_graph_;
  std::unordered_map<const TapeNode*, Step> steps_;
  std::vector<Step*> order_;
  Claims claims_;
  bool deferred_ = false;
};

void check_heads(std::string_view who, const Tensors& heads, const Tensors& head_grads) {
  if (!head_grads.empty() && head_grads.size() != heads.size()) {
    fail("{}: there are {} heads but {} head gradients", who, heads.size(), head_grads.size());
  }
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const Dims& dims = engine::layout_of(heads[i]).dims;
    if (!heads[i].edge().node) {
      fail<Error>(
          "{}: head {} is not on the tape; compute it under autograd's record, from a parameter "
          "or a tensor that has had attach_grad",
          who, i);
    }
    if (!head_grads.empty() && head_grads[i].defined() &&
        engine::layout_of(head_grads[i]).dims != dims) {
      fail("{}: head {} has shape {} but its gradient has {}", who, i, dims, head_grads[i].shape());
    }
  }
  if (engine::Tracer* tracer = engine::thread_state.tracer) {
    tracer->on_untraceable(who);
  }
}

void seed(Pass& pass, const Tensors& heads, const Tensors& head_grads) {
  for (std::size_t i = 0; i < heads.size(); ++i) {
    pass.seed(heads[i], head_grads.empty() ? Tensor() : head_grads[i]);
  }
}

}  // namespace

void backward(const Tensors& heads, const BackwardOptions& options) {
  check_heads("backward", heads, options.head_grads);
  const engine::Override recording(engine::thread_state.recording, false);
  Pass pass("backward", heads, nullptr, options.retain_graph);
  hybrid::Region region(pass.deferred());
  seed(pass, heads, options.head_grads);
  pass.run();
  pass.deliver();
}

void backward(const Tensor& head, const BackwardOptions& options) {
  backward(Tensors{head}, options);
}

Tensors autograd::grad(const Tensors& heads, const Tensors& variables, const GradOptions& options) {
  check_heads("grad", heads, options.head_grads);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!variables[i].edge().node) {
      fail<Error>("grad: variable {} is not on the tape; call attach_grad on it first", i);
    }
  }
  const engine::Override recording(engine::thread_state.recording, options.create_graph);
  Pass pass("grad", heads, &variables, options.retain_graph.value_or(options.create_graph));
  hybrid::Region region(pass.deferred());
  seed(pass, heads, options.head_grads);
  pass.run();

  Tensors gradients;
  for (const Tensor& variable : variables) {
    Tensor gradient = pass.gradient(variable);
    if (!gradient.defined()) {
      gradient = zeros(variable.shape(), variable.dtype());
    }
    if (!options.create_graph) {
      gradient = Tensor(gradient.value());
    } else if (!gradient.edge().node) {
      // A constant gradient is on the tape too, so that the next order gives zeros and no error.
      attach_grad(gradient);
    }
    gradients.push_back(std::move(gradient));
  }
  return gradients;
}

}  // namespace glueball
