#include "glueball/ops/padding.h"

#include "glueball/kernels/movement/selection.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

// The positions on an axis of `size` that the `count` positions from `first` on are copies of.
std::vector<std::int64_t> sources(PadMode mode, std::int64_t size, std::int64_t first,
                                  std::int64_t count) {
  const auto period = std::max<std::int64_t>(mode == PadMode::wrap ? size : 2 * size - 2, 1);
  std::vector<std::int64_t> positions(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t phase = ((first + i) % period + period) % period;
    const std::int64_t cyclic = phase < size ? phase : period - phase;
    positions[i] =
        mode == PadMode::edge ? std::clamp<std::int64_t>(first + i, 0, size - 1) : cyclic;
  }
  return positions;
}

/// Input 1 is the constant.
struct Pad {
  static constexpr auto name = "pad";
  static constexpr int inputs = 2;
  static constexpr Traits traits = {.keeps_half = true};
  Shape before;
  Shape after;
  std::int64_t mode = 0;
  void fields(auto& field) {
    field("before", before);
    field("after", after);
    field("mode", mode);
  }
  PadMode filling() const { return static_cast<PadMode>(mode); }

  std::int64_t padded_size(int axis, std::int64_t size) const {
    const std::int64_t low = before[axis];
    const std::int64_t high = after[axis];
    if (std::min(low, high) < 0 || std::max(low, high) > max_elements) {
      fail("pad: the widths {} and {} on axis {} must be from 0 to {}", low, high, axis,
           max_elements);
    }
    if (size == 0 && low + high > 0 && filling() != PadMode::constant) {
      fail("pad: axis {} is empty, so only a constant can extend it", axis);
    }
    return low + size + high;
  }

  void infer(Call& call) const {
    const Layout& x = call.input(0);
    if (mode < 0 || mode > static_cast<int>(PadMode::wrap)) {
      fail("pad: {} is not a mode", mode);
    }
    if (before.size() != x.dims.size() || after.size() != x.dims.size()) {
      fail("pad: needs one pair of widths, or one for each axis of {}, but got {}", x.dims,
           before.size());
    }
    if (call.input(1).rank() != 0) {
      fail("pad: the value must be a scalar, but its shape is {}", call.input(1).dims);
    }
    Dims dims;
    for (int axis = 0; axis < x.rank(); ++axis) {
      dims.push_back(padded_size(axis, x.dims[axis]));
    }
    elementwise::check_fits(call, 1, x.dtype);
    call.convert(1, x.dtype);
    call.output(Layout::dense(x.dtype, dims, x.memory_order()));
  }

  // Fills `count` slices on `axis`, from `first` on, counted from the start of the `filled` box.
  void fill(const KernelArguments& arguments, const kernels::Selection& filled, int axis,
            std::int64_t first, std::int64_t count) const {
    const Array& output = arguments.outputs[0];
    const std::int64_t stride = filled.strides[axis];
    const std::int64_t border = filled.offset + first * stride;
    Dims steps(filled.extents.size(), 0);
    kernels::Selection box = filled;
    box.extents[axis] = count;
    if (filling() == PadMode::constant) {
      box.offset = border;
      kernels::scatter(box, output.dtype(), output.bytes, arguments.inputs[1].bytes, steps);
      return;
    }
    const std::int64_t size = filled.extents[axis];
    const std::vector<std::int64_t> positions = sources(filling(), size, first, count);
    steps[axis] = 1;
    box.strides[axis] = 0;
    box.lookups.push_back({positions.data(), steps, size, stride});
    kernels::gather(box, output.dtype(), output.bytes,
                    output.bytes + border * size_of(output.dtype()), filled.strides);
  }

  // The filled box grows an axis at a time, so corners are copies of the borders before them.
  void run(const KernelArguments& arguments) const {
    const Array& x = arguments.inputs[0];
    const Array& output = arguments.outputs[0];
    kernels::Selection filled = {x.dims(), output.strides()};
    for (int axis = 0; axis < x.layout->rank(); ++axis) {
      filled.offset += before[axis] * filled.strides[axis];
    }
    kernels::scatter(filled, x.dtype(), output.bytes, x.bytes, x.strides());
    for (int axis = 0; axis < x.layout->rank(); ++axis) {
      fill(arguments, filled, axis, -before[axis], before[axis]);
      fill(arguments, filled, axis, x.dims()[axis], after[axis]);
      filled.extents[axis] = output.dims()[axis];
      filled.offset -= before[axis] * filled.strides[axis];
    }
  }

  // Adds the gradient of each border to the elements that it copies.
  Tensor fold_borders(Tensor grad, const Dims& dims) const {
    Dims folded = grad.shape().dims();
    for (int axis = 0; axis < grad.rank(); ++axis) {
      const std::int64_t padded = std::exchange(folded[axis], dims[axis]);
      if (padded != dims[axis]) {
        const Tensor positions = asarray(sources(filling(), dims[axis], -before[axis], padded));
        grad = index_add(zeros(folded, grad.dtype()), positions, grad, axis);
      }
    }
    return grad;
  }

  Tensor gradient(const Backward& b, int i) const {
    const Dims dims = b.input_layout(0).dims;
    if (filling() != PadMode::constant) {
      return i == 0 ? fold_borders(b.grad(), dims) : Tensor();
    }
    SmallVector<Index, 6> interior;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      interior.push_back(Slice(before[axis], before[axis] + dims[axis]));
    }
    Tensor grad = b.grad();
    return i == 0 ? subscript(grad, interior) : assign(grad, interior, 0);
  }
};

Tensor apply_pad(const Tensor& x, const std::vector<PadWidth>& widths, PadMode mode,
                 const Operand& value) {
  Pad definition = {.mode = static_cast<int>(mode)};
  for (const PadWidth& width : widths) {
    definition.before.push_back(width.before);
    definition.after.push_back(width.after);
  }
  if (widths.size() == 1) {
    definition.before.resize(x.rank(), widths[0].before);
    definition.after.resize(x.rank(), widths[0].after);
  }
  return engine::apply(std::move(definition), x, value.tensor());
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const Operand& value) {
  return apply_pad(x, widths, PadMode::constant, value);
}

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, PadMode mode) {
  return apply_pad(x, widths, mode, 0);
}

engine::OpList padding_ops() { return engine::op_list<Pad>; }

}  // namespace glueball
