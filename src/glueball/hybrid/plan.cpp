#include "glueball/hybrid/plan.h"

#include "glueball/base/float_environment.h"
#include "glueball/base/sanitizer.h"
#include "glueball/engine/execute.h"
#include "glueball/engine/timer.h"
#include "glueball/hybrid/pipelines.h"
#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/gemm/pipeline.h"

namespace glueball::hybrid {
namespace {

ProfileEvent event_of(const Step& step, std::span<const std::string> blocks) {
  const Node& first = step.kernel != nullptr ? *step.kernel : *step.fused.front();
  const int buffer = first.outputs[0].buffer;
  ProfileEvent event = {.kind = ProfileEvent::Kind::step,
                        .block = buffer < std::ssize(blocks) ? blocks[buffer] : ""};
  if (step.kernel != nullptr) {
    event.name = first.op->name;
    for (const Use& use : first.inputs) {
      event.inputs.push_back(to_string(use.layout));
    }
    // An epilogue works on output 0, and its writes are what the step leaves.
    for (std::size_t i = step.program ? 1 : 0; i < first.outputs.size(); ++i) {
      event.outputs.push_back(to_string(first.outputs[i].layout));
    }
  }
  for (const Node* node : step.fused) {
    event.name.append(event.name.empty() ? "" : "+").append(node->op->name);
  }
  for (const Use* use : step.reads) {
    if (use->buffer != buffer) {
      event.inputs.push_back(to_string(use->layout));
    }
  }
  for (const Use* use : step.writes) {
    event.outputs.push_back(to_string(use->layout));
  }
  return event;
}

/// A pipeline is one event, under the block of its first step.
ProfileEvent event_of(std::span<const Step> steps, std::span<const std::string> blocks) {
  ProfileEvent event = event_of(steps.front(), blocks);
  for (const Step& step : steps.subspan(1)) {
    ProfileEvent next = event_of(step, blocks);
    event.name += "+" + next.name;
    event.inputs.insert(event.inputs.end(), next.inputs.begin() + 1, next.inputs.end());
    event.outputs = std::move(next.outputs);
  }
  return event;
}

}  // namespace

/// One run of a plan. It has all of its memory before the first step.
class Execution {
 public:
  Execution(const Plan& plan, std::span<const Binding> bindings)
      : plan_(plan), bindings_(bindings), addresses_(bindings.size(), nullptr) {
    if (plan.placement_.arena_bytes > 0 && !addresses_are_watched) {
      arena_ = Buffer(plan.placement_.arena_bytes);
    }
    SmallVector<bool, 64> taken(bindings.size(), false);
    SmallVector<std::byte*, 32> homes;
    results_.reserve(plan.placement_.homes.size());
    for (const Home& home : plan.placement_.homes) {
      homes.push_back(home.owner < 0 ? temporary(home) : provide(home, taken));
    }
    for (std::size_t buffer = 0; buffer < bindings.size(); ++buffer) {
      const int home = plan.placement_.home_of[buffer];
      const Binding& binding = bindings[buffer];
      addresses_[buffer] =
          home >= 0 ? homes[home] : binding.storage->memory.data() + binding.origin;
    }
  }

  void run(std::span<const std::string> blocks) {
    const StandardFloatEnvironment environment;
    for (auto first = plan_.steps_.begin(); first != plan_.steps_.end();) {
      const auto last = std::ranges::find(first, plan_.steps_.end(), false, &Step::feeds_next);
      const std::span<const Step> steps(first, last + 1);
      engine::timed([&] { first == last ? run(*first) : run_pipeline(steps); },
                    [&] { return event_of(steps, blocks); });
      first = last + 1;
    }
    for (Result& result : results_) {
      result.storage->memory = std::move(result.donor != nullptr ? *result.donor : result.fresh);
    }
  }

 private:
  struct Result {
    engine::Storage* storage;
    Buffer* donor = nullptr;
    Buffer fresh;
  };

  std::byte* temporary(const Home& home) {
    return addresses_are_watched ? watched_.emplace_back(home.bytes).data()
                                 : arena_.data() + home.arena_offset;
  }

  std::byte* provide(const Home& home, SmallVector<bool, 64>& taken) {
    Result& result = results_.emplace_back(Result{bindings_[home.owner].storage.get()});
    for (const int donor : home.donors) {
      engine::Storage& storage = *bindings_[donor].storage;
      if (storage.references.unique() && bindings_[donor].origin == 0 &&
          std::cmp_equal(storage.memory.size(), home.bytes) && !taken[donor]) {
        taken[donor] = true;
        result.donor = &storage.memory;
        return storage.memory.data();
      }
    }
    result.fresh = Buffer(home.bytes);
    return result.fresh.data();
  }

  std::byte* address(const Use& use) const { return addresses_[use.buffer] + use.offset; }

  float* floats(const Use& use) const { return reinterpret_cast<float*>(address(use)); }

  kernels::PackCache* packs(const Use& use) const {
    // A result does not own its memory yet, so nothing may be cached for it.
    const bool is_input = plan_.placement_.home_of[use.buffer] < 0;
    return is_input ? bindings_[use.buffer].storage->pack_cache() : nullptr;
  }

  /// Calls `action` with the addresses of a step's program.
  void with_memory(const Step& step, const auto& action) const {
    // A program cannot have more operands than terms, so these never allocate.
    SmallVector<const std::byte*, kernels::Program::max_terms> reads;
    SmallVector<std::byte*, max_group_size> writes;
    for (const Use* use : step.reads) {
      reads.push_back(address(*use));
    }
    for (const Use* use : step.writes) {
      writes.push_back(address(*use));
    }
    action(kernels::Bindings{reads.data(), writes.data()});
  }

  void run(const Step& step) {
    with_memory(step, [&](const kernels::Bindings& memory) {
      if (step.kernel == nullptr) {
        step.program->run(memory);
      } else if (!step.program) {
        run(*step.kernel, {});
      } else {
        run_with_epilogue(step, memory);
      }
    });
  }

  /// Fills `chain` with all that follows a step's kernel, and says whether that is a chain.
  bool as_chain(const Step& step, const kernels::Bindings& memory, kernels::Chain& chain) const {
    if (step.head_is_kept || !step.program) {
      chain.links.push_back({.target = floats(step.kernel->outputs[0])});
    }
    return !step.program || (step.head >= 0 && step.program->as_chain(memory, step.head, chain));
  }

  /// Runs the steps together if their epilogues and the number of threads allow, or else in turn.
  void run_pipeline(std::span<const Step> steps) {
    std::vector<kernels::gemm::Stage> stages;
    stages.reserve(steps.size());
    bool chained = true;
    for (const Step& step : steps) {
      const Use& weight = step.kernel->inputs[1];
      stages.push_back({*step.stage, {floats(weight), weight.layout.strides}, packs(weight)});
      with_memory(step, [&](const kernels::Bindings& memory) {
        chained = chained && as_chain(step, memory, stages.back().chain);
      });
    }
    if (chained && kernels::gemm::suits_pipeline(stages)) {
      const Use& input = steps.front().kernel->inputs[0];
      kernels::gemm::run_pipeline(stages, {floats(input), input.layout.strides},
                                  floats(steps.back().kernel->outputs[0]));
      return;
    }
    for (const Step& step : steps) {
      run(step);
    }
  }

  void run_with_epilogue(const Step& step, const kernels::Bindings& memory) {
    kernels::Chain chain;
    const bool is_chain = as_chain(step, memory, chain);
    const auto work = [&](const kernels::Patch& patch) { step.program->run(memory, patch); };
    run(*step.kernel, {work, is_chain ? &chain : nullptr});
  }

  void run(const Node& node, kernels::Epilogue epilogue) {
    SmallVector<engine::Array, 4> inputs;
    SmallVector<engine::Array, 2> outputs;
    for (const Use& use : node.inputs) {
      inputs.push_back({&use.layout, address(use), packs(use)});
    }
    for (const Use& use : node.outputs) {
      outputs.push_back({&use.layout, address(use)});
    }
    engine::run_kernel(*node.op, node.attributes, {inputs, outputs, epilogue});
  }

  const Plan& plan_;
  std::span<const Binding> bindings_;
  Buffer arena_;
  /// Takes the place of the arena, within which AddressSanitizer would see no overrun.
  std::vector<Buffer> watched_;
  SmallVector<std::byte*, 64> addresses_;
  SmallVector<Result, 32> results_;
};

Plan::Plan(engine::Words key)
    : key_(key.begin(), key.end()),
      graph_(key_),
      steps_(join_convolutions(graph_, compile(graph_, fuse(graph_)))),
      placement_(place(graph_, steps_)) {}

void Plan::run(std::span<const Binding> bindings, std::span<const std::string> blocks) const {
  Execution(*this, bindings).run(blocks);
}

}  // namespace glueball::hybrid
