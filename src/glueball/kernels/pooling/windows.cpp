#include "glueball/kernels/pooling/windows.h"

#include <algorithm>
#include <cstring>

#include "glueball/base/dims.h"
#include "glueball/base/parallel.h"

namespace glueball::kernels {
namespace {

// The fewest elements that are worth handing to another thread.
constexpr std::int64_t grain = 1 << 15;

// What is left of a window along one axis.
struct Cut {
  // The position of its first tap inside the input.
  std::int64_t first;
  std::int64_t taps;
  // The taps that an average counts.
  std::int64_t counted;
};

Cut cut_window(const PoolAxis& axis, std::int64_t window, bool count_padding) {
  if (axis.adaptive) {
    const std::int64_t first = window * axis.input / axis.output;
    const std::int64_t taps = ceil_div((window + 1) * axis.input, axis.output) - first;
    return {.first = first, .taps = taps, .counted = taps};
  }
  const std::int64_t start = window * axis.stride - axis.padding_before;
  const auto taps_before = [&](std::int64_t position) {
    if (position > start + (axis.size - 1) * axis.dilation) {
      return axis.size;
    }
    return position <= start ? 0 : ceil_div(position - start, axis.dilation);
  };
  const std::int64_t skipped = taps_before(0);
  const std::int64_t taps = taps_before(axis.input) - skipped;
  return {.first = start + skipped * axis.dilation,
          .taps = taps,
          .counted = count_padding ? taps_before(axis.input + axis.padding_after) : taps};
}

// One past the last window that ends inside the input.
std::int64_t end_of_whole_windows(const PoolAxis& axis) {
  const std::int64_t room = axis.input + axis.padding_before - (axis.size - 1) * axis.dilation;
  return room > 0 ? std::min(axis.output, ceil_div(room, axis.stride)) : 0;
}

// A line is the windows along the last axis. Lines are numbered in the output's order.
void walk_lines(const Pooling& pooling, std::int64_t first, std::int64_t last,
                FunctionRef<void(const WindowRun&)> task) {
  const auto& [depth, height, width] = pooling.axes;
  const std::int64_t channels = pooling.channels;
  const std::int64_t whole_end = end_of_whole_windows(width);
  SmallVector<std::int64_t, 32> taps;
  for (std::int64_t line = first; line < last; ++line) {
    const std::int64_t plane = line / height.output;
    const std::int64_t sample = plane / depth.output;
    const Cut z = cut_window(depth, plane % depth.output, pooling.count_padding);
    const Cut y = cut_window(height, line % height.output, pooling.count_padding);
    for (std::int64_t window = 0, windows = 0; window < width.output; window += windows) {
      const Cut x = cut_window(width, window, pooling.count_padding);
      windows = x.taps == width.size && !width.adaptive ? whole_end - window : 1;
      taps.clear();
      for (std::int64_t i = 0; i < z.taps; ++i) {
        const std::int64_t slice = sample * depth.input + z.first + i * depth.dilation;
        for (std::int64_t j = 0; j < y.taps; ++j) {
          const std::int64_t row = slice * height.input + y.first + j * height.dilation;
          for (std::int64_t k = 0; k < x.taps; ++k) {
            taps.push_back((row * width.input + x.first + k * width.dilation) * channels);
          }
        }
      }
      task({.windows = windows,
            .channels = channels,
            .taps = {taps.data(), taps.size()},
            .step = windows > 1 ? width.stride * channels : 0,
            .output = (line * width.output + window) * channels,
            .divisor = std::max(1.0, static_cast<double>(z.counted) * y.counted * x.counted)});
    }
  }
}

std::int64_t lines_in_sample(const Pooling& pooling) {
  return pooling.axes[0].output * pooling.axes[1].output;
}

std::int64_t elements_in_sample(const Pooling& pooling) {
  return pooling.axes[0].input * pooling.axes[1].input * pooling.axes[2].input * pooling.channels;
}

// Whether each position lies in exactly one window.
bool is_tiled(const PoolAxis& axis) {
  return !axis.adaptive && axis.dilation == 1 && axis.stride == axis.size &&
         axis.output * axis.size - axis.padding_before >= axis.input;
}

}  // namespace

bool windows_are_disjoint(const Pooling& pooling) {
  return std::ranges::all_of(pooling.axes, [](const PoolAxis& axis) {
    return !axis.adaptive && axis.stride > (axis.size - 1) * axis.dilation;
  });
}

void gather_runs(const Pooling& pooling, FunctionRef<void(const WindowRun&)> task) {
  const std::int64_t lines = lines_in_sample(pooling);
  if (lines == 0 || pooling.channels == 0) {
    return;
  }
  const std::int64_t elements_in_line = elements_in_sample(pooling) / lines + 1;
  parallel_ranges(
      pooling.batch * lines, ceil_div(grain, elements_in_line),
      [&](std::int64_t first, std::int64_t last) { walk_lines(pooling, first, last, task); });
}

void scatter_runs(const Pooling& pooling, void* sums, FunctionRef<void(const WindowRun&)> task) {
  const std::int64_t lines = lines_in_sample(pooling);
  const std::int64_t elements = elements_in_sample(pooling);
  if (elements == 0) {
    return;
  }
  const std::int64_t bytes = size_of(pooling.dtype);
  const bool needs_clearing = !std::ranges::all_of(pooling.axes, is_tiled);
  const auto scatter_samples = [&](std::int64_t first, std::int64_t last) {
    // Clearing just ahead of the windows leaves the zeros in cache for them.
    std::int64_t cleared = first * elements;
    const auto clear_up_to = [&](std::int64_t end) {
      if (needs_clearing && end > cleared) {
        std::memset(static_cast<std::byte*>(sums) + cleared * bytes, 0, (end - cleared) * bytes);
        cleared = end;
      }
    };
    walk_lines(pooling, first * lines, last * lines, [&](const WindowRun& run) {
      if (!run.taps.empty()) {
        clear_up_to(run.taps.back() + (run.windows - 1) * run.step + run.channels);
        task(run);
      }
    });
    clear_up_to(last * elements);
  };
  // The epilogue finds a few samples, and what they were computed from, still in L2.
  const std::int64_t together = ceil_div(grain, elements);
  parallel_ranges(pooling.batch, together, [&](std::int64_t first, std::int64_t last) {
    for (; first < last; first += together) {
      const std::int64_t count = std::min(together, last - first);
      scatter_samples(first, first + count);
      if (pooling.epilogue) {
        pooling.epilogue({first * elements, count * elements, 1, count * elements});
      }
    }
  });
}

}  // namespace glueball::kernels
