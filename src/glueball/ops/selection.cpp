#include "glueball/ops/selection.h"

#include "glueball/engine/assumption.h"
#include "glueball/kernels/visit_element.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/shape.h"

namespace glueball::selection {
namespace {

void require_lookups(Call& call, const Places& places) {
  const int count = static_cast<int>(places.lookups.size());
  for (int k = 0; k < count; ++k) {
    const std::int64_t size = places.lookups[k].size;
    require_indices(call, call.input_count() - count + k, {-size, size, places.axes[k]});
  }
}

void bind_lookups(const KernelArguments& arguments, Places& places) {
  const std::span<const Array> indices = arguments.inputs.last(places.lookups.size());
  for (std::size_t k = 0; k < indices.size(); ++k) {
    places.lookups[k].indices = indices[k].data<const std::int64_t>();
  }
}

// As in NumPy, values may have surplus leading axes of size 1.
bool fills(const Dims& values, const Dims& extents) {
  for (std::size_t back = 1; back <= values.size(); ++back) {
    const std::int64_t size = values[values.size() - back];
    if (size != 1 && (back > extents.size() || size != extents[extents.size() - back])) {
      return false;
    }
  }
  return true;
}

}  // namespace

Dims broadcast_strides(const Layout& layout, std::size_t rank, std::size_t end) {
  Dims strides(rank, 0);
  for (std::size_t back = 1; back <= std::min(layout.dims.size(), end); ++back) {
    const std::size_t axis = layout.dims.size() - back;
    strides[end - back] = layout.dims[axis] == 1 ? 0 : layout.strides[axis];
  }
  return strides;
}

void Places::look_up(const Layout& x, int axis, const Layout& indices, std::size_t end) {
  lookups.push_back({.steps = broadcast_strides(indices, extents.size(), end),
                     .size = x.dims[axis],
                     .stride = x.strides[axis]});
  axes.push_back(axis);
}

void read_batches(const Layout& layout, const std::byte* elements,
                  FunctionRef<void(const std::byte*, std::int64_t)> visit) {
  constexpr std::int64_t batch = 512;
  const kernels::Access access = layout.access_along(Layout::dense(layout.dtype, layout.dims));
  const std::int64_t count = layout.count();
  if (access.is_identity(count)) {
    visit(elements, count);
    return;
  }
  alignas(std::int64_t) std::array<std::byte, batch * sizeof(std::int64_t)> buffer;
  for (std::int64_t first = 0; first < count; first += batch) {
    const std::int64_t length = std::min(batch, count - first);
    access.gather(buffer.data(), elements, size_of(layout.dtype), first, length);
    visit(buffer.data(), length);
  }
}

void fail_index(std::string_view who, std::string_view index, const Bounds& bounds) {
  fail<IndexError>("{}: index {} is out of range for axis {} of size {}", who, index, bounds.axis,
                   bounds.size);
}

void require_indices(Call& call, int i, const Bounds& bounds) {
  const DType dtype = call.input(i).dtype;
  if (!is_integer(dtype)) {
    fail<TypeError>("{}: indices must be integers, not {}; cast them with astype", call.name(),
                    dtype);
  }
  const auto check = [&](const std::byte* bytes, std::int64_t count) {
    kernels::visit_integer(dtype, [&]<class T>(T) {
      for (const T index : std::span(reinterpret_cast<const T*>(bytes), count)) {
        if (std::cmp_less(index, bounds.low) || std::cmp_greater_equal(index, bounds.size)) {
          fail_index(call.name(), std::to_string(index), bounds);
        }
      }
    });
  };
  if (!engine::assume_within(i, {bounds.low, bounds.size - 1})) {
    read_batches(call.input(i), call.read(i), check);
  }
  call.convert(i, DType::int64);
}

Layouts layouts_from(const Call& call, int first) {
  Layouts layouts;
  for (int i = first; i < call.input_count(); ++i) {
    layouts.push_back(&call.input(i));
  }
  return layouts;
}

Layouts layouts_from(const KernelArguments& arguments, int first) {
  Layouts layouts;
  for (const Array& input : arguments.inputs.subspan(first)) {
    layouts.push_back(input.layout);
  }
  return layouts;
}

Tensors saved_from(const Backward& backward, int first) {
  Tensors tensors;
  for (int i = first; i < backward.input_count(); ++i) {
    tensors.push_back(backward.input(i));
  }
  return tensors;
}

Tensor apply_indexed(const engine::Op& op, engine::Words attributes, const Tensor& x,
                     const Tensor* values, std::span<const Tensor> indices) {
  SmallVector<const Tensor*, 4> inputs = {&x};
  if (values != nullptr) {
    inputs.push_back(values);
  }
  for (const Tensor& index : indices) {
    inputs.push_back(&index);
  }
  const auto first = values != nullptr ? engine::FirstInput::replaced : engine::FirstInput::kept;
  return std::move(engine::apply(op, attributes, inputs, first)[0]);
}

void infer_gather(Call& call, const Places& places) {
  call.output(call.input(0).dtype, places.extents);
  require_lookups(call, places);
}

void infer_write(Call& call, const Places& places) {
  const Layout& x = call.input(0);
  check_shape(call.name(), places.extents);
  if (!fills(call.input(1).dims, places.extents)) {
    fail("{}: cannot broadcast values of shape {} to the selected shape {}", call.name(),
         call.input(1).dims, places.extents);
  }
  elementwise::check_fits(call, 1, x.dtype);
  require_lookups(call, places);
  call.convert(1, x.dtype);
  call.output(Layout::dense(x.dtype, x.dims, x.memory_order()));
}

void run_gather(const KernelArguments& arguments, Places places) {
  const Array& output = arguments.outputs[0];
  bind_lookups(arguments, places);
  kernels::gather(places, output.dtype(), arguments.inputs[0].bytes, output.bytes,
                  output.strides());
}

void run_write(const KernelArguments& arguments, Places places, decltype(kernels::scatter) kernel) {
  const Array& values = arguments.inputs[1];
  const std::size_t rank = places.extents.size();
  bind_lookups(arguments, places);
  kernel(places, values.dtype(), arguments.outputs[0].bytes, values.bytes,
         broadcast_strides(*values.layout, rank, rank));
}

Tensor with_rank_of_values(const Backward& backward, Tensor gradient) {
  for (const int rank = backward.input_layout(1).rank(); gradient.rank() < rank;) {
    gradient = expand_dims(gradient, 0);
  }
  return gradient;
}

}  // namespace glueball::selection
