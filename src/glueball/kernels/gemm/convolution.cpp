#include "glueball/kernels/gemm/convolution.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <type_traits>

#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/depthwise.h"
#include "glueball/kernels/gemm/overlap_add.h"
#include "glueball/kernels/gemm/packed.h"
#include "glueball/kernels/gemm/product.h"
#include "glueball/kernels/gemm/rearrange.h"
#include "glueball/kernels/gemm/slab.h"
#include "glueball/kernels/winograd/convolution.h"

namespace glueball::kernels::gemm {
namespace {

// The weight's gradient is a sum of slabs of about this many pixels. A change changes results.
constexpr std::int64_t gradient_slab_pixels = 1024;

bool is_depthwise(const Convolution& sizes) {
  return sizes.groups > 1 && sizes.groups == sizes.input_channels &&
         sizes.groups == sizes.output_channels;
}

/// The weights of one output channel.
std::int64_t depth_of(const Convolution& sizes) {
  std::int64_t depth = sizes.input_channels / sizes.groups;
  for (const Window& window : sizes.windows) {
    depth *= window.taps;
  }
  return depth;
}

/// The products that a slab takes: one for each group, or one for all the groups of a depthwise.
struct Grouping {
  explicit Grouping(const Convolution& sizes)
      : depthwise(is_depthwise(sizes)),
        count(depthwise ? 1 : sizes.groups),
        columns(sizes.output_channels / count) {}

  /// Calls `product(group, threads)` for each, sharing out either the groups or each product.
  void for_each(int threads, FunctionRef<void(std::int64_t, int)> product) const {
    if (threads > 1 && balanced(count, threads)) {
      parallel_for(count, [&](std::int64_t group) { product(group, 1); });
      return;
    }
    for (std::int64_t group = 0; group < count; ++group) {
      product(group, threads);
    }
  }

  bool depthwise;
  std::int64_t count;
  std::int64_t columns;
};

/// The axes of one output channel's weights, in the order in which they are summed.
Axes weight_rows(const Convolution& sizes, const Dims& strides) {
  Axes rows;
  for (std::size_t i = 0; i < sizes.windows.size(); ++i) {
    rows.push_back({sizes.windows[i].taps, strides[2 + i]});
  }
  rows.push_back({sizes.input_channels / sizes.groups, strides[1]});
  return merged(rows);
}

/// Slabs whose padded input stays in L2, yet with enough pixels to be worth reading the weights.
Slabs forward_slabs(const Convolution& sizes, bool copies, int threads) {
  const Slabs whole = {{sizes.batch}, {sizes.windows[0].output}};
  if (!copies && Grouping(sizes).count == 1) {
    return whole;
  }
  constexpr std::int64_t slab_elements = 24 << 10;
  const std::int64_t pixels = slab_elements / std::max<std::int64_t>(sizes.input_channels, 1);
  Slabs slabs = Slabs::of(sizes, std::clamp<std::int64_t>(pixels, 256, 2048));
  if (slabs.count() < threads && !is_depthwise(sizes)) {
    return whole;
  }
  while (!balanced(slabs.count(), threads) &&
         (slabs.samples.divisible() || slabs.lines.divisible())) {
    ++(slabs.samples.divisible() ? slabs.samples : slabs.lines).count;
  }
  return slabs;
}

/// A convolution with the freedom that the input's gradient needs: the output's pixels may be
/// spread out, and the groups' weights may lie anywhere.
template <class T>
struct Correlation {
  Convolution sizes;
  Strided<const T> weight;
  std::int64_t weight_group_stride = 0;
  Strided<T> output;
};

template <class T>
void correlate(const Correlation<T>& job, const Strided<const T>& input, Epilogue epilogue,
               PackCache* cache) {
  const Convolution& sizes = job.sizes;
  const Grouping grouping(sizes);
  const Axis columns = {grouping.columns,
                        grouping.depthwise ? job.weight_group_stride : job.weight.strides[0]};
  const Matrix<T> weight = {job.weight.data, weight_rows(sizes, job.weight.strides), {columns}};
  const Packed<T> packed(weight, {grouping.count, job.weight_group_stride},
                         grouping.depthwise ? columns.extent : block_kernels<T>().panel_width,
                         cache);
  if constexpr (std::is_same_v<T, float>) {
    if (grouping.depthwise && can_slide(sizes, input.strides)) {
      slide_depthwise(sizes, input, packed[0], job.output, epilogue);
      return;
    }
  }
  const double cost = cost_of(sizes);
  const Slabs slabs =
      forward_slabs(sizes, Receptive<T>::copies(sizes, input.strides), threads_for(cost));
  for_each_part(slabs.count(), cost, [&](std::int64_t index, int threads) {
    const Slab slab = slabs[index];
    const Receptive<T> receptive(sizes, input, slab);
    const std::int64_t first = slab.first_pixel(job.output.strides);
    const Axes pixels = slab.pixels(sizes, job.output.strides);
    grouping.for_each(threads, [&](std::int64_t group, int group_threads) {
      multiply<T>({.left = receptive[group],
                   .right = weight,
                   .packed = packed[group],
                   .depthwise = grouping.depthwise,
                   .out = job.output.data,
                   .first = first + group * columns.extent,
                   .out_rows = pixels,
                   .epilogue = grouping.count == 1 ? epilogue : Epilogue()},
                  {0, depth_of(sizes)}, group_threads);
    });
    if (grouping.count > 1) {
      run_epilogue(epilogue, {first, extent_of(pixels) * sizes.output_channels});
    }
  });
}

/// The input positions `offset`, `offset + stride`, ... of one axis all meet the same taps. Their
/// gradient is a convolution of the output's with stride one, by those taps in reverse.
struct Phase {
  Window window;
  std::int64_t last_tap = 0;
  std::int64_t tap_step = 1;
};

Phase phase_of(const Window& forward, std::int64_t offset) {
  const std::int64_t common = std::gcd(forward.stride, forward.dilation);
  Phase phase = {.window = {.input = forward.output,
                            .output = ceil_div(forward.input - offset, forward.stride),
                            .taps = 0,
                            .dilation = forward.dilation / common},
                 .tap_step = forward.stride / common};
  for (std::int64_t tap = forward.taps - 1; tap >= 0; --tap) {
    const std::int64_t distance = tap * forward.dilation - forward.padding - offset;
    if (distance % forward.stride == 0) {
      phase.last_tap = tap;
      phase.window.taps = tap / phase.tap_step + 1;
      phase.window.padding = distance / forward.stride;
      break;
    }
  }
  return phase;
}

/// Narrows a correlation that has the forward windows to one phase of each axis.
template <class T>
Correlation<T> narrowed_to_phase(Correlation<T> job, std::int64_t index) {
  for (std::size_t i = job.sizes.windows.size(); i-- > 0;) {
    const Window forward = job.sizes.windows[i];
    const std::int64_t phases = std::min(forward.stride, forward.input);
    const std::int64_t offset = index % phases;
    index /= phases;
    const Phase phase = phase_of(forward, offset);
    job.sizes.windows[i] = phase.window;
    job.weight.data += phase.last_tap * job.weight.strides[2 + i];
    job.weight.strides[2 + i] *= -phase.tap_step;
    job.output.data += offset * job.output.strides[2 + i];
    job.output.strides[2 + i] *= forward.stride;
  }
  return job;
}

/// Writes one slab's share of the weight's gradient, as (taps..., input channel, output channel).
template <class T>
void sum_slab(const Convolution& sizes, const Strided<const T>& input,
              const Strided<const T>& gradient, const Slab& slab, T* sums, int threads) {
  const Grouping grouping(sizes);
  const Receptive<T> receptive(sizes, input, slab);
  const Axis columns = {grouping.columns, gradient.strides[1]};
  const Axes pixels = slab.pixels(sizes, gradient.strides);
  grouping.for_each(threads, [&](std::int64_t group, int group_threads) {
    const Matrix<T> patches = receptive[group];
    const std::int64_t column = group * columns.extent;
    const T* first = gradient.data + slab.first_pixel(gradient.strides) + column * columns.stride;
    Product<T> product = {.left = {patches.data, patches.columns, patches.rows},
                          .right = {first, pixels, {columns}},
                          .depthwise = grouping.depthwise,
                          .out = sums,
                          .first = column,
                          .out_rows = {{depth_of(sizes), sizes.output_channels}}};
    std::optional<Packed<T>> packed;
    if (grouping.depthwise && columns.stride == 1 && pixels.size() == 1) {
      product.packed = {first, pixels[0].stride};
    } else if (grouping.depthwise) {
      product.packed = packed.emplace(product.right, Axis{}, columns.extent, nullptr)[0];
    }
    multiply(product, {0, extent_of(pixels)}, group_threads);
  });
}

/// Moves sums that are laid out as `sum_slab` leaves them to the weight's own layout.
template <class T>
void lay_out_as_weight(const Convolution& sizes, const T* sums, const Strided<T>& weight) {
  const std::int64_t depth = depth_of(sizes);
  constexpr std::int64_t elements_per_task = 1 << 14;
  const std::int64_t grain = round_up(ceil_div(elements_per_task, depth), 16);
  parallel_ranges(sizes.output_channels, grain, [&](std::int64_t first, std::int64_t last) {
    CopyAxes axes = {{last - first, 1, weight.strides[0]}};
    std::int64_t stride = depth * sizes.output_channels;
    for (const Axis& axis : weight_rows(sizes, weight.strides)) {
      stride /= axis.extent;
      axes.push_back({axis.extent, stride, axis.stride});
    }
    rearrange(sums + first, weight.data + first * weight.strides[0], axes);
  });
}

}  // namespace

double cost_of(const Convolution& sizes) {
  // Depthwise has a load for each multiply-add and a copy for every few.
  const double slowdown = is_depthwise(sizes) ? 4 : 1;
  return slowdown *
         product_cost(sizes.batch * pixels_of(sizes), depth_of(sizes), sizes.output_channels);
}

template <class T>
void convolve_directly(const Convolution& sizes, const Strided<const T>& input,
                       const Strided<const T>& weight, T* output, Epilogue epilogue,
                       PackCache* cache) {
  const Dims strides = channels_last_strides(sizes, sizes.output_channels, &Window::output);
  if (sizes.batch * strides[0] > 0) {
    const std::int64_t group_stride = sizes.output_channels / sizes.groups * weight.strides[0];
    correlate<T>({sizes, weight, group_stride, {output, strides}}, input, epilogue, cache);
  }
}

template <class T>
void convolve(const Convolution& sizes, const Strided<const T>& input,
              const Strided<const T>& weight, T* output, Epilogue epilogue, PackCache* cache) {
  if constexpr (std::is_same_v<T, float>) {
    if (winograd::suits(sizes)) {
      winograd::convolve(sizes, input, weight, output, epilogue, cache);
      return;
    }
  }
  convolve_directly(sizes, input, weight, output, epilogue, cache);
}

template <class T>
void convolve_input_gradient(const Convolution& sizes, const Strided<const T>& output_gradient,
                             const Strided<const T>& weight, T* input_gradient, Epilogue epilogue,
                             PackCache* cache) {
  if constexpr (std::is_same_v<T, float>) {
    if (winograd::suits(sizes)) {
      winograd::convolve_input_gradient(sizes, output_gradient, weight, input_gradient, epilogue,
                                        cache);
      return;
    }
  }
  const Dims strides = channels_last_strides(sizes, sizes.input_channels, &Window::input);
  const std::int64_t size = sizes.batch * strides[0];
  if (size == 0) {
    return;
  }
  if (sizes.output_channels == 0) {
    std::fill_n(input_gradient, size, T{0});
    run_epilogue(epilogue, {0, size});
    return;
  }
  if (prefers_overlap_add(sizes)) {
    overlap_add(sizes, output_gradient, weight, input_gradient, epilogue);
    return;
  }
  const std::int64_t group_stride = sizes.output_channels / sizes.groups * weight.strides[0];
  Correlation<T> job = {sizes, weight, group_stride, {input_gradient, strides}};
  std::swap(job.sizes.input_channels, job.sizes.output_channels);
  std::swap(job.weight.strides[0], job.weight.strides[1]);
  std::int64_t phases = 1;
  for (const Window& window : sizes.windows) {
    phases *= std::min(window.stride, window.input);
  }
  if (phases == 1) {
    correlate(narrowed_to_phase(job, 0), output_gradient, epilogue, cache);
    return;
  }
  for (std::int64_t phase = 0; phase < phases; ++phase) {
    correlate(narrowed_to_phase(job, phase), output_gradient, {}, cache);
  }
  run_epilogue(epilogue, {0, size});
}

template <class T>
void convolve_weight_gradient(const Convolution& sizes, const Strided<const T>& input,
                              const Strided<const T>& output_gradient,
                              const Strided<T>& weight_gradient, Epilogue epilogue) {
  if constexpr (std::is_same_v<T, float>) {
    if (winograd::suits(sizes)) {
      winograd::convolve_weight_gradient(sizes, input, output_gradient, weight_gradient, epilogue);
      return;
    }
  }
  const std::int64_t size = depth_of(sizes) * sizes.output_channels;
  if (size == 0 || sizes.batch * pixels_of(sizes) == 0) {
    std::fill_n(weight_gradient.data, size, T{0});
  } else {
    const Slabs slabs = Slabs::of(sizes, gradient_slab_pixels);
    const Buffer sums(size * sizeof(T));
    sum_parts<T>(slabs.count(), cost_of(sizes), sums.data<T>(), size,
                 [&](std::int64_t index, T* part, int threads) {
                   sum_slab(sizes, input, output_gradient, slabs[index], part, threads);
                 });
    lay_out_as_weight(sizes, sums.data<T>(), weight_gradient);
  }
  run_epilogue(epilogue, {0, size});
}

template void convolve(const Convolution&, const Strided<const float>&, const Strided<const float>&,
                       float*, Epilogue, PackCache*);
template void convolve(const Convolution&, const Strided<const double>&,
                       const Strided<const double>&, double*, Epilogue, PackCache*);
template void convolve_directly(const Convolution&, const Strided<const float>&,
                                const Strided<const float>&, float*, Epilogue, PackCache*);
template void convolve_input_gradient(const Convolution&, const Strided<const float>&,
                                      const Strided<const float>&, float*, Epilogue, PackCache*);
template void convolve_input_gradient(const Convolution&, const Strided<const double>&,
                                      const Strided<const double>&, double*, Epilogue, PackCache*);
template void convolve_weight_gradient(const Convolution&, const Strided<const float>&,
                                       const Strided<const float>&, const Strided<float>&,
                                       Epilogue);
template void convolve_weight_gradient(const Convolution&, const Strided<const double>&,
                                       const Strided<const double>&, const Strided<double>&,
                                       Epilogue);

}  // namespace glueball::kernels::gemm
