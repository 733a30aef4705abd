#pragma once

#include <span>
#include <string_view>

#include "glueball/engine/value.h"

namespace glueball::engine {

struct Op;

/// The tensors that an operator returns.
using Results = SmallVector<Tensor, 2>;

/// One application of an operator, as its `infer` sees it: the inputs to check and the outputs to
/// declare. It is the same eagerly and in a hybrid region.
class Call {
 public:
  /// Raises unless `inputs` are defined and as many as `op` takes.
  Call(const Op& op, std::span<const Tensor* const> inputs);

  /// The operator's name, for errors.
  std::string_view name() const;
  int input_count() const { return static_cast<int>(given_.size()); }
  /// The layout that the caller gave, whatever has been required since.
  const Layout& input(int i) const { return given_[i]->value()->layout; }

  /// Makes input `i` reach the kernel without gaps in `order`, by a copy if need be.
  void require(int i, Order order);
  /// Makes input `i` reach the kernel in the dense `layout`, to which it must broadcast.
  void require(int i, Layout layout);
  /// Makes input `i` reach the kernel as `dtype`, with any strides.
  void convert(int i, DType dtype);

  /// The elements of input `i`, as last required or converted. This runs the open graph if they are
  /// pending, so it is only for checks on values and for shapes that depend on them.
  const std::byte* read(int i);

  /// Declares the next output, which is dense.
  void output(DType dtype, const Dims& dims, Order order = Order::row_major);
  void output(Layout layout);
  /// Declares the output of an element-wise operator: the inputs' broadcast shape, in the memory
  /// order of the first input that has that shape.
  void broadcast_output(DType dtype);
  /// Declares the output of a view of input 0, which starts `offset` elements further on.
  void view(Dims dims, Dims strides, std::int64_t offset = 0);

  /// Lets output 0 take over the memory of input 0, if it fits and nothing else can see it.
  void offer_first_input() { offered_ = true; }
  /// Runs or defers the arithmetic, once `infer` has declared the outputs.
  std::span<Ref<Value>> submit(Words attributes);

 private:
  bool can_take_first_input() const;
  bool widens() const;

  const Op& op_;
  std::span<const Tensor* const> given_;
  SmallVector<Value*, 4> inputs_;
  SmallVector<Ref<Value>, 4> copies_;
  SmallVector<Ref<Value>, 2> outputs_;
  bool offered_ = false;
};

}  // namespace glueball::engine
