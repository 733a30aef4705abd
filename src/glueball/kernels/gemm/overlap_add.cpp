#include "glueball/kernels/gemm/overlap_add.h"

#include <algorithm>
#include <vector>

#include "glueball/kernels/gemm/packed.h"
#include "glueball/kernels/gemm/product.h"
#include "glueball/kernels/gemm/rearrange.h"
#include "glueball/kernels/gemm/slab.h"

namespace glueball::kernels::gemm {
namespace {

// What a slab sends stays in L2 until it is added up.
constexpr std::int64_t slab_elements = 48 << 10;

/// The second spatial axis, which a sequence has only in name.
Window across_of(const Convolution& sizes) {
  return sizes.windows.size() > 1 ? sizes.windows[1] : Window{};
}

/// Neighbouring bands both compute the output lines that reach into each, so a band has at least
/// this many input lines.
std::int64_t least_lines(const Window& window) {
  return 4 * ((window.taps - 1) * window.dilation + window.stride);
}

/// The outputs whose windows may cover some of `inputs`.
Range outputs_over(const Window& window, Range inputs) {
  const std::int64_t start = inputs.first + window.padding;
  const std::int64_t lowest =
      std::max<std::int64_t>(0, start - (window.taps - 1) * window.dilation);
  const std::int64_t first = std::min(window.output, ceil_div(lowest, window.stride));
  const std::int64_t last = std::min(window.output, ceil_div(start + inputs.count, window.stride));
  return {first, last - first};
}

/// For each input position of one axis, the offsets of the outputs and taps that reach it.
class Senders {
 public:
  /// Output `o` and tap `t` lie at `origin + o * output_step + t * tap_step`.
  Senders(const Window& window, Range inputs, std::int64_t origin, std::int64_t output_step,
          std::int64_t tap_step) {
    for (std::int64_t input = inputs.first; input < inputs.first + inputs.count; ++input) {
      for (std::int64_t tap = 0; tap < window.taps; ++tap) {
        const std::int64_t distance = input + window.padding - tap * window.dilation;
        const std::int64_t output = distance / window.stride;
        if (distance >= 0 && distance % window.stride == 0 && output < window.output) {
          offsets_.push_back(origin + output * output_step + tap * tap_step);
        }
      }
      ends_.push_back(offsets_.size());
    }
  }

  /// Those of position `i`, counted from the first.
  Offsets operator[](std::int64_t i) const {
    return {offsets_.data() + ends_[i], offsets_.data() + ends_[i + 1]};
  }

 private:
  std::vector<std::int64_t> offsets_;
  std::vector<std::size_t> ends_ = {0};
};

/// A copy of the weight with a row for each output channel, whose input channels come last.
template <class T>
Buffer channels_last(const Convolution& sizes, const Strided<const T>& weight) {
  const Dims strides = channels_last_strides(sizes, sizes.input_channels, &Window::taps);
  CopyAxes axes = {{sizes.output_channels, weight.strides[0], strides[0]},
                   {sizes.input_channels, weight.strides[1], 1}};
  for (std::size_t i = 0; i < sizes.windows.size(); ++i) {
    axes.push_back({sizes.windows[i].taps, weight.strides[2 + i], strides[2 + i]});
  }
  Buffer copy(sizes.output_channels * strides[0] * sizeof(T));
  rearrange(weight.data, copy.data<T>(), axes);
  return copy;
}

/// Slabs of the input's pixels, for outputs that each send `pitch` elements.
Slabs input_slabs(const Convolution& sizes, std::int64_t pitch, int threads) {
  const Window& down = sizes.windows[0];
  const std::int64_t line = across_of(sizes).output * pitch;
  const std::int64_t lines = std::max(least_lines(down), slab_elements / line * down.stride);
  Slabs slabs = {Cut::at_most(slab_elements / (down.output * line), sizes.batch),
                 Cut::at_most(lines, down.input)};
  while (!balanced(slabs.count(), threads) && slabs.samples.divisible()) {
    ++slabs.samples.count;
  }
  return slabs;
}

}  // namespace

bool prefers_overlap_add(const Convolution& sizes) {
  if (sizes.groups != 1 || sizes.windows.size() > 2 || sizes.output_channels == 0 ||
      pixels_of(sizes) == 0) {
    return false;
  }
  // The widest vector, and the multiply-adds that it costs to store and fetch what is sent.
  constexpr std::int64_t lanes = 16;
  constexpr double sending_cost = 16;
  constexpr double most_elements = 1 << 22;
  const auto depth = static_cast<double>(sizes.output_channels);
  const auto channels = static_cast<double>(sizes.input_channels);
  const auto padded = static_cast<double>(round_up(sizes.input_channels, lanes));
  double correlating = depth * padded;
  double adding = depth * channels + sending_cost * padded;
  double sent = channels;
  for (const Window& window : sizes.windows) {
    correlating *= static_cast<double>(window.input) / static_cast<double>(window.stride);
    adding *= static_cast<double>(window.output);
    sent *= static_cast<double>(window.taps);
  }
  // The copy of the weight costs as much as some rows of the product.
  constexpr double copy_rows = 8;
  const Window& down = sizes.windows[0];
  const std::int64_t lines = std::min(down.output, least_lines(down) / down.stride);
  return adding + copy_rows * depth * channels < 0.8 * correlating &&
         sent * static_cast<double>(lines * across_of(sizes).output) <= most_elements;
}

template <class T>
void overlap_add(const Convolution& sizes, const Strided<const T>& output_gradient,
                 const Strided<const T>& weight, T* input_gradient, Epilogue epilogue) {
  const BlockKernels<T>& kernels = block_kernels<T>();
  const Window& down = sizes.windows[0];
  const Window across = across_of(sizes);
  const std::int64_t channels = sizes.input_channels;
  const std::int64_t columns = down.taps * across.taps * channels;
  const std::int64_t pitch = round_up(columns, kernels.lanes);
  const Buffer copy = channels_last(sizes, weight);
  const Matrix<T> right = {copy.data<T>(), {{sizes.output_channels, columns}}, {{columns, 1}}};
  const Packed<T> packed(right, {}, kernels.panel_width, nullptr);
  const Senders from_across(across, {0, across.input}, 0, pitch, channels);
  const Dims strides = channels_last_strides(sizes, channels, &Window::input);
  const double cost = product_cost(sizes.batch * pixels_of(sizes), sizes.output_channels, columns);
  const Slabs slabs = input_slabs(sizes, pitch, threads_for(cost));
  for_each_part(slabs.count(), cost, [&](std::int64_t index, int threads) {
    const Slab inputs = slabs[index];
    const Slab outputs = {inputs.samples, outputs_over(down, inputs.lines)};
    const std::int64_t pixels = outputs.lines.count * across.output;
    const Buffer sent((inputs.samples.count * pixels * pitch + kernels.lanes) * sizeof(T));
    if (pixels > 0) {
      multiply<T>({.left = {output_gradient.data + outputs.first_pixel(output_gradient.strides),
                            outputs.pixels(sizes, output_gradient.strides),
                            {{sizes.output_channels, output_gradient.strides[1]}}},
                   .right = right,
                   .packed = packed[0],
                   .out = sent.data<T>(),
                   .out_rows = {{inputs.samples.count * pixels, pitch}}},
                  {0, sizes.output_channels}, threads);
    }
    const std::int64_t line = across.output * pitch;
    const Senders from_down(down, inputs.lines, -outputs.lines.first * line, line,
                            across.taps * channels);
    const std::int64_t first = inputs.first_pixel(strides);
    T* out = input_gradient + first;
    for (std::int64_t sample = 0; sample < inputs.samples.count; ++sample) {
      for (std::int64_t y = 0; y < inputs.lines.count; ++y) {
        for (std::int64_t x = 0; x < across.input; ++x, out += channels) {
          kernels.sum_grid(sent.data<T>() + sample * pixels * pitch, from_down[y], from_across[x],
                           out, channels);
        }
      }
    }
    run_epilogue(epilogue, {first, out - input_gradient - first});
  });
}

template void overlap_add(const Convolution&, const Strided<const float>&,
                          const Strided<const float>&, float*, Epilogue);
template void overlap_add(const Convolution&, const Strided<const double>&,
                          const Strided<const double>&, double*, Epilogue);

}  // namespace glueball::kernels::gemm
