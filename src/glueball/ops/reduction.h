#pragma once

#include <optional>

#include "glueball/engine/tensor.h"

// Reductions, with NumPy's meanings. The elements of each result are taken in row-major order and
// combined in an order that depends only on how many they are.

namespace glueball {

/// The axes to reduce: `1`, `{0, 2}` or `all_axes`. As in NumPy, an empty list reduces none.
class Axes {
 public:
  /// The type of `all_axes`.
  struct All {
    explicit All() = default;
  };

  Axes(All /*all*/) {}
  Axes(std::integral auto axis) : list_(Dims{static_cast<std::int64_t>(axis)}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list_(axes) {}
  Axes(const Dims& axes) : list_(axes) {}

  /// The axes that this names in a tensor of `rank`, as they were given.
  Dims list(int rank) const;

 private:
  std::optional<Dims> list_;
};

/// Every axis, whatever the rank.
inline constexpr Axes::All all_axes{};

/// Options of a reduction.
struct ReduceOptions {
  /// Leaves the reduced axes in the result, with size 1.
  bool keepdims = false;
};

/// Options of `var` and `stddev`.
struct VarianceOptions {
  /// What is taken from the count before dividing: 1 gives the unbiased variance.
  double correction = 0;
  bool keepdims = false;
};

/// The sum. Bools and signed integers give int64 and unsigned ones uint64, wrapping on overflow.
Tensor sum(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The product, in the dtype that `sum` gives.
Tensor prod(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The mean, which is NaN for no elements. Bools and integers give float32, here and in the next
/// three.
Tensor mean(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The variance, from the squared distances to the mean.
Tensor var(const Tensor& x, const Axes& axes = all_axes, VarianceOptions options = {});

/// The square root of `var`.
Tensor stddev(const Tensor& x, const Axes& axes = all_axes, VarianceOptions options = {});

/// `log(sum(exp(x)))`, without overflow.
Tensor logsumexp(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The largest element, or NaN if there is one. Ties share the gradient. An empty axis raises.
Tensor max(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The smallest element, on the same terms.
Tensor min(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The int64 position of the first `max`, counted in row-major order through `axes`.
Tensor argmax(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// The position of the first `min`, counted in the same way.
Tensor argmin(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// Whether any element is nonzero.
Tensor any(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// Whether every element is nonzero.
Tensor all(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

/// `x` summed over the axes along which a tensor of `dims` was broadcast to its shape.
Tensor sum_to(const Tensor& x, const Dims& dims);

}  // namespace glueball
