#include "glueball/ops/rearranging.h"

#include "glueball/kernels/visit_element.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

struct Roll {
  static constexpr auto name = "roll";
  static constexpr int inputs = 1;
  static constexpr Traits traits = {.keeps_half = true};
  Size shift;
  std::int64_t axis = 0;
  void fields(auto& field) {
    field("shift", shift);
    field("axis", axis);
  }
  // How many slices leave the end and enter the start.
  std::int64_t wrapped(const Layout& x) const {
    const auto size = std::max<std::int64_t>(x.dims[normalize_axis(name, axis, x.rank())], 1);
    return (std::int64_t{shift} % size + size) % size;
  }
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    normalize_axis(name, axis, x.rank());
    call.output(Layout::dense(x.dtype, x.dims, x.memory_order()));
  }
  void run(const KernelArguments& arguments) const {
    const Array& x = arguments.inputs[0];
    const Array& output = arguments.outputs[0];
    const int at = normalize_axis(name, axis, x.layout->rank());
    const auto copy = [&](std::int64_t from, std::int64_t to, std::int64_t count) {
      kernels::Selection part = {x.dims(), x.strides(), from * x.strides()[at]};
      part.extents[at] = count;
      kernels::gather(part, x.dtype(), x.bytes,
                      output.bytes + to * output.strides()[at] * size_of(x.dtype()),
                      output.strides());
    };
    const std::int64_t tail = wrapped(*x.layout);
    const std::int64_t head = x.dims()[at] - tail;
    copy(head, 0, tail);
    copy(0, tail, head);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return engine::apply(Roll{-wrapped(b.input_layout(0)), axis}, b.grad());
  }
};

/// Each position on an axis of `size`, as often as its count says.
struct RepeatedPositions {
  static constexpr auto name = "repeat";
  static constexpr int inputs = 1;
  static constexpr Traits traits = {.on_host = true, .sizes_from_values = true};
  Size size;
  void fields(auto& field) { field("size", size); }

  // Counts too large for any tensor are capped, so that they fit and their sum cannot overflow.
  void for_each_count(Layout counts, const std::byte* elements,
                      FunctionRef<void(std::int64_t)> visit) const {
    counts.strides = selection::broadcast_strides(counts, 1, 1);
    counts.dims = {size};
    selection::read_batches(counts, elements, [&](const std::byte* bytes, std::int64_t length) {
      kernels::visit_integer(counts.dtype, [&]<class T>(T) {
        for (const T count : std::span(reinterpret_cast<const T*>(bytes), length)) {
          visit(std::cmp_greater(count, max_elements) ? max_elements + 1
                                                      : static_cast<std::int64_t>(count));
        }
      });
    });
  }
  void infer(Call& call) const {
    const Layout& counts = call.input(0);
    check_shape(name, {size});
    if (!is_integer(counts.dtype)) {
      fail<TypeError>("repeat: counts must be integers, not {}", counts.dtype);
    }
    if (counts.rank() > 1 || (counts.count() != 1 && counts.count() != size)) {
      fail("repeat: needs one count or {}, but the counts have shape {}", size, counts.dims);
    }
    std::int64_t total = 0;
    for_each_count(counts, call.read(0), [&](std::int64_t count) {
      if (count < 0) {
        fail("repeat: the count {} is negative", count);
      }
      total = std::min(total + count, max_elements + 1);
    });
    call.output(DType::int64, {total});
  }
  void run(const KernelArguments& arguments) const {
    auto* next = arguments.outputs[0].data<std::int64_t>();
    std::int64_t position = 0;
    for_each_count(*arguments.inputs[0].layout, arguments.inputs[0].bytes,
                   [&](std::int64_t count) { next = std::fill_n(next, count, position++); });
  }
};

// `x` with `count` copies along a new axis, which is merged with the axis `merged`.
Tensor stretch(std::string_view who, const Tensor& x, Size count, int added, int merged) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + added, count);
  // Testing the count here would tie a trace to its value.
  try {
    return flatten(broadcast_to(expand_dims(x, added), shape), merged, merged + 1);
  } catch (const ValueError&) {
    fail("{}: cannot make {} copies along axis {} of {}", who, count, merged, x.shape());
  }
}

// For each place in the matrices of `x`, the number of its diagonal.
Tensor diagonals(std::string_view who, const Tensor& x) {
  if (x.rank() < 2) {
    fail("{}: needs at least 2 axes, but the shape is {}", who, x.shape());
  }
  return arange(x.size(-1)) - expand_dims(arange(x.size(-2)), 1);
}

}  // namespace

Tensor flip(const Tensor& x, const Dims& axes) {
  SmallVector<Index, 6> slices(x.rank(), Slice());
  for (const std::int64_t axis : normalize_axes("flip", axes, x.rank())) {
    slices[axis] = Slice({}, {}, -1);
  }
  return subscript(x, slices);
}

Tensor flip(const Tensor& x) {
  return subscript(x, SmallVector<Index, 6>(x.rank(), Slice({}, {}, -1)));
}

Tensor moveaxis(const Tensor& x, const Dims& source, const Dims& destination) {
  if (source.size() != destination.size()) {
    fail("moveaxis: cannot move the axes {} to the places {}: their numbers differ", source,
         destination);
  }
  const Dims from = normalize_axes("moveaxis", source, x.rank());
  const Dims to = normalize_axes("moveaxis", destination, x.rank());
  Dims axes(x.rank(), -1);
  for (std::size_t i = 0; i < from.size(); ++i) {
    axes[to[i]] = from[i];
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::find(from.begin(), from.end(), axis) == from.end()) {
      *std::find(axes.begin(), axes.end(), -1) = axis;
    }
  }
  return permute_dims(x, axes);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Dims& axes) {
  if (shifts.size() != 1 && shifts.size() != axes.size()) {
    fail("roll: needs one shift, or one for each of the axes {}, but got {}", axes, shifts);
  }
  Tensor result = x;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    result = engine::apply(Roll{shifts[shifts.size() == 1 ? 0 : i], axes[i]}, result);
  }
  return result;
}

Tensor roll(const Tensor& x, Size shift) {
  return reshape(engine::apply(Roll{shift, 0}, flatten(x)), x.shape());
}

Tensor tile(const Tensor& x, const Shape& counts) {
  Tensor result = x;
  while (result.rank() < std::ssize(counts)) {
    result = expand_dims(result, 0);
  }
  // Going outwards, the later and larger copies move the longer runs.
  int axis = result.rank();
  for (std::size_t i = counts.size(); i-- > 0;) {
    --axis;
    result = stretch("tile", result, counts[i], axis, axis);
  }
  return result;
}

Tensor repeat(const Tensor& x, Size count, std::optional<int> axis) {
  const int at = axis ? normalize_axis("repeat", *axis, x.rank()) : 0;
  return stretch("repeat", axis ? x : flatten(x), count, at + 1, at);
}

Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis) {
  const int at = axis ? normalize_axis("repeat", *axis, x.rank()) : 0;
  const Tensor source = axis ? x : flatten(x);
  return take(source, engine::apply(RepeatedPositions{source.size(at)}, counts), at);
}

// A weak `false` is the zero of every dtype.
Tensor tril(const Tensor& x, Size k) { return where(diagonals("tril", x) <= k, x, false); }

Tensor triu(const Tensor& x, Size k) { return where(diagonals("triu", x) >= k, x, false); }

engine::OpList rearranging_ops() { return engine::op_list<Roll, RepeatedPositions>; }

}  // namespace glueball
