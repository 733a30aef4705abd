// Runs a chain on a tile of values in registers.

#if defined(GLUEBALL_KERNELS_ELEMENTWISE_CHAIN_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_ELEMENTWISE_CHAIN_INL_H_
#undef GLUEBALL_KERNELS_ELEMENTWISE_CHAIN_INL_H_
#else
#define GLUEBALL_KERNELS_ELEMENTWISE_CHAIN_INL_H_
#endif

#include <cstdint>

#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// Vectors that lie side by side in each of some rows. `Last` is the access to a row's last vector.
/// They stay in registers only if the function that owns the tile is `HWY_FLATTEN`.
template <class T, int rows, int vectors, class Last = WholeVector<T>>
struct Tile {
  /// A tile of zeros.
  HWY_INLINE explicit Tile(Last last_vector = Last()) : last(last_vector) {
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < vectors; ++j) {
        values[i][j] = splat<T>(0);
      }
    }
  }

  /// Vector `j` of the row that starts at `row`.
  HWY_INLINE VectorOf<T> load(const T* row, int j) const {
    const T* from = row + j * lanes_of<T>;
    return j + 1 < vectors ? WholeVector<T>().load(from) : last.load(from);
  }

  /// Replaces vector `j` of each row `i` by `function(vector, i, j)`.
  template <class Function>
  HWY_INLINE void map(const Function& function) {
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < vectors; ++j) {
        values[i][j] = function(values[i][j], i, j);
      }
    }
  }

  /// Replaces each vector of column `j` by `function_for(j)(vector)`.
  template <class FunctionFor>
  HWY_INLINE void map_columns(const FunctionFor& function_for) {
#pragma GCC unroll 8
    for (int j = 0; j < vectors; ++j) {
      const auto function = function_for(j);
#pragma GCC unroll 8
      for (int i = 0; i < rows; ++i) {
        values[i][j] = function(values[i][j]);
      }
    }
  }

  /// Adds the rows that start at `corner + offsets[i]`.
  HWY_INLINE void add(const T* corner, const std::int64_t* offsets) {
    map([&](VectorOf<T> x, int i, int j)
            HWY_ATTR { return hn::Add(load(corner + offsets[i], j), x); });
  }

  /// Stores to such rows.
  HWY_INLINE void store(T* corner, const std::int64_t* offsets) const {
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      T* const row = corner + offsets[i];
#pragma GCC unroll 8
      for (int j = 0; j + 1 < vectors; ++j) {
        WholeVector<T>().store(values[i][j], row + j * lanes_of<T>);
      }
      last.store(values[i][vectors - 1], row + (vectors - 1) * lanes_of<T>);
    }
  }

  Last last;
  VectorOf<T> values[rows][vectors];
};

/// `minimum(x, limit)` for a limit that is neither NaN nor zero.
HWY_INLINE VectorOf<float> lowered_to(VectorOf<float> x, VectorOf<float> limit) {
#if HWY_ARCH_X86
  // The instruction gives its second operand if either is NaN.
  return hn::Min(limit, x);
#else
  return hn::IfThenElse(hn::Lt(limit, x), limit, x);
#endif
}

/// Applies one link to a tile whose row `i` is `offsets[i]` elements after `corner`.
template <class AnyTile>
HWY_INLINE void apply_link(const Link& link, const ChainPosition& corner,
                           const std::int64_t* offsets, AnyTile& tile) {
  using V = VectorOf<float>;
  const V zero = splat(0.0F);
  const auto column = [&](int operand, int j) HWY_ATTR {
    return tile.load(link.operands[operand].array + corner.channel, j);
  };
  const auto map_with_operand = [&](auto function) HWY_ATTR {
    tile.map_columns([&](int j) HWY_ATTR {
      const V a = link.operands[0].array != nullptr ? column(0, j) : splat(link.operands[0].number);
      return [=](V x) HWY_ATTR { return function(x, a); };
    });
  };
  switch (link.kind) {
    case Link::Kind::add:
      return map_with_operand([](V x, V a) HWY_ATTR { return hn::Add(x, a); });
    case Link::Kind::multiply:
      return map_with_operand([](V x, V a) HWY_ATTR { return hn::Mul(x, a); });
    case Link::Kind::leak:
      return map_with_operand(
          [&](V x, V a) HWY_ATTR { return hn::IfThenElse(hn::Gt(x, zero), x, hn::Mul(x, a)); });
    case Link::Kind::rescale:
      return tile.map_columns([&](int j) HWY_ATTR {
        return [a = column(0, j), b = column(1, j), c = column(2, j)](V x)
                   HWY_ATTR { return hn::MulAdd(hn::Sub(x, a), b, c); };
      });
    case Link::Kind::relu:
      return tile.map([&](V x, int /*i*/, int /*j*/)
                          HWY_ATTR { return hn::IfThenZeroElse(hn::Le(x, zero), x); });
    case Link::Kind::clip:
      return tile.map([low = splat(link.operands[0].number), high = splat(link.operands[1].number)](
                          V x, int /*i*/, int /*j*/) HWY_ATTR {
        return hn::IfThenElse(hn::Le(x, low), low, lowered_to(x, high));
      });
    case Link::Kind::add_elements:
      return tile.add(link.elements + corner.element, offsets);
    case Link::Kind::keep_positive:
      return tile.map([&](V x, int i, int j) HWY_ATTR {
        const V gate = tile.load(link.elements + corner.element + offsets[i], j);
        return hn::IfThenElseZero(hn::Gt(gate, zero), x);
      });
    case Link::Kind::store:
      return tile.store(link.target + corner.element, offsets);
  }
}

/// Runs the chain of `corner` on such a tile.
template <class AnyTile>
HWY_INLINE void apply_chain(const ChainPosition corner, const std::int64_t* offsets,
                            AnyTile& tile) {
  for (const Link& link : corner.chain->links) {
    apply_link(link, corner, offsets, tile);
  }
}

/// Runs the chain of `corner` on `rows` rows of `columns` values, which start `pitch` apart.
void run_chain_on_rows(ChainPosition corner, const std::int64_t* offsets, const float* values,
                       std::int64_t pitch, std::int64_t rows, std::int64_t columns);

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
