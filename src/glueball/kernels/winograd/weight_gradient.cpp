// The transpose of the algorithm: the output's gradient and the input are both transformed, each
// point is a matrix product over the tiles, and the sums are transformed back to 3x3.

#include <algorithm>

#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/rearrange.h"
#include "glueball/kernels/gemm/schedule.h"
#include "glueball/kernels/winograd/convolution.h"
#include "glueball/kernels/winograd/products.h"
#include "glueball/kernels/winograd/transforms.h"

namespace glueball::kernels::winograd {
namespace {

using gemm::Cut;

// A task has this many input and output channels, and transforms them for itself. Its sums take
// 576 KiB, and stay in L2 with one chain of tiles.
constexpr std::int64_t task_channels = 64;

/// The gradient is a sum over slabs of tiles. Each costs a transform back, so they are long, unless
/// there would be too few tasks to share. A change changes results.
Cut cut_into_slabs(const Convolution& sizes, std::int64_t tiles) {
  constexpr std::int64_t least_tasks = 4;
  const std::int64_t blocks = ceil_div(sizes.input_channels, task_channels) *
                              ceil_div(sizes.output_channels, task_channels);
  const std::int64_t length = round_up(ceil_div(tiles * blocks, least_tasks), chain_length);
  return Cut::at_most(std::clamp(length, 4 * chain_length, 16 * chain_length), tiles, chain_length);
}

/// Computes one block of one slab's share of the gradient.
class Task {
 public:
  Task(const Tiling& tiling, Range input_channels, Range output_channels)
      : tiling_(tiling),
        input_channels_(input_channels),
        output_channels_(output_channels),
        width_(product_kernels().panel_width),
        blocks_(ceil_div(input_channels.count, chain_length)),
        panels_(ceil_div(output_channels.count, width_)) {}

  void run(const Images<const float>& input, const Images<const float>& gradient, Range slab,
           const Strided<float>& result) const {
    // Sums that one chain completes are stored at once, and so can all use the same memory.
    const bool kept = slab.count > chain_length;
    Matrices inputs(chain_length, chain_length);
    Matrices gradients(chain_length, width_);
    Matrices sums(chain_length, width_);
    const Scratch input_memory = inputs.allocate(blocks_);
    const Scratch gradient_memory = gradients.allocate(1);
    const Scratch sum_memory = sums.allocate(kept ? blocks_ * panels_ : 1);
    for (std::int64_t done = 0; done < slab.count; done += chain_length) {
      const Range tiles = {slab.first + done, std::min(chain_length, slab.count - done)};
      transforms().transform_inputs(input, {tiling_, tiles, input_channels_}, inputs);
      const Range next = {tiles.first + tiles.count,
                          std::min(chain_length, slab.count - done - tiles.count)};
      Lookahead lookahead;
      lookahead.add(input, {tiling_, next, input_channels_}, input_side);
      lookahead.add(gradient, {tiling_, next, output_channels_}, output_side);
      for (std::int64_t panel = 0; panel < panels_; ++panel) {
        const Range columns = piece(output_channels_, panel, width_);
        transforms().transform_gradients(gradient, {tiling_, tiles, columns}, gradients);
        for (std::int64_t block = 0; block < blocks_; ++block) {
          const Range rows = piece(input_channels_, block, chain_length);
          const Matrices sum = sums.from(kept ? panel * blocks_ + block : 0);
          product_kernels().multiply_transposed(
              {.left = inputs.from(block),
               .right = gradients,
               .sums = sum,
               .rows = rows.count,
               .depth = tiles.count,
               .columns = columns.count,
               .accumulate = done > 0,
               .upcoming = reinterpret_cast<std::uintptr_t>(inputs.from(block, 1).data),
               .upcoming_bytes = inputs.block_stride() * std::int64_t{sizeof(float)},
               .lookahead = lookahead});
          if (done + tiles.count == slab.count) {
            store(sum, rows, columns, result);
          }
        }
      }
    }
  }

 private:
  static Range piece(Range range, std::int64_t index, std::int64_t length) {
    return {range.first + index * length, std::min(length, range.count - index * length)};
  }

  void store(const Matrices& sums, Range rows, Range columns, const Strided<float>& result) const {
    const Buffer memory(Filters<float>::size(width_) * sizeof(float));
    const Filters<float> filters = {memory.data<float>(), rows.count, columns.count};
    transforms().restore_filters(sums, filters);
    const Dims& strides = result.strides;
    const std::int64_t lanes = product_kernels().lanes;
    for (std::int64_t i = 0; i < columns.count; i += lanes) {
      gemm::rearrange(filters.from(i),
                      result.data + (columns.first + i) * strides[0] + rows.first * strides[1],
                      {{std::min(lanes, columns.count - i), 1, strides[0]},
                       {rows.count, taps * lanes, strides[1]},
                       {filter_side, filter_side * lanes, strides[2]},
                       {filter_side, lanes, strides[3]}});
    }
  }

  Tiling tiling_;
  Range input_channels_;
  Range output_channels_;
  std::int64_t width_;
  std::int64_t blocks_;
  std::int64_t panels_;
};

}  // namespace

void convolve_weight_gradient(const Convolution& sizes, const Strided<const float>& input,
                              const Strided<const float>& output_gradient,
                              const Strided<float>& weight_gradient, Epilogue epilogue) {
  const Tiling tiling(sizes);
  const Operand inputs = Operand::input(sizes, input);
  const Operand gradients = Operand::output(sizes, output_gradient);
  const Cut slabs = cut_into_slabs(sizes, tiling.count);
  const auto sum_slab = [&](std::int64_t slab, float* part, int threads) {
    Cut rows = Cut::at_most(task_channels, sizes.input_channels, chain_length);
    Cut columns = Cut::at_most(task_channels, sizes.output_channels, chain_length);
    while (rows.count * columns.count < threads && (rows.divisible() || columns.divisible())) {
      ++(rows.divisible() ? rows : columns).count;
    }
    parallel_for(rows.count * columns.count, [&](std::int64_t index) {
      Task(tiling, rows[index % rows.count], columns[index / rows.count])
          .run(inputs.images(), gradients.images(), slabs[slab], {part, weight_gradient.strides});
    });
  };
  const std::int64_t size = sizes.output_channels * sizes.input_channels * taps;
  const double cost =
      points * gemm::product_cost(sizes.input_channels, tiling.count, sizes.output_channels);
  gemm::sum_parts<float>(slabs.count, cost, weight_gradient.data, size, sum_slab);
  gemm::run_epilogue(epilogue, {0, size});
}

}  // namespace glueball::kernels::winograd
