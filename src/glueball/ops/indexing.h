#pragma once

#include <optional>
#include <span>
#include <variant>

#include "glueball/engine/tensor.h"

// NumPy's indexing, with gradients:
//
//   x[0]                    x[0]
//   x[1:5, ..., None, ids]  x[{Slice(1, 5), ellipsis, newaxis, ids}]
//   x[::-1]                 x[Slice({}, {}, -1)]
//   x[0, :] = v             assign(x, {0, Slice()}, v)
//   x[x < 0] = 0            assign(x, x < 0, 0)
//
// Without a tensor among the indices, reading copies nothing. An index that is out of range raises
// `IndexError` at the call.

namespace glueball {

/// Python's `start:stop:step`, with `{}` for a bound that is left out.
struct Slice {
  Slice() = default;
  Slice(std::optional<Size> from, std::optional<Size> to, Size by = 1)
      : start(from), stop(to), step(by) {}

  std::optional<Size> start;
  std::optional<Size> stop;
  Size step = 1;
};

/// Python's `...`: all of the axes that the other indices leave.
struct Ellipsis {};
inline constexpr Ellipsis ellipsis;

/// Python's `None`: a new axis of size 1.
struct NewAxis {};
inline constexpr NewAxis newaxis;

/// One of the entries between the brackets.
class Index {
 public:
  using Entry = std::variant<Size, Slice, Ellipsis, NewAxis, Tensor>;

  /// One position, which counts from the end if it is negative. Its axis is dropped.
  Index(Size position) : entry_(position) {}
  template <std::integral T>
  Index(T position) : entry_(Size(position)) {}
  Index(Slice slice) : entry_(slice) {}
  Index(Ellipsis tag) : entry_(tag) {}
  Index(NewAxis tag) : entry_(tag) {}
  /// Integer positions on one axis, or a mask of bools over as many axes as it has.
  Index(Tensor tensor) : entry_(std::move(tensor)) {}
  /// A mask of rank 0.
  template <std::integral T>
    requires std::same_as<T, bool>
  Index(T mask) : entry_(asarray(mask)) {}

  /// What it was made from.
  const Entry& entry() const { return entry_; }

 private:
  Entry entry_;
};

/// `x[indices]`, for a list that is built at run time.
Tensor subscript(const Tensor& x, std::span<const Index> indices);

/// `x[indices] = values`, which broadcast and are cast to the dtype of `x`. Where a place repeats,
/// the last value stays. No other handle sees the change, which is in place if there is none.
Tensor& assign(Tensor& x, std::span<const Index> indices, const Operand& values);
Tensor& assign(Tensor& x, std::initializer_list<Index> indices, const Operand& values);
Tensor& assign(Tensor& x, const Index& index, const Operand& values);

}  // namespace glueball
