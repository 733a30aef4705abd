#include "glueball/kernels/gemm/depthwise.h"

#include <algorithm>

#include "glueball/base/memory.h"
#include "glueball/kernels/gemm/depthwise_band.h"
#include "glueball/kernels/gemm/schedule.h"
#include "glueball/kernels/gemm/slab.h"

namespace glueball::kernels::gemm {
namespace {

// A band's output is still in L2 for an epilogue that is no chain.
constexpr std::int64_t band_elements = 32 << 10;

/// The length from the first position that `outputs` windows read to the last.
std::int64_t reach(const Window& window, std::int64_t outputs) {
  return (outputs - 1) * window.stride + window.taps;
}

using PixelTable = SmallVector<const float*, 1024>;

/// The address of each pixel that a slab of one sample reads, which is `zeros` in the padding.
void list_pixels(const Convolution& sizes, const Strided<const float>& input, const Slab& slab,
                 const float* zeros, PixelTable& table) {
  const Window& down = sizes.windows[0];
  const Window& across = sizes.windows[1];
  const std::int64_t pitch = reach(across, across.output);
  const std::int64_t first = std::clamp<std::int64_t>(across.padding, 0, pitch);
  const std::int64_t last = std::clamp(across.padding + across.input, first, pitch);
  const std::int64_t top = slab.lines.first * down.stride - down.padding;
  const std::int64_t step = input.strides[3];
  for (std::int64_t y = top; y < top + reach(down, slab.lines.count); ++y) {
    const float** row = table.extend(pitch);
    const std::int64_t end = y >= 0 && y < down.input ? last : first;
    const std::int64_t line = slab.samples.first * input.strides[0] + y * input.strides[2];
    std::fill(row, row + first, zeros);
    for (std::int64_t x = first; x < end; ++x) {
      row[x] = input.data + (line + (x - across.padding) * step);
    }
    std::fill(row + end, row + pitch, zeros);
  }
}

}  // namespace

bool can_slide(const Convolution& sizes, const Dims& input_strides) {
  if (sizes.windows.size() != 2) {
    return false;
  }
  const Window& down = sizes.windows[0];
  return input_strides[1] == 1 && sizes.groups >= block_kernels<float>().lanes &&
         down.dilation == 1 && down.stride <= down.taps &&
         down.taps * sizes.windows[1].taps <= most_depth &&
         sizes.windows[1].output >= narrow_slide && find_slide(sizes.windows[1]) != nullptr;
}

void slide_depthwise(const Convolution& sizes, const Strided<const float>& input,
                     const Panels<float>& weight, const Strided<float>& output, Epilogue epilogue) {
  const Window& down = sizes.windows[0];
  const Window& across = sizes.windows[1];
  const std::int64_t channels = sizes.groups;
  const Chain* chain = epilogue.chain();
  const bool fused = chain != nullptr && chain->is_repeatable() &&
                     (chain->channels == 0 || chain->channels == channels);
  const Chain storing = Chain::storing(output.data);
  const Buffer zeros(channels * sizeof(float));
  std::fill_n(zeros.data<float>(), channels, 0.0F);
  const std::int64_t line = across.output * channels;
  // With a load for every few multiply-adds, they run at about a third of full speed.
  const double cost = 3 * static_cast<double>(sizes.batch * down.output * line) *
                      static_cast<double>(down.taps * across.taps);
  Slabs slabs = {{sizes.batch, 1, sizes.batch}, Cut::at_most(band_elements / line, down.output)};
  const int threads = threads_for(cost);
  while (!balanced(slabs.count(), threads) && slabs.lines.divisible()) {
    ++slabs.lines.count;
  }
  const Slide slide = find_slide(across);
  for_each_part(slabs.count(), cost, [&](std::int64_t index, int /*threads*/) {
    const Slab slab = slabs[index];
    const std::int64_t first = slab.first_pixel(output.strides);
    PixelTable pixels;
    list_pixels(sizes, input, slab, zeros.data<float>(), pixels);
    slide({.lines = slab.lines.count,
           .width = across.output,
           .channels = channels,
           .pixels = pixels.data(),
           .pitch = reach(across, across.output),
           .line_taps = down.taps,
           .line_stride = down.stride,
           .weight = weight,
           .out = {fused ? chain : &storing, first},
           .out_line = output.strides[2],
           .out_pixel = output.strides[3]});
    if (epilogue && !fused) {
      const std::int64_t size = slab.lines.count * line;
      epilogue({.first = first, .columns = size, .pitch = size});
    }
  });
}

}  // namespace glueball::kernels::gemm
