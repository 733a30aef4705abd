// A loop over memory that has no padding, whose last elements go through the same code as the rest.

#if defined(GLUEBALL_KERNELS_VECTOR_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_VECTOR_LOOP_INL_H_
#undef GLUEBALL_KERNELS_VECTOR_LOOP_INL_H_
#else
#define GLUEBALL_KERNELS_VECTOR_LOOP_INL_H_
#endif

#include <cstdint>

#include "glueball/kernels/highway_config.h"
// The configuration comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The widest vector of `T`.
template <class T>
using VectorOf = hn::Vec<hn::ScalableTag<T>>;

/// The elements in one of them.
template <class T>
inline constexpr std::int64_t lanes_of = hn::MaxLanes(hn::ScalableTag<T>());

/// A vector with `value` in every lane.
template <class T>
HWY_INLINE VectorOf<T> splat(T value) {
  return hn::Set(hn::ScalableTag<T>(), value);
}

/// Access to all the lanes of a vector.
template <class T>
struct WholeVector {
  HWY_INLINE VectorOf<T> load(const T* from) const { return hn::LoadU(hn::ScalableTag<T>(), from); }
  HWY_INLINE void store(VectorOf<T> v, T* to) const { hn::StoreU(v, hn::ScalableTag<T>(), to); }
  HWY_INLINE VectorOf<T> pad(VectorOf<T> v, T /*padding*/) const { return v; }
};

/// Whether a masked load or store is safe past the end of an array, and as fast as a plain one.
inline constexpr bool has_masked_access = !HWY_MEM_OPS_MIGHT_FAULT;

/// Access to the first `count` lanes. Without masked access it goes half by half, and they must not
/// be all the lanes.
template <class T>
class PartVector {
 public:
  explicit PartVector(std::int64_t count) : count_(count) {}

  /// The other lanes are zero.
  HWY_INLINE VectorOf<T> load(const T* from) const {
    const hn::ScalableTag<T> d;
    if constexpr (has_masked_access) {
      return hn::MaskedLoad(hn::FirstN(d, count_), d, from);
    } else {
      return load(d, from);
    }
  }
  HWY_INLINE void store(VectorOf<T> v, T* to) const {
    const hn::ScalableTag<T> d;
    if constexpr (has_masked_access) {
      hn::BlendedStore(v, hn::FirstN(d, count_), d, to);
    } else {
      store(d, v, to);
    }
  }
  /// `v` with `padding` in the other lanes.
  HWY_INLINE VectorOf<T> pad(VectorOf<T> v, T padding) const {
    return hn::IfThenElse(hn::FirstN(hn::ScalableTag<T>(), count_), v, splat(padding));
  }

 private:
  template <class D>
  HWY_INLINE hn::Vec<D> load(D d, const T* from) const {
    constexpr std::int64_t half = hn::MaxLanes(D()) / 2;
    if constexpr (half == 0) {
      return hn::Zero(d);
    } else {
      const hn::Half<D> h;
      if ((count_ & half) == 0) {
        return Combine(d, hn::Zero(h), load(h, from));
      }
      return Combine(d, load(h, from + half), hn::LoadU(h, from));
    }
  }

  template <class D>
  HWY_INLINE void store(D /*d*/, hn::Vec<D> v, T* to) const {
    constexpr std::int64_t half = hn::MaxLanes(D()) / 2;
    if constexpr (half > 0) {
      const hn::Half<D> h;
      if ((count_ & half) == 0) {
        store(h, hn::LowerHalf(h, v), to);
      } else {
        hn::StoreU(hn::LowerHalf(h, v), h, to);
        store(h, UpperHalf(h, v), to + half);
      }
    }
  }

  std::int64_t count_;
};

/// Calls `body(i, part)` for the vector at each `i` of `[0, count)`, in order. `part` is a
/// `WholeVector` or, at the end, a `PartVector`.
template <class T, class Body>
HWY_INLINE void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t i = 0;
  for (; i + lanes_of<T> <= count; i += lanes_of<T>) {
    body(i, WholeVector<T>());
  }
  if (i < count) {
    body(i, PartVector<T>(count - i));
  }
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
