#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "glueball/base/dims.h"
#include "glueball/base/dtype.h"
#include "glueball/kernels/elementwise/access.h"

namespace glueball::engine {

/// An order of the logical axes in memory.
enum class Order : std::uint8_t {
  row_major,
  channels_last,  // Axis 1 is the innermost.
};

/// All that is known of a tensor without its elements.
struct Layout {
  DType dtype = DType::float32;
  /// Marks a host number, whose dtype yields to those of tensors.
  bool weak = false;
  Dims dims;
  /// In elements. They may be zero or negative, and mean nothing on an axis of size 1.
  Dims strides;

  /// A layout without gaps, in `order`.
  static Layout dense(DType dtype, const Dims& dims, Order order = Order::row_major);
  /// A layout without gaps that has the axes in memory as `outermost_first` lists them.
  static Layout dense(DType dtype, const Dims& dims, const Dims& outermost_first);

  int rank() const { return static_cast<int>(dims.size()); }
  std::int64_t count() const { return product(dims); }
  /// The size of the elements, without any gaps between them.
  std::int64_t bytes() const { return count() * size_of(dtype); }

  /// The axes from outermost to innermost in memory; row-major if any is broadcast.
  Dims memory_order() const;
  /// Whether an axis repeats its elements by a stride of zero.
  bool is_broadcast() const;
  /// Whether each element lies where it does in `other`, which has the same dims.
  bool same_places(const Layout& other) const;
  /// Whether the elements lie without gaps in `order`.
  bool is_dense(Order order) const;

  /// How an iteration over the dense `target` in its memory order reads this layout, broadcast to
  /// it.
  kernels::Access access_along(const Layout& target) const;

  bool operator==(const Layout&) const = default;
};

/// Attributes and layouts are stored, hashed and compared as plain words.
using Words = std::span<const std::int64_t>;

/// The number of words that `encode` writes.
inline std::size_t encoded_size(const Layout& layout) { return 1 + 2 * layout.dims.size(); }

/// Writes `layout` at `words`, and returns the end of it.
inline std::int64_t* encode(const Layout& layout, std::int64_t* words) {
  *words++ = static_cast<int>(layout.dtype) | (layout.weak ? 1 << 8 : 0) | layout.rank() << 16;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    *words++ = layout.dims[axis];
    *words++ = layout.strides[axis];
  }
  return words;
}

/// Reads the layout that `encode` wrote at `words`, and moves `words` past it.
Layout decode_layout(const std::int64_t*& words);

/// The dtype and the shape, as in "float32 (2, 3)".
std::string to_string(const Layout& layout);

}  // namespace glueball::engine
