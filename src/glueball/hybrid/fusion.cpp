#include "glueball/hybrid/fusion.h"

namespace glueball::hybrid {
namespace {

/// A group stays open, and unscheduled, until a node outside it needs one of its values. So an open
/// group depends only on scheduled ones: any two can merge without a cycle, and any can go next.
class Fuser {
 public:
  /// The kernels in `bare` get no epilogue.
  Fuser(const Dataflow& graph, std::span<const int> bare)
      : graph_(graph), state_(graph.nodes.size()) {
    for (const int node : bare) {
      state_[node].bare = true;
    }
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      for (const Use& input : graph.nodes[i].inputs) {
        const bool fusable = is_fusable(graph.nodes[i], input);
        state_[i].fusable.push_back(fusable);
        if (fusable) {
          ++state_[producer(input)].readers_to_come;
        }
      }
    }
  }

  std::vector<Group> run() && {
    for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
      place(i);
    }
    return std::move(schedule_);
  }

 private:
  struct State {
    /// For each input, whether this node could share a group with its producer.
    SmallVector<bool, 8> fusable;
    bool bare = false;
    /// The node whose state has this node's group.
    int leader = -1;
    // The rest is kept by the leader.
    Group group;
    int readers_to_come = 0;
    bool open = false;
  };

  int producer(const Use& use) const { return graph_.buffers[use.buffer].producer; }

  // Only the positions in memory matter, so a chain fuses through reshapes and transposes.
  bool is_fusable(const Node& node, const Use& input) const {
    if (node.op->kind != engine::OpKind::elementwise || producer(input) < 0 || input.offset != 0) {
      return false;
    }
    const Node& source = graph_.nodes[producer(input)];
    const engine::Layout& result = node.outputs[0].layout;
    return (source.op->kind == engine::OpKind::elementwise || source.op->traits.takes_epilogue) &&
           !state_[producer(input)].bare && source.outputs[0].buffer == input.buffer &&
           source.outputs[0].layout.count() == result.count() &&
           input.layout.access_along(result).is_identity(result.count());
  }

  void close(int node) {
    State& leader = state_[state_[node].leader];
    if (std::exchange(leader.open, false)) {
      std::sort(leader.group.members.begin(), leader.group.members.end());
      schedule_.push_back(std::move(leader.group));
    }
  }

  // Moves the group of `node`, if that is open and fits, into the group that `leader` leads.
  void absorb(int leader, int node) {
    State& into = state_[leader];
    State& from = state_[state_[node].leader];
    if (&from == &into || !from.open) {
      return;
    }
    if (into.group.members.size() + from.group.members.size() > max_group_size) {
      close(node);
      return;
    }
    if (from.group.anchor >= 0) {
      into.group.anchor = from.group.anchor;
      state_[from.group.anchor].leader = leader;
    }
    for (const int member : from.group.members) {
      into.group.members.push_back(member);
      state_[member].leader = leader;
    }
    into.readers_to_come += from.readers_to_come;
    from.open = false;
  }

  void place(int index) {
    const Node& node = graph_.nodes[index];
    State& state = state_[index];
    state.leader = index;
    state.open = true;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (state.fusable[i]) {
        --state_[state_[producer(node.inputs[i])].leader].readers_to_come;
      } else if (producer(node.inputs[i]) >= 0) {
        close(producer(node.inputs[i]));
      }
    }
    if (node.op->kind == engine::OpKind::elementwise) {
      state.group.members.push_back(index);
    } else {
      state.group.anchor = index;
    }
    // Only one kernel waits for its epilogue: a group has room for no more, and a weight gradient
    // that waited for the optimizer would keep its activations alive until then.
    if (node.op->traits.takes_epilogue) {
      if (waiting_anchor_ >= 0) {
        close(waiting_anchor_);
      }
      waiting_anchor_ = index;
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (state.fusable[i]) {
        absorb(index, producer(node.inputs[i]));
      }
    }
    if (state.readers_to_come == 0) {
      close(index);
    }
  }

  const Dataflow& graph_;
  std::vector<State> state_;
  std::vector<Group> schedule_;
  int waiting_anchor_ = -1;
};

/// Whether the members turn several whole inputs into as many results, as an optimizer with state
/// does.
bool replaces_state(const Dataflow& graph, const Group& group) {
  int results = 0;
  SmallVector<int, 8> inputs;
  for (const int member : group.members) {
    const Use& result = graph.nodes[member].outputs[0];
    results += graph.buffers[result.buffer].held ? 1 : 0;
    for (const Use& use : graph.nodes[member].inputs) {
      if (graph.buffers[use.buffer].producer < 0 && use.layout.dims == result.layout.dims &&
          !use.layout.weak && std::ranges::find(inputs, use.buffer) == inputs.end()) {
        inputs.push_back(use.buffer);
      }
    }
  }
  return results > 1 && inputs.size() > 1;
}

}  // namespace

std::vector<Group> fuse(const Dataflow& graph) {
  std::vector<Group> groups = Fuser(graph, {}).run();
  // An epilogue may overwrite no input, as its kernel can still run out of memory. Replacing state
  // in place saves more than an epilogue does.
  std::vector<int> bare;
  for (const Group& group : groups) {
    if (group.anchor >= 0 && replaces_state(graph, group)) {
      bare.push_back(group.anchor);
    }
  }
  return bare.empty() ? std::move(groups) : Fuser(graph, bare).run();
}

}  // namespace glueball::hybrid
