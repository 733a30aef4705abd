// Makes loops out of functions of vectors.

#if defined(GLUEBALL_KERNELS_ELEMENTWISE_VECTOR_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_ELEMENTWISE_VECTOR_LOOP_INL_H_
#undef GLUEBALL_KERNELS_ELEMENTWISE_VECTOR_LOOP_INL_H_
#else
#define GLUEBALL_KERNELS_ELEMENTWISE_VECTOR_LOOP_INL_H_
#endif

#include <array>
#include <cstdint>
#include <utility>

#include "glueball/kernels/elementwise/loop_table.h"
#include "glueball/kernels/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// Fills in the float loops that are exact or rounded once, and `select`.
void add_arithmetic_loops(LoopTable& table);

/// Fills in the loops that approximate.
void add_transcendental_loops(LoopTable& table);

/// Fills in the copies, and the common casts to and from float32.
void add_vector_casts(LoopTable& table);

/// The widest vector of `T` that does not exceed a granule.
template <class T>
using Tag = hn::CappedTag<T, granule>;

/// A vector of `T` with as many lanes as `D` has.
template <class T, class D>
using Lanes = hn::Vec<hn::Rebind<T, D>>;

/// How much of a loop is unrolled. A long function gains nothing from it but size.
enum class Unroll : std::uint8_t { whole_granule, nothing };

/// The loop that applies `Function(d, operands...)`. Its signature gives the element types.
template <auto Function, Unroll Unrolling>
class VectorLoop;

template <class Result, class D, class... Operands, Result (*Function)(D, Operands...),
          Unroll Unrolling>
class VectorLoop<Function, Unrolling> {
 public:
  static void run(std::byte* out, const Source* sources, std::int64_t granules) {
    run(out, sources, granules, std::index_sequence_for<Operands...>());
  }

 private:
  using Out = hn::TFromV<Result>;
  static constexpr std::int64_t lanes = hn::MaxLanes(D());

  template <class V>
  static HWY_INLINE V load(const std::byte* data, std::int64_t lane) {
    return hn::LoadU(hn::DFromV<V>(), reinterpret_cast<const hn::TFromV<V>*>(data) + lane);
  }

  template <class... Pointer>
  static HWY_INLINE void run_vector(std::byte* out, std::int64_t lane, Pointer... data) {
    const Result result = Function(D(), load<Operands>(data, lane)...);
    hn::StoreU(result, hn::DFromV<Result>(), reinterpret_cast<Out*>(out) + lane);
  }

  template <std::size_t... I>
  static HWY_INLINE void run(std::byte* out, const Source* sources, std::int64_t granules,
                             std::index_sequence<I...> /*operands*/) {
    std::array<Source, sizeof...(I)> from = {sources[I]...};
    for (; granules > 0; --granules, out += granule * sizeof(Out)) {
      if constexpr (Unrolling == Unroll::whole_granule) {
#pragma GCC unroll 16
        for (std::int64_t lane = 0; lane < granule; lane += lanes) {
          run_vector(out, lane, from[I].data...);
        }
      } else {
#pragma GCC unroll 1
        for (std::int64_t lane = 0; lane < granule; lane += lanes) {
          run_vector(out, lane, from[I].data...);
        }
      }
      ((from[I].data += from[I].step), ...);
    }
  }
};

/// That loop, as an entry of a table.
template <auto Function, Unroll Unrolling = Unroll::whole_granule>
inline constexpr Loop vector_loop = VectorLoop<Function, Unrolling>::run;

/// The bools of `mask`, a byte for each lane.
template <class D>
HWY_INLINE Lanes<std::uint8_t, D> to_flags(D /*d*/, hn::Mask<D> mask) {
  const hn::RebindToUnsigned<D> bits;
  const auto ones = hn::IfThenElseZero(hn::RebindMask(bits, mask), hn::Set(bits, 1));
  return hn::TruncateTo(hn::Rebind<std::uint8_t, D>(), ones);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
