#include "glueball/hybrid/placement.h"

#include "glueball/hybrid/arena.h"

namespace glueball::hybrid {
namespace {

template <class F>
void for_each_read(const Step& step, const F& visit) {
  for (const Use* read : step.reads) {
    visit(*read);
  }
  if (step.kernel != nullptr) {
    std::ranges::for_each(step.kernel->inputs, visit);
  }
}

class Placer {
 public:
  Placer(const Dataflow& graph, const std::vector<Step>& steps)
      : graph_(graph), steps_(steps), reads_(graph.buffers.size()) {
    placement_.home_of.resize(graph.buffers.size(), -1);
    for (int i = 0; i < std::ssize(steps); ++i) {
      int end = i;
      while (steps[end].feeds_next) {
        ++end;
      }
      for_each_read(steps[i], [&](const Use& use) {
        // What a pipeline reads from outside, it reads until its end.
        const int step = end > i && !is_within_pipeline(use, i) ? end : i;
        Reads& reads = reads_[use.buffer];
        reads = {.last_step = step, .several = reads.last_step == step};
      });
      if (const Node* kernel = steps[i].kernel) {
        first_donation_ = kernel->op->traits.updates_first_input ? i : i + 1;
      }
    }
  }

  Placement run() && {
    for (step_ = 0; step_ < std::ssize(steps_); ++step_) {
      place_kernel(steps_[step_].kernel);
      place_program(steps_[step_]);
    }
    lay_out_arena();
    return std::move(placement_);
  }

 private:
  struct Reads {
    int last_step = -1;
    /// Whether that step reads the buffer in more than one way.
    bool several = false;
    bool overwritten = false;
  };
  using Candidates = SmallVector<const Use*, 8>;

  /// Whether a stage reads its own kernel's result here, or that of the stage before.
  bool is_within_pipeline(const Use& use, int stage) const {
    const Node& kernel = *steps_[stage].kernel;
    return use.buffer == kernel.outputs[0].buffer ||
           (stage > 0 && steps_[stage - 1].feeds_next && use.buffer == kernel.inputs[0].buffer);
  }

  void place_kernel(const Node* kernel) {
    for (std::size_t i = 0; kernel != nullptr && i < kernel->outputs.size(); ++i) {
      const bool updates = i == 0 && kernel->op->traits.updates_first_input;
      place(kernel->outputs[i], updates ? Candidates{kernel->inputs.data()} : Candidates());
    }
  }

  void place_program(const Step& step) {
    for (int output = 0; output < std::ssize(step.writes); ++output) {
      Candidates candidates;
      for (int input = 0; input < std::ssize(step.reads); ++input) {
        if (step.program->may_overwrite(input, output)) {
          candidates.push_back(step.reads[input]);
        }
      }
      // A kernel's result may never leave the registers, but another operand's memory is in cache.
      if (step.head >= 0 && !candidates.empty() && candidates[0] == step.reads[step.head]) {
        std::rotate(candidates.begin(), candidates.begin() + 1, candidates.end());
      }
      place(*step.writes[output], candidates);
    }
  }

  bool dies_here(const Use& use) const {
    const Reads& reads = reads_[use.buffer];
    return reads.last_step == step_ && !reads.several && !reads.overwritten && use.offset == 0 &&
           !graph_.buffers[use.buffer].held;
  }

  // `candidates` are the operands that the step could overwrite with `result`.
  void place(const Use& result, const Candidates& candidates) {
    const bool held = graph_.buffers[result.buffer].held;
    Home fresh{.bytes = result.layout.bytes(), .first_step = step_};
    const Use* reused = nullptr;
    for (const Use* candidate : candidates) {
      const int home = placement_.home_of[candidate->buffer];
      if (!dies_here(*candidate)) {
        continue;
      }
      if (home < 0 && held && step_ >= first_donation_) {
        fresh.donors.push_back(candidate->buffer);
      } else if (home >= 0 && placement_.homes[home].bytes == fresh.bytes) {
        reused = reused != nullptr ? reused : candidate;
      }
    }
    int& index = placement_.home_of[result.buffer];
    if (reused != nullptr && fresh.donors.empty()) {
      index = placement_.home_of[reused->buffer];
      reads_[reused->buffer].overwritten = true;
    } else {
      index = static_cast<int>(placement_.homes.size());
      placement_.homes.push_back(std::move(fresh));
    }
    placement_.homes[index].owner = held ? result.buffer : -1;
    placement_.homes[index].last_step = std::max(step_, reads_[result.buffer].last_step);
  }

  void lay_out_arena() {
    ArenaLayout arena;
    std::vector<SmallVector<const Home*, 2>> ending(steps_.size());
    int freed = 0;
    for (Home& home : placement_.homes) {
      for (; freed < home.first_step; ++freed) {
        for (const Home* old : ending[freed]) {
          arena.free(old->arena_offset, old->bytes);
        }
      }
      if (home.owner < 0) {
        home.arena_offset = arena.allocate(home.bytes);
        ending[home.last_step].push_back(&home);
      }
    }
    placement_.arena_bytes = arena.size();
  }

  const Dataflow& graph_;
  const std::vector<Step>& steps_;
  std::vector<Reads> reads_;
  Placement placement_;
  int step_ = 0;
  // A kernel can run out of scratch memory, and the graph must then be able to run again. So no
  // input is overwritten while a kernel is still to come.
  int first_donation_ = 0;
};

}  // namespace

Placement place(const Dataflow& graph, const std::vector<Step>& steps) {
  return Placer(graph, steps).run();
}

}  // namespace glueball::hybrid
