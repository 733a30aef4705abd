#include "glueball/kernels/gemm/pipeline.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "glueball/base/parallel.h"
#include "glueball/base/thread_limit.h"
#include "glueball/kernels/gemm/slab.h"
#include "glueball/kernels/scratch.h"
#include "glueball/kernels/winograd/convolution.h"

namespace glueball::kernels::gemm {
namespace {

using Stages = std::span<const Stage>;

// The lines between the stages share the smallest L2 in use, 512 KiB, with the weights.
constexpr std::int64_t band_elements = 96 << 10;

// Neighbouring parts both compute the lines that both read. This much more work is still a gain.
constexpr double most_repeated_share = 0.15;

std::int64_t line_elements(const Convolution& sizes) {
  return sizes.windows[1].output * sizes.output_channels;
}

/// The length from the first line that `outputs` lines read to the last.
std::int64_t reach(const Window& down, std::int64_t outputs) {
  return (outputs - 1) * down.stride + (down.taps - 1) * down.dilation + 1;
}

/// Calls `visit(i, count)` with the most lines of each stage that `lines` of the last depend on.
void for_each_reach(Stages stages, std::int64_t lines, const auto& visit) {
  for (std::size_t i = stages.size(); i-- > 0;) {
    const Window& down = stages[i].sizes.windows[0];
    visit(i, lines);
    lines = std::min(reach(down, lines), down.input);
  }
}

/// The cost of some adjacent lines of the last stage, with all that they depend on.
double cost_of_lines(Stages stages, std::int64_t lines) {
  double cost = 0;
  for_each_reach(stages, lines, [&](std::size_t i, std::int64_t count) {
    Convolution part = stages[i].sizes;
    part.batch = 1;
    part.windows[0].output = count;
    cost += cost_of(part);
  });
  return cost;
}

/// The most lines of the last stage whose band stays in cache, and at least one.
std::int64_t band_lines(Stages stages) {
  for (std::int64_t lines = 1;; ++lines) {
    std::int64_t elements = 0;
    for_each_reach(stages, lines + 1, [&](std::size_t i, std::int64_t count) {
      elements += count * line_elements(stages[i].sizes);
    });
    if (elements > band_elements || lines == stages.back().sizes.windows[0].output) {
      return lines;
    }
  }
}

/// The parts of the last stage's output that threads take: samples, cut if they are too few.
Slabs parts_of(Stages stages) {
  const Convolution& last = stages.back().sizes;
  Slabs parts = {{last.batch, 1, last.batch}, {last.windows[0].output}};
  while (!balanced(parts.count(), num_threads()) && parts.lines.divisible()) {
    ++parts.lines.count;
  }
  return parts;
}

/// `chain` for the part of its arrays from element `first` on.
Chain advanced(Chain chain, std::int64_t first) {
  for (Link& link : chain.links) {
    link.elements = link.elements != nullptr ? link.elements + first : nullptr;
    link.target = link.target != nullptr ? link.target + first : nullptr;
  }
  return chain;
}

/// One thread's way down one sample.
class Descent {
 public:
  /// `spares` has a cache for each stage, which serves if the stage has none.
  Descent(Stages stages, std::span<PackCache> spares, const Strided<const float>& input,
          std::int64_t sample, std::int64_t most_lines)
      : stages_(stages), spares_(spares), input_(input), sample_(sample), held_(stages.size() - 1) {
    for_each_reach(stages, most_lines, [&](std::size_t i, std::int64_t count) {
      if (i < held_.size()) {
        held_[i].memory = Scratch(count * line_elements(stages[i].sizes) * sizeof(float));
      }
    });
  }

  /// Computes lines of a stage, below any that it has computed, by way of `output`.
  void compute(std::size_t index, Range lines, float* output) {
    const Stage& stage = stages_[index];
    Convolution part = stage.sizes;
    Window& down = part.windows[0];
    const std::int64_t top = lines.first * down.stride - down.padding;
    const std::int64_t first = std::clamp<std::int64_t>(top, 0, down.input);
    const Range read = {first,
                        std::clamp(top + reach(down, lines.count), first, down.input) - first};
    Chain chain =
        advanced(stage.chain, (sample_ * down.output + lines.first) * line_elements(part));
    if (index < held_.size()) {
      chain.links.back().target = output;
    }
    part.batch = 1;
    down = {read.count, lines.count, down.taps, down.stride, down.dilation, first - top};
    const auto work = [&](const Patch& patch) { run_chain(chain, output, patch); };
    convolve_directly<float>(part, source(index, read), stage.weight, output, {work, &chain},
                             stage.cache != nullptr ? stage.cache : &spares_[index]);
  }

 private:
  /// The lines of a stage's result that are in cache.
  struct Held {
    Scratch memory;
    Range lines;
  };

  /// These lines of a stage's input. Those that the band before also read are not computed again.
  Strided<const float> source(std::size_t index, Range lines) {
    if (index == 0) {
      return {input_.data + sample_ * input_.strides[0] + lines.first * input_.strides[2],
              input_.strides};
    }
    const Convolution& before = stages_[index - 1].sizes;
    Held& held = held_[index - 1];
    float* const data = held.memory.data<float>();
    const std::int64_t line = line_elements(before);
    const std::int64_t dropped = lines.first - held.lines.first;
    const std::int64_t kept = std::clamp<std::int64_t>(held.lines.count - dropped, 0, lines.count);
    if (kept > 0) {
      std::memmove(data, data + dropped * line, kept * line * sizeof(float));
    }
    if (kept < lines.count) {
      compute(index - 1, {lines.first + kept, lines.count - kept}, data + kept * line);
    }
    held.lines = lines;
    return {data, channels_last_strides(before, before.output_channels, &Window::output)};
  }

  Stages stages_;
  std::span<PackCache> spares_;
  const Strided<const float>& input_;
  std::int64_t sample_;
  std::vector<Held> held_;
};

}  // namespace

bool can_be_stage(const Convolution& sizes) {
  return sizes.windows.size() == 2 && sizes.windows[0].input > 0 &&
         sizes.batch * pixels_of(sizes) * sizes.output_channels > 0 && !winograd::suits(sizes);
}

bool suits_pipeline(Stages stages) {
  const auto is_by_channel = [](const Stage& stage) {
    return stage.chain.channels == 0 || stage.chain.channels == stage.sizes.output_channels;
  };
  const Slabs parts = parts_of(stages);
  return std::ranges::all_of(stages, is_by_channel) && parts.count() >= num_threads() &&
         static_cast<double>(parts.lines.count) * cost_of_lines(stages, parts.lines.longest()) <=
             (1 + most_repeated_share) * cost_of_lines(stages, parts.lines.extent);
}

void run_pipeline(Stages stages, const Strided<const float>& input, float* scratch) {
  const Slabs parts = parts_of(stages);
  const std::int64_t most_lines = band_lines(stages);
  const std::int64_t line = line_elements(stages.back().sizes);
  std::vector<PackCache> spares(stages.size());
  parallel_for(parts.count(), [&](std::int64_t index) {
    const ThreadLimit alone(1);
    const Slab part = parts[index];
    Descent descent(stages, spares, input, part.samples.first, most_lines);
    float* const sample = scratch + part.samples.first * parts.lines.extent * line;
    const Cut bands = Cut::at_most(most_lines, part.lines.count);
    for (std::int64_t i = 0; i < bands.count; ++i) {
      const Range lines = {part.lines.first + bands[i].first, bands[i].count};
      descent.compute(stages.size() - 1, lines, sample + lines.first * line);
    }
  });
}

}  // namespace glueball::kernels::gemm
