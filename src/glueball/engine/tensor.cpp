#include "glueball/engine/tensor.h"

#include <cstring>
#include <limits>
#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/base/float_environment.h"
#include "glueball/base/parallel.h"
#include "glueball/engine/thread_state.h"
#include "glueball/engine/value.h"
#include "glueball/kernels/elementwise/program.h"

namespace glueball {
namespace {

template <class T>
Tensor make_weak(T number) {
  Ref value(new engine::Value({.dtype = dtype_of<T>(), .weak = true}));
  value->allocate();
  std::memcpy(value->data(), &number, sizeof(number));
  return Tensor(std::move(value));
}

}  // namespace

Tensor Tensor::from_bytes(const void* data, const Shape& shape, DType dtype) {
  const engine::Layout layout = engine::Layout::dense(dtype, shape.dims());
  return engine::make_tensor(layout, [&](std::byte* elements) {
    // One core cannot keep the memory busy, and a large input would hold up a whole model.
    constexpr std::int64_t grain = 256 << 10;
    parallel_ranges(layout.bytes(), grain, [&](std::int64_t first, std::int64_t last) {
      std::memcpy(elements + first, static_cast<const std::byte*>(data) + first, last - first);
    });
    if (dtype == DType::boolean) {
      // Kernels rely on a bool being 0 or 1, which bytes from a file need not be.
      std::replace_if(
          elements, elements + layout.count(), [](std::byte b) { return b != std::byte{0}; },
          std::byte{1});
    }
  });
}

DType Tensor::dtype() const { return engine::layout_of(*this).dtype; }

int Tensor::rank() const { return engine::layout_of(*this).rank(); }

Shape Tensor::shape() const {
  const Dims& dims = engine::layout_of(*this).dims;
  engine::Tracer* tracer = engine::thread_state.tracer;
  return tracer != nullptr ? tracer->shape_of(*this) : Shape(dims);
}

Size Tensor::size(int axis) const {
  const int at = normalize_axis("size", axis, rank());
  return engine::thread_state.tracer != nullptr ? shape()[at] : Size(value_->layout.dims[at]);
}

Size Tensor::size() const {
  if (engine::thread_state.tracer == nullptr) {
    return engine::layout_of(*this).count();
  }
  const Shape sizes = shape();
  return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies());
}

void Tensor::check_single() const {
  const engine::Layout& layout = engine::layout_of(*this);
  if (layout.count() != 1) {
    fail("item: the tensor has shape {}, not one element; index or reduce it first", layout.dims);
  }
}

void Tensor::copy_to(void* destination, DType dtype, SourceLine caller) const {
  const std::byte* source = engine::read(*this, caller);
  const engine::Layout& layout = value_->layout;
  if (layout.count() == 0) {
    return;
  }
  kernels::Program program(layout.count());
  const kernels::Access access = layout.access_along(engine::Layout::dense(dtype, layout.dims));
  program.output(program.cast(program.input(layout.dtype, access), dtype));
  program.finish();
  auto* output = static_cast<std::byte*>(destination);
  const StandardFloatEnvironment environment;
  program.run({&source, &output});
}

Size as_size(const Tensor& x) {
  const engine::Layout& layout = engine::layout_of(x);
  if (!is_integer(layout.dtype) || layout.count() != 1) {
    fail("as_size: a size is one integer, but the tensor is {}", to_string(layout));
  }
  engine::Tracer* tracer = engine::thread_state.tracer;
  const engine::Override untraced(engine::thread_state.tracer, nullptr);
  std::int64_t value = 0;
  if (layout.dtype == DType::int64) {  // Graphs read many, and `item` builds a program for each.
    std::memcpy(&value, engine::read(x), sizeof(value));
  } else {
    value = x.item<std::int64_t>();
  }
  const engine::Override traced(engine::thread_state.tracer, tracer);
  return tracer != nullptr ? tracer->size_from(x, value) : Size(value);
}

namespace engine {

Tensor from_elements(const void* data, std::size_t count, const Shape& shape, DType dtype) {
  const Dims dims = shape.dims();
  check_shape("asarray", dims);
  if (product(dims) != static_cast<std::int64_t>(count)) {
    fail("asarray: the shape {} holds {} elements, but {} were given", dims, product(dims), count);
  }
  return Tensor::from_bytes(data, shape, dtype);
}

Tensor weak_scalar(bool value) { return make_weak(value); }

Tensor weak_scalar(std::int64_t value) { return make_weak(value); }

Tensor weak_scalar(std::uint64_t value) {
  const bool fits_signed = value <= std::numeric_limits<std::int64_t>::max();
  return fits_signed ? make_weak(static_cast<std::int64_t>(value)) : make_weak(value);
}

Tensor weak_scalar(double value) { return make_weak(value); }

Tensor weak_scalar(Size size) {
  if (size.term() == 0 || thread_state.tracer == nullptr) {
    return make_weak(static_cast<std::int64_t>(size));
  }
  Tensor scalar = make_weak(size.untraced());
  thread_state.tracer->on_size_operand(size, scalar);
  return scalar;
}

}  // namespace engine
}  // namespace glueball
