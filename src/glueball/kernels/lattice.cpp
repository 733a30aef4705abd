#include "glueball/kernels/lattice.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "glueball/base/parallel.h"
#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/lattice.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/math/exp_log-inl.h"
#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

template <class T>
void sum_sample(const Lattice& lattice, const T* x, const bool* skips, T* out) {
  constexpr T barred = -std::numeric_limits<T>::infinity();
  const hn::ScalableTag<T> d;
  const std::int64_t states = lattice.states;
  // Whole vectors of the three predecessors, so that the loop has no tail to compile.
  const std::int64_t width = (states / lanes_of<T> + 1) * lanes_of<T>;
  std::vector<T> margined(2 + width, barred);
  std::vector<T> toll(width, barred);
  std::vector<T> arriving(width);
  std::transform(skips, skips + states, toll.begin(), [](bool may) { return may ? 0 : barred; });
  T* const before = margined.data() + 2;

  std::copy_n(x, states, out);
  for (std::int64_t row = states; row < lattice.frames * states; row += states) {
    std::copy_n(out + row - states, states, before);
    for (std::int64_t s = 0; s < states; s += lanes_of<T>) {
      const auto near = logaddexp(d, hn::LoadU(d, before + s), hn::LoadU(d, before + s - 1));
      const auto far = hn::Add(hn::LoadU(d, before + s - 2), hn::LoadU(d, toll.data() + s));
      hn::StoreU(logaddexp(d, near, far), d, arriving.data() + s);
    }
    for (std::int64_t s = 0; s < states; ++s) {
      out[row + s] = x[row + s] + arriving[s];
    }
  }
}

}  // namespace

void sum_lattice(const Lattice& lattice, const void* x, const bool* skips, void* out) {
  visit_float(lattice.dtype, [&]<class T>(T) {
    parallel_for(lattice.batch, [&](std::int64_t sample) {
      const std::int64_t offset = sample * lattice.frames * lattice.states;
      sum_sample(lattice, elements<T>(x) + offset, skips + sample * lattice.states,
                 elements<T>(out) + offset);
    });
  });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {
namespace {

template <class T>
void add_products(const T* a, const T* b, std::int64_t count, T* sums) {
  for (std::int64_t i = 0; i < count; ++i) {
    sums[i] += a[i] * b[i];
  }
}

}  // namespace

HWY_EXPORT(sum_lattice);

void sum_paths(const Lattice& lattice, const void* x, const bool* skips, void* out) {
  HWY_DYNAMIC_DISPATCH(sum_lattice)(lattice, x, skips, out);
}

void propagate(const Lattice& lattice, const void* x,
               const std::array<const void*, lattice_moves>& weights, bool reverse, void* out) {
  const std::int64_t states = lattice.states;
  const std::int64_t area = lattice.frames * states;
  visit_float(lattice.dtype, [&]<class T>(T) {
    T* const y = elements<T>(out);
    parallel_for(lattice.batch, [&](std::int64_t sample) {
      std::copy_n(elements<T>(x) + sample * area, area, y + sample * area);
      for (std::int64_t step = 1; step < lattice.frames; ++step) {
        const std::int64_t later = sample * area + (reverse ? area - step * states : step * states);
        const std::int64_t earlier = later - states;
        for (std::int64_t k = 0; k < std::min<std::int64_t>(lattice_moves, states); ++k) {
          add_products(elements<T>(weights[k]) + later + k, y + (reverse ? later + k : earlier),
                       states - k, y + (reverse ? earlier : later + k));
        }
      }
    });
  });
}

}  // namespace glueball::kernels
#endif
