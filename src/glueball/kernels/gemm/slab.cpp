#include "glueball/kernels/gemm/slab.h"

#include <algorithm>
#include <bit>

#include "glueball/kernels/gemm/rearrange.h"

namespace glueball::kernels::gemm {
namespace {

/// The length from the first position that a window reads to the last.
std::int64_t reach(const Window& window) {
  return (window.output - 1) * window.stride + (window.taps - 1) * window.dilation + 1;
}

bool reads_padding(const Window& window) {
  return window.padding > 0 || reach(window) - window.padding > window.input;
}

bool reads_nothing(const Convolution& sizes) {
  return sizes.input_channels == 0 ||
         std::any_of(sizes.windows.begin(), sizes.windows.end(),
                     [](const Window& window) { return window.taps == 0; });
}

/// Whether the input's channels stay in planes of their own. A stem's few planes are all in L1 at
/// once, and to interleave them would cost more than its arithmetic does.
bool stays_planar(const Convolution& sizes, const Dims& input_strides) {
  constexpr std::int64_t most_planes = 4;
  return sizes.groups == 1 && sizes.input_channels <= most_planes && input_strides.back() == 1;
}

/// The strides of a dense input with its axes in their logical order.
Dims planar_strides(const Convolution& sizes) {
  Dims strides(2 + sizes.windows.size(), 1);
  for (std::size_t i = sizes.windows.size(); i-- > 0;) {
    strides[1 + i] = strides[2 + i] * sizes.windows[i].input;
  }
  strides[0] = strides[1] * sizes.input_channels;
  return strides;
}

}  // namespace

Axes Slab::pixels(const Convolution& sizes, const Dims& strides) const {
  Axes axes = {{samples.count, strides[0]}, {lines.count, strides[2]}};
  for (std::size_t i = 1; i < sizes.windows.size(); ++i) {
    axes.push_back({sizes.windows[i].output, strides[2 + i]});
  }
  return merged(axes);
}

Slabs Slabs::of(const Convolution& sizes, std::int64_t pixels) {
  const std::int64_t lines = sizes.windows[0].output;
  const std::int64_t sample = pixels_of(sizes);
  // A power of two divides the usual batches evenly.
  const auto samples = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(pixels / sample));
  return {Cut::at_most(std::max<std::int64_t>(samples, 1), sizes.batch),
          Cut::at_most(ceil_div(pixels, sample / lines), lines)};
}

std::int64_t pixels_of(const Convolution& sizes) {
  std::int64_t pixels = 1;
  for (const Window& window : sizes.windows) {
    pixels *= window.output;
  }
  return pixels;
}

Dims channels_last_strides(const Convolution& sizes, std::int64_t channels,
                           std::int64_t Window::* extent) {
  Dims strides(2 + sizes.windows.size(), 1);
  std::int64_t stride = channels;
  for (std::size_t i = sizes.windows.size(); i-- > 0;) {
    strides[2 + i] = stride;
    stride *= sizes.windows[i].*extent;
  }
  strides[0] = stride;
  return strides;
}

template <class T>
bool Receptive<T>::copies(const Convolution& sizes, const Dims& input_strides) {
  const bool interleaved = sizes.input_channels == 1 || input_strides[1] == 1;
  return !reads_nothing(sizes) &&
         (!(interleaved || stays_planar(sizes, input_strides)) ||
          std::any_of(sizes.windows.begin(), sizes.windows.end(), reads_padding));
}

template <class T>
Receptive<T>::Receptive(const Convolution& sizes, const Strided<const T>& input, const Slab& slab) {
  Convolution part = sizes;
  part.batch = slab.samples.count;
  part.windows[0].output = slab.lines.count;
  part.windows[0].padding -= slab.lines.first * part.windows[0].stride;
  if (reads_nothing(part)) {
    first_ = {nullptr, {{part.batch * pixels_of(part), 0}}, {{0, 0}}};
    return;
  }
  Strided<const T> source = {input.data + slab.samples.first * input.strides[0], input.strides};
  if (copies(part, source.strides)) {
    source = pad(part, source);
  } else {
    for (std::size_t i = 0; i < part.windows.size(); ++i) {
      source.data -= part.windows[i].padding * source.strides[2 + i];
    }
  }
  Axes pixels = {{part.batch, source.strides[0]}};
  Axes taps;
  for (std::size_t i = 0; i < part.windows.size(); ++i) {
    const Window& window = part.windows[i];
    pixels.push_back({window.output, window.stride * source.strides[2 + i]});
    taps.push_back({window.taps, window.dilation * source.strides[2 + i]});
  }
  group_stride_ = part.input_channels / part.groups;
  taps.push_back({group_stride_, source.strides[1]});
  first_ = {source.data, merged(pixels), merged(taps)};
}

template <class T>
Strided<const T> Receptive<T>::pad(const Convolution& part, const Strided<const T>& input) {
  Convolution padded = part;
  for (Window& window : padded.windows) {
    window.input = reach(window);
  }
  const Dims strides = stays_planar(part, input.strides)
                           ? planar_strides(padded)
                           : channels_last_strides(padded, part.input_channels, &Window::input);
  const std::int64_t size = part.batch * strides[0];
  padded_ = Scratch(size * sizeof(T));
  T* const data = padded_.data<T>();
  CopyAxes axes = {{part.batch, input.strides[0], strides[0]},
                   {part.input_channels, input.strides[1], strides[1]}};
  std::int64_t from = 0;
  std::int64_t to = 0;
  for (std::size_t i = 0; i < part.windows.size(); ++i) {
    const Window& window = part.windows[i];
    const std::int64_t stride = strides[2 + i];
    const std::int64_t first = std::clamp<std::int64_t>(window.padding, 0, reach(window));
    const std::int64_t last = std::clamp(window.padding + window.input, first, reach(window));
    if (first == last) {
      std::fill_n(data, size, T{0});
      return {data, strides};
    }
    for (T* line = data; line != data + size; line += reach(window) * stride) {
      std::fill(line, line + first * stride, T{0});
      std::fill(line + last * stride, line + reach(window) * stride, T{0});
    }
    axes.push_back({last - first, input.strides[2 + i], stride});
    from += (first - window.padding) * input.strides[2 + i];
    to += first * stride;
  }
  rearrange(input.data + from, data + to, axes);
  return {data, strides};
}

template class Receptive<float>;
template class Receptive<double>;

}  // namespace glueball::kernels::gemm
