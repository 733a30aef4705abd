#include "glueball/kernels/pooling/pooling.h"

#include <limits>

#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/pooling/pooling.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// Calls `body(shift, output, part)` on each vector of channels of each window. `shift` is to be
// added to the run's taps.
template <class T, class Body>
HWY_INLINE void for_each_window(const WindowRun& run, const Body& body) {
  for (std::int64_t window = 0; window < run.windows; ++window) {
    const std::int64_t shift = window * run.step;
    const std::int64_t output = run.output + window * run.channels;
    for_each_vector<T>(run.channels, [&](std::int64_t channel, auto part) HWY_ATTR {
      body(shift + channel, output + channel, part);
    });
  }
}

// `label(t)` of the winning tap `t` in each lane. The run has taps.
template <class T, class Part, class Label>
HWY_INLINE VectorOf<T> label_of_winner(const WindowRun& run, const T* x, Part part,
                                       const Label& label) {
  VectorOf<T> best = part.load(x + run.taps[0]);
  VectorOf<T> result = label(0);
  for (std::size_t t = 1; t < run.taps.size(); ++t) {
    const VectorOf<T> candidate = part.load(x + run.taps[t]);
    const auto wins = hn::Or(hn::Gt(candidate, best), hn::IsNaN(candidate));
    best = hn::IfThenElse(wins, candidate, best);
    result = hn::IfThenElse(wins, label(t), result);
  }
  return result;
}

// Adds `value` to the sums at `to`. Those of disjoint windows are zero, and to load them would wait
// for the store to the pixel before, which a last vector overlaps.
template <class T, class Part>
HWY_INLINE void add_to(T* to, VectorOf<T> value, Part part, bool disjoint) {
  part.store(hn::Add(disjoint ? splat<T>(0) : part.load(to), value), to);
}

// The runs come by value: no store can alias a copy, so its fields stay in registers.
template <class T>
void gather_winners_of(const WindowRun run, const T* x, const T* values, T absent, T* out) {
  for_each_window<T>(run, [&](std::int64_t shift, std::int64_t output, auto part) HWY_ATTR {
    const auto value = [&](std::size_t t)
                           HWY_ATTR { return part.load(values + shift + run.taps[t]); };
    part.store(run.taps.empty() ? splat(absent) : label_of_winner(run, x + shift, part, value),
               out + output);
  });
}

template <class T>
void scatter_winners_of(const WindowRun run, bool disjoint, const T* x, const T* values, T* out) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> integers;
  const auto number = [&](std::size_t t) HWY_ATTR { return hn::BitCast(d, hn::Set(integers, t)); };
  for_each_window<T>(run, [&](std::int64_t shift, std::int64_t output, auto part) HWY_ATTR {
    const auto winner = hn::BitCast(integers, label_of_winner(run, x + shift, part, number));
    const VectorOf<T> value = part.load(values + output);
    for (std::size_t t = 0; t < run.taps.size(); ++t) {
      const auto won = hn::RebindMask(d, hn::Eq(winner, hn::Set(integers, t)));
      add_to(out + shift + run.taps[t], hn::IfThenElseZero(won, value), part, disjoint);
    }
  });
}

template <class T>
void gather_averages_of(const WindowRun run, const T* x, T* out) {
  const VectorOf<T> divisor = splat<T>(run.divisor);
  for_each_window<T>(run, [&](std::int64_t shift, std::int64_t output, auto part) HWY_ATTR {
    VectorOf<T> sum = splat<T>(0);
    for (const std::int64_t tap : run.taps) {
      sum = hn::Add(sum, part.load(x + shift + tap));
    }
    part.store(hn::Div(sum, divisor), out + output);
  });
}

template <class T>
void scatter_averages_of(const WindowRun run, bool disjoint, const T* values, T* out) {
  const VectorOf<T> divisor = splat<T>(run.divisor);
  for_each_window<T>(run, [&](std::int64_t shift, std::int64_t output, auto part) HWY_ATTR {
    const VectorOf<T> share = hn::Div(part.load(values + output), divisor);
    for (const std::int64_t tap : run.taps) {
      add_to(out + shift + tap, share, part, disjoint);
    }
  });
}

}  // namespace

void gather_winners(const Pooling& pooling, const void* x, const void* values, float absent,
                    void* out) {
  visit_float(pooling.dtype, [&]<class T>(T) {
    gather_runs(pooling, [&](const WindowRun& run) {
      gather_winners_of<T>(run, elements<T>(x), elements<T>(values), absent, elements<T>(out));
    });
  });
}

void scatter_winners(const Pooling& pooling, const void* x, const void* values, void* out) {
  const bool disjoint = windows_are_disjoint(pooling);
  visit_float(pooling.dtype, [&]<class T>(T) {
    scatter_runs(pooling, out, [&](const WindowRun& run) {
      scatter_winners_of(run, disjoint, elements<T>(x), elements<T>(values), elements<T>(out));
    });
  });
}

void average_pool(const Pooling& pooling, const void* x, void* out) {
  visit_float(pooling.dtype, [&]<class T>(T) {
    gather_runs(pooling, [&](const WindowRun& run) {
      gather_averages_of(run, elements<T>(x), elements<T>(out));
    });
  });
}

void scatter_averages(const Pooling& pooling, const void* values, void* out) {
  const bool disjoint = windows_are_disjoint(pooling);
  visit_float(pooling.dtype, [&]<class T>(T) {
    scatter_runs(pooling, out, [&](const WindowRun& run) {
      scatter_averages_of(run, disjoint, elements<T>(values), elements<T>(out));
    });
  });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(gather_winners);
HWY_EXPORT(scatter_winners);
HWY_EXPORT(average_pool);
HWY_EXPORT(scatter_averages);

void max_pool(const Pooling& pooling, const void* x, void* out) {
  HWY_DYNAMIC_DISPATCH(gather_winners)(pooling, x, x, -std::numeric_limits<float>::infinity(), out);
}

void gather_winners(const Pooling& pooling, const void* x, const void* values, void* out) {
  HWY_DYNAMIC_DISPATCH(gather_winners)(pooling, x, values, 0, out);
}

void scatter_winners(const Pooling& pooling, const void* x, const void* values, void* out) {
  HWY_DYNAMIC_DISPATCH(scatter_winners)(pooling, x, values, out);
}

void average_pool(const Pooling& pooling, const void* x, void* out) {
  HWY_DYNAMIC_DISPATCH(average_pool)(pooling, x, out);
}

void scatter_averages(const Pooling& pooling, const void* values, void* out) {
  HWY_DYNAMIC_DISPATCH(scatter_averages)(pooling, values, out);
}

}  // namespace glueball::kernels
#endif
