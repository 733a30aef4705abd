#include "glueball/kernels/detection/regions.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "glueball/base/parallel.h"
#include "glueball/kernels/visit_float.h"

namespace glueball::kernels {
namespace {

// Threads share out the channels of a scatter in whole cache lines.
constexpr std::int64_t channel_grain = 16;

/// A region along one axis, in pixels.
template <class T>
struct Span {
  T from;
  T to;
  std::int64_t bins;
  /// Of the image.
  std::int64_t size;
};

template <class T>
Span<T> span_of(const Regions& regions, std::int64_t region, bool vertical) {
  const T* corner = elements<T>(regions.corners) + 4 * region + (vertical ? 1 : 0);
  const auto scale = static_cast<T>(regions.scale);
  return {.from = corner[0] * scale,
          .to = corner[2] * scale,
          .bins = vertical ? regions.rows : regions.columns,
          .size = vertical ? regions.height : regions.width};
}

// `place` within `[0, size]`, with 0 for NaN.
template <class T>
std::int64_t within(T place, std::int64_t size) {
  return place > 0 ? static_cast<std::int64_t>(std::min<double>(place, size)) : 0;
}

template <class T>
struct Tap {
  std::int64_t pixel;
  T weight;
};

template <class T>
using Taps = std::vector<Tap<T>>;

// Neighbouring samples share pixels, each of which is then read once.
template <class T>
void add_tap(Taps<T>& taps, std::int64_t pixel, T weight) {
  const auto recent = taps.end() - std::min<std::ptrdiff_t>(2, std::ssize(taps));
  const auto same = std::find_if(recent, taps.end(), [&](auto tap) { return tap.pixel == pixel; });
  if (same == taps.end()) {
    taps.push_back({pixel, weight});
  } else {
    same->weight += weight;
  }
}

// The mean of `samples` linear interpolations, spread evenly over `length` from `start`.
template <class T>
Taps<T> taps_of_bin(T start, T length, T samples, bool adaptive, std::int64_t size) {
  // Adaptive samples are over half a pixel apart, so a bin far larger than the image costs no more.
  const T skipped =
      adaptive ? std::max<T>(std::floor((-1 - start) / (length / samples)), 1) - 1 : 0;
  const std::int64_t count = within(samples - skipped, adaptive ? 2 * size + 8 : INT32_MAX);
  Taps<T> taps;
  for (std::int64_t i = 0; i < count; ++i) {
    const T place = start + (skipped + static_cast<T>(i) + T{0.5}) * length / samples;
    if (place >= -1 && place <= static_cast<T>(size)) {
      const std::int64_t lower = within(place, size - 1);
      const T share = lower == size - 1 ? 0 : std::max<T>(place, 0) - static_cast<T>(lower);
      add_tap(taps, lower, (1 - share) / samples);
      add_tap(taps, std::min(lower + 1, size - 1), share / samples);
    }
  }
  return taps;
}

template <class T>
std::vector<Taps<T>> taps_of_bins(const Span<T>& span, BinSampling sampling) {
  const T shift = sampling.aligned ? 0.5 : 0;
  const T start = span.from - shift;
  const T extent = span.to - shift - start;
  const T length = (sampling.aligned ? extent : std::max<T>(extent, 1)) / static_cast<T>(span.bins);
  const bool adaptive = sampling.ratio == 0;
  const T samples = adaptive ? std::ceil(length) : static_cast<T>(sampling.ratio);
  std::vector<Taps<T>> bins;
  for (std::int64_t bin = 0; bin < span.bins; ++bin) {
    bins.push_back(
        taps_of_bin(start + static_cast<T>(bin) * length, length, samples, adaptive, span.size));
  }
  return bins;
}

// Calls `visit(bin, pixel, weight)` with the offsets of the first channels of each pair.
template <class T, class Visitor>
void for_each_tap(const Regions& regions, BinSampling sampling, std::int64_t region,
                  const Visitor& visit) {
  const std::int64_t image = regions.images[region];
  if (image < 0) {
    return;
  }
  const auto columns = taps_of_bins(span_of<T>(regions, region, false), sampling);
  std::int64_t bin = region * regions.rows * regions.columns;
  for (const Taps<T>& row : taps_of_bins(span_of<T>(regions, region, true), sampling)) {
    for (const Taps<T>& column : columns) {
      for (const Tap<T>& y : row) {
        const std::int64_t line = (image * regions.height + y.pixel) * regions.width;
        for (const Tap<T>& x : column) {
          visit(bin * regions.channels, (line + x.pixel) * regions.channels, y.weight * x.weight);
        }
      }
      ++bin;
    }
  }
}

template <class T>
void add_scaled(T* __restrict to, const T* __restrict from, T weight, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    to[i] += weight * from[i];
  }
}

struct Pixels {
  std::int64_t first;
  std::int64_t last;
};

// The whole pixels that `bin` touches, once the region is rounded. It includes both of its ends.
template <class T>
Pixels pixels_of(const Span<T>& span, std::int64_t bin) {
  const T start = std::round(span.from);
  const T length = std::max<T>(std::round(span.to) - start + 1, 1) / static_cast<T>(span.bins);
  return {.first = within(std::floor(static_cast<T>(bin) * length) + start, span.size),
          .last = within(std::ceil(static_cast<T>(bin + 1) * length) + start, span.size)};
}

// Calls `visit(bin, pixel, is_first)` with the offsets of the first channels of each pair.
template <class T, class Visitor>
void for_each_pixel(const Regions& regions, std::int64_t region, const Visitor& visit) {
  const std::int64_t image = regions.images[region];
  const std::int64_t bins = image < 0 ? 0 : regions.rows * regions.columns;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    const Pixels ys = pixels_of(span_of<T>(regions, region, true), bin / regions.columns);
    const Pixels xs = pixels_of(span_of<T>(regions, region, false), bin % regions.columns);
    for (std::int64_t y = ys.first; y < ys.last; ++y) {
      for (std::int64_t x = xs.first; x < xs.last; ++x) {
        visit((region * bins + bin) * regions.channels,
              ((image * regions.height + y) * regions.width + x) * regions.channels,
              y == ys.first && x == xs.first);
      }
    }
  }
}

template <class T>
bool beats(T value, T best) {
  return value > best || std::isnan(value);
}

// Fills each region's results with `initial`, and then calls `work(region)`.
template <class T, class Work>
void for_each_region(const Regions& regions, T* results, T initial, const Work& work) {
  const std::int64_t size = regions.rows * regions.columns * regions.channels;
  parallel_for(regions.count, [&](std::int64_t region) {
    std::fill_n(results + region * size, size, initial);
    work(region);
  });
}

}  // namespace

void align_regions(const Regions& regions, BinSampling sampling, const void* x, void* pooled) {
  visit_float(regions.dtype, [&]<class T>(T) {
    for_each_region(regions, elements<T>(pooled), T{0}, [&](std::int64_t region) {
      for_each_tap<T>(regions, sampling, region, [&](std::int64_t bin, std::int64_t at, T weight) {
        add_scaled(elements<T>(pooled) + bin, elements<T>(x) + at, weight, regions.channels);
      });
    });
  });
}

void spread_regions(const Regions& regions, BinSampling sampling, const void* pooled, void* x) {
  visit_float(regions.dtype, [&]<class T>(T) {
    std::fill_n(elements<T>(x), regions.batch * regions.height * regions.width * regions.channels,
                0);
    // Regions overlap, so each thread takes them all, in order.
    parallel_ranges(regions.channels, channel_grain, [&](std::int64_t first, std::int64_t last) {
      const auto add = [&](std::int64_t bin, std::int64_t at, T weight) {
        add_scaled(elements<T>(x) + at + first, elements<T>(pooled) + bin + first, weight,
                   last - first);
      };
      for (std::int64_t region = 0; region < regions.count; ++region) {
        for_each_tap<T>(regions, sampling, region, add);
      }
    });
  });
}

void max_of_regions(const Regions& regions, const void* x, void* pooled) {
  visit_float(regions.dtype, [&]<class T>(T) {
    for_each_region(regions, elements<T>(pooled), T{0}, [&](std::int64_t region) {
      for_each_pixel<T>(regions, region, [&](std::int64_t bin, std::int64_t at, bool is_first) {
        const T* values = elements<T>(x) + at;
        T* best = elements<T>(pooled) + bin;
        std::transform(values, values + regions.channels, is_first ? values : best, best,
                       [](T value, T so_far) { return beats(value, so_far) ? value : so_far; });
      });
    });
  });
}

void winners_of_regions(const Regions& regions, const void* x, std::int64_t* places) {
  visit_float(regions.dtype, [&]<class T>(T) {
    const T* values = elements<T>(x);
    for_each_region(regions, places, std::int64_t{-1}, [&](std::int64_t region) {
      for_each_pixel<T>(regions, region, [&](std::int64_t bin, std::int64_t at, bool is_first) {
        for (std::int64_t c = 0; c < regions.channels; ++c) {
          if (is_first || beats(values[at + c], values[places[bin + c]])) {
            places[bin + c] = at + c;
          }
        }
      });
    });
  });
}

}  // namespace glueball::kernels
