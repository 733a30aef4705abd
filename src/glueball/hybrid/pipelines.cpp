#include "glueball/hybrid/pipelines.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "glueball/kernels/gemm/pipeline.h"

namespace glueball::hybrid {
namespace {

namespace gemm = kernels::gemm;

// A smaller result stays in L2 anyway.
constexpr std::int64_t least_sample_bytes = 256 << 10;
// Each band reads all the weights, so they must stay there too.
constexpr std::int64_t most_weight_bytes = 256 << 10;
// Each stage holds lines, and makes the stages before it repeat more where threads meet.
constexpr int most_stages = 3;

/// Puts the attributes of a convolution, by the names that files know them by, into its sizes.
class ConvolutionReader final : public engine::FieldVisitor {
 public:
  explicit ConvolutionReader(gemm::Convolution& sizes) : sizes_(sizes) {}

  void operator()(std::string_view /*name*/, std::int64_t& groups) override {
    sizes_.groups = groups;
  }
  void operator()(std::string_view name, Dims& values) override {
    for (std::size_t i = 0; i < sizes_.windows.size() && !values.empty(); ++i) {
      gemm::Window& window = sizes_.windows[i];
      std::int64_t& step = name == "stride" ? window.stride : window.dilation;
      (name == "padding" ? window.padding : step) = values[i % values.size()];
    }
  }
  void operator()(std::string_view /*name*/, bool& /*value*/) override {}
  void operator()(std::string_view /*name*/, double& /*value*/) override {}
  void operator()(std::string_view /*name*/, DType& /*value*/) override {}
  void operator()(std::string_view /*name*/, Size& /*value*/) override {}
  void operator()(std::string_view /*name*/, Shape& /*value*/) override {}

 private:
  gemm::Convolution& sizes_;
};

/// The sizes of a step's kernel, if that could be a stage of a pipeline.
std::optional<gemm::Convolution> stage_of(const Step& step) {
  const Node* node = step.kernel;
  if (node == nullptr || node->op->name != "convolution" ||
      node->outputs[0].layout.dtype != DType::float32 || (step.program && step.head < 0)) {
    return std::nullopt;
  }
  const Dims& input = node->inputs[0].layout.dims;
  const Dims& output = node->outputs[0].layout.dims;
  gemm::Convolution sizes = {input[0], input[1], output[1]};
  for (std::size_t i = 2; i < input.size(); ++i) {
    sizes.windows.push_back({input[i], output[i], node->inputs[1].layout.dims[i]});
  }
  ConvolutionReader reader(sizes);
  node->op->read_fields(node->attributes, reader);
  return gemm::can_be_stage(sizes) ? std::optional(std::move(sizes)) : std::nullopt;
}

/// The one value that a step with a kernel leaves, if that is its last, or else null.
const Use* sole_result(const Step& step) {
  if (!step.program) {
    return step.kernel->outputs.data();
  }
  const Use* last = step.fused.back()->outputs.data();
  return !step.head_is_kept && step.writes.size() == 1 && step.writes[0] == last ? last : nullptr;
}

class Joiner {
 public:
  Joiner(const Dataflow& graph, std::vector<Step>& steps)
      : graph_(graph), steps_(steps), buffers_(graph.buffers.size()), pipelines_(steps.size()) {
    for (const Node& node : graph.nodes) {
      for (const Use& use : node.inputs) {
        ++buffers_[use.buffer].reads;
      }
    }
  }

  std::vector<Step> run() && {
    for (int i = 0; i < std::ssize(steps_); ++i) {
      steps_[i].stage = stage_of(steps_[i]);
      if (steps_[i].stage) {
        join(i);
      }
    }
    std::vector<Step> ordered;
    ordered.reserve(steps_.size());
    for (int i = 0; i < std::ssize(steps_); ++i) {
      if (!steps_[i].feeds_next) {
        for (const int feeder : pipelines_[i].feeders) {
          ordered.push_back(std::move(steps_[feeder]));
        }
        ordered.push_back(std::move(steps_[i]));
      }
    }
    return ordered;
  }

 private:
  struct State {
    int reads = 0;
    /// The step that could hand it on band by band, or -1.
    int feeder = -1;
  };
  /// The pipeline that ends with a step.
  struct Pipeline {
    SmallVector<int, 4> feeders;
    std::int64_t weight_bytes = 0;
  };

  void join(int index) {
    const Node& node = *steps_[index].kernel;
    const Use& input = node.inputs[0];
    Pipeline& pipeline = pipelines_[index];
    pipeline.weight_bytes = node.inputs[1].layout.bytes();
    if (const int feeder = buffers_[input.buffer].feeder; feeder >= 0) {
      const Pipeline& before = pipelines_[feeder];
      const engine::Layout& given = steps_[feeder].kernel->outputs[0].layout;
      if (input.layout.dtype == given.dtype && input.layout.dims == given.dims &&
          input.layout.same_places(given) && std::ssize(before.feeders) + 2 <= most_stages &&
          before.weight_bytes + pipeline.weight_bytes <= most_weight_bytes) {
        pipeline.feeders = before.feeders;
        pipeline.feeders.push_back(feeder);
        pipeline.weight_bytes += before.weight_bytes;
        steps_[feeder].feeds_next = true;
      }
    }
    const Use* result = sole_result(steps_[index]);
    if (result != nullptr && buffers_[result->buffer].reads == 1 &&
        !graph_.buffers[result->buffer].held &&
        result->layout.bytes() / input.layout.dims[0] >= least_sample_bytes) {
      buffers_[result->buffer].feeder = index;
    }
  }

  const Dataflow& graph_;
  std::vector<Step>& steps_;
  std::vector<State> buffers_;
  std::vector<Pipeline> pipelines_;
};

}  // namespace

std::vector<Step> join_convolutions(const Dataflow& graph, std::vector<Step> steps) {
  const auto convolves = [](const Step& step) { return stage_of(step).has_value(); };
  return std::ranges::any_of(steps, convolves) ? Joiner(graph, steps).run() : std::move(steps);
}

}  // namespace glueball::hybrid
