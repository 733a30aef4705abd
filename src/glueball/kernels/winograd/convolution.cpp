#include "glueball/kernels/winograd/convolution.h"

#include <algorithm>
#include <utility>

#include "glueball/base/parallel.h"
#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/gemm/schedule.h"
#include "glueball/kernels/winograd/weights.h"

namespace glueball::kernels::winograd {
namespace {

using gemm::Cut;

// With fewer channels, or with tiles that mostly overhang the edge, the transforms cost what the
// products save. A change to either changes results.
constexpr std::int64_t least_channels = 16;
constexpr std::int64_t least_pixels_per_tile = 9;

/// How the output is cut into tasks. Each transforms the inputs of its tiles for itself, which
/// keeps them in its own cache and needs no barrier.
struct Blocking {
  Cut tiles;
  Cut channels;

  std::int64_t tasks() const { return tiles.count * channels.count; }
};

/// A task's tiles should stay in L2, yet be enough to repay reading or transforming the weights.
std::int64_t most_tiles(Weights::Way way) {
  if (way == Weights::Way::in_registers) {
    return few_rows;
  }
  if (way == Weights::Way::thin) {
    return 4 * thin_rows;
  }
  return way == Weights::Way::ahead ? 30 : 54;
}

Blocking choose_blocking(const Convolution& sizes, std::int64_t tiles, Weights::Way way,
                         int threads) {
  const ProductKernels& kernels = product_kernels();
  Blocking blocking = {
      Cut::at_most(most_tiles(way), tiles, way == Weights::Way::thin ? thin_rows : 1),
      {sizes.output_channels, kernels.panel_width}};
  while (!gemm::balanced(blocking.tasks(), threads) &&
         (blocking.tiles.divisible() || blocking.channels.divisible())) {
    // Cutting the tiles reads the weights once more, and cutting the channels the inputs.
    const bool by_tiles = blocking.tiles.divisible() &&
                          (!blocking.channels.divisible() || blocking.tiles.count >= threads ||
                           blocking.tiles.longest() > blocking.channels.longest());
    ++(by_tiles ? blocking.tiles : blocking.channels).count;
  }
  return blocking;
}

/// Runs the epilogue on the selected outputs, in runs of adjacent pixels.
void finish(Epilogue epilogue, const Images<float>& output, const Selection& selection) {
  Range run;
  const auto flush = [&] {
    const Patch patch = {.first = run.first * output.pixel_stride + selection.channels.first,
                         .columns = selection.channels.count,
                         .rows = run.count,
                         .pitch = output.pixel_stride};
    // A run is short, and a call would match the chain again.
    if (const Chain* chain = epilogue.chain()) {
      run_chain(*chain, output.data, patch);
    } else {
      epilogue(patch);
    }
  };
  const std::int64_t end = selection.tiles.first + selection.tiles.count;
  for (std::int64_t tile = selection.tiles.first; tile < end;) {
    const Corner corner = selection.tiling[tile];
    const std::int64_t pixels = std::min((end - tile) * output_side, output.width - corner.x);
    for (std::int64_t y = corner.y; y < std::min(corner.y + output_side, output.height); ++y) {
      const std::int64_t first = (corner.sample * output.height + y) * output.width + corner.x;
      if (run.count > 0 && first != run.first + run.count) {
        flush();
        run.count = 0;
      }
      run = {first - run.count, run.count + pixels};
    }
    tile += ceil_div(pixels, output_side);
  }
  flush();
}

/// Computes the selected outputs, a panel of channels at a time.
void compute(const Images<const float>& input, std::int64_t input_channels, const Weights& weights,
             const Selection& selection, const Images<float>& output, Range next_tiles) {
  const std::int64_t width = weights.width();
  // Thin products do so little with each value that it has to stay in L1.
  const std::int64_t room =
      weights.way() == Weights::Way::thin ? thin_rows : std::max(selection.tiles.count, few_rows);
  Matrices inputs(room, chain_length);
  Matrices sums(room, width);
  const Scratch input_memory = inputs.allocate(ceil_div(input_channels, chain_length));
  const Scratch sum_memory = sums.allocate(1);
  const std::int64_t end = selection.channels.first + selection.channels.count;
  Lookahead lookahead;
  for (std::int64_t done = 0; done < selection.tiles.count; done += room) {
    const Range tiles = {selection.tiles.first + done,
                         std::min(room, selection.tiles.count - done)};
    transforms().transform_inputs(input, {selection.tiling, tiles, {0, input_channels}}, inputs);
    for (std::int64_t channel = selection.channels.first; channel < end; channel += width) {
      const Range panel = {channel, std::min(width, end - channel)};
      if (done == 0) {
        lookahead = {};
        lookahead.add(output, {selection.tiling, selection.tiles, panel}, output_side);
        if (channel + width >= end) {
          lookahead.add(input, {selection.tiling, next_tiles, {0, input_channels}}, input_side);
        }
      }
      weights.multiply(inputs, tiles.count, channel / width, sums, lookahead);
      transforms().restore_outputs(sums, {selection.tiling, tiles, panel}, output);
    }
  }
}

void correlate(const Convolution& sizes, const Strided<const float>& input, const Weights& weights,
               float* output, Epilogue epilogue) {
  const Tiling tiling(sizes);
  const Operand operand = Operand::input(sizes, input);
  const auto result = Images<float>::dense(output, sizes.windows[0].output, sizes.windows[1].output,
                                           sizes.output_channels);
  const int threads = gemm::threads_for(
      points * gemm::product_cost(tiling.count, sizes.input_channels, sizes.output_channels));
  const Blocking blocking = choose_blocking(sizes, tiling.count, weights.way(), threads);
  parallel_for(blocking.tasks(), [&](std::int64_t task) {
    const Selection selection = {tiling, blocking.tiles[task % blocking.tiles.count],
                                 blocking.channels[task / blocking.tiles.count]};
    // A thread runs neighbouring tasks in turn.
    const std::int64_t next = task % blocking.tiles.count + 1;
    compute(operand.images(), sizes.input_channels, weights, selection, result,
            next < blocking.tiles.count ? blocking.tiles[next] : Range());
    if (epilogue) {
      finish(epilogue, result, selection);
    }
  });
}

}  // namespace

bool suits(const Convolution& sizes) {
  const auto plain = [](const gemm::Window& window) {
    return window.taps == filter_side && window.stride == 1 && window.dilation == 1 &&
           window.input > 0 && window.output > 0;
  };
  if (sizes.batch == 0 || sizes.groups != 1 || sizes.windows.size() != 2 ||
      !std::all_of(sizes.windows.begin(), sizes.windows.end(), plain) ||
      std::min(sizes.input_channels, sizes.output_channels) < least_channels) {
    return false;
  }
  const Tiling tiling(sizes);
  return sizes.windows[0].output * sizes.windows[1].output >=
         least_pixels_per_tile * tiling.down * tiling.across;
}

void convolve(const Convolution& sizes, const Strided<const float>& input,
              const Strided<const float>& weight, float* output, Epilogue epilogue,
              PackCache* cache) {
  correlate(sizes, input, Weights(sizes, weight, false, cache), output, epilogue);
}

void convolve_input_gradient(const Convolution& sizes, const Strided<const float>& output_gradient,
                             const Strided<const float>& weight, float* input_gradient,
                             Epilogue epilogue, PackCache* cache) {
  // It is a convolution from the output to the input, by the taps in reverse.
  Convolution back = sizes;
  std::swap(back.input_channels, back.output_channels);
  for (gemm::Window& window : back.windows) {
    std::swap(window.input, window.output);
    window.padding = filter_side - 1 - window.padding;
  }
  Strided<const float> turned = weight;
  std::swap(turned.strides[0], turned.strides[1]);
  correlate(back, output_gradient, Weights(back, turned, true, cache), input_gradient, epilogue);
}

}  // namespace glueball::kernels::winograd
