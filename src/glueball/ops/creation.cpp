#include "glueball/ops/creation.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "glueball/engine/thread_state.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/unchanged.h"

namespace glueball {
namespace {

/// Copies input 0. The engine converts it to the output's dtype and broadcasts it to its shape.
struct Copying {
  static constexpr int inputs = 1;
  static Term emit(Expression& e) { return e.raw_input(0); }
  static Tensor gradient(const Backward& b, int i) { return i == 0 ? b.grad() : Tensor(); }
};

void check_fill(Call& call, const Dims& dims, DType dtype) {
  if (broadcast_dims(call.name(), call.input(0).dims, dims) != dims) {
    fail("{}: cannot fill the shape {} with a value of shape {}", call.name(), dims,
         call.input(0).dims);
  }
  elementwise::check_fits(call, 0, dtype);
}

struct Cast : Copying {
  static constexpr auto name = "astype";
  DType dtype = DType::float32;
  void fields(auto& field) { field("dtype", dtype); }
  void infer(Call& call) const { call.broadcast_output(dtype); }
};

struct Contiguous : Copying {
  static constexpr auto name = "contiguous";
  static void infer(Call& call) { call.output(call.input(0).dtype, call.input(0).dims); }
};

struct Full : Copying {
  static constexpr auto name = "full";
  Shape shape;
  DType dtype = DType::float32;
  void fields(auto& field) {
    field("shape", shape);
    field("dtype", dtype);
  }
  void infer(Call& call) const {
    call.output(dtype, shape.dims());
    check_fill(call, shape.dims(), dtype);
  }
};

/// Input 1 gives the shape and the dtype.
struct FullLike : Copying {
  static constexpr auto name = "full_like";
  static constexpr int inputs = 2;
  static void infer(Call& call) {
    const Layout& model = call.input(1);
    check_fill(call, model.dims, model.dtype);
    call.output(Layout::dense(model.dtype, model.dims, model.memory_order()));
  }
};

/// 0, 1, 2 and so on: one index for each step that it takes from a start to a stop.
struct StepIndices {
  static constexpr auto name = "arange";
  static constexpr int inputs = 3;
  static constexpr Traits traits = {.sizes_from_values = true};

  template <class T>
  static std::array<T, inputs> bounds(Call& call) {
    std::array<T, inputs> values{};
    for (int i = 0; i < inputs; ++i) {
      if (call.input(i).rank() != 0) {
        fail("arange: start, stop and step must have rank 0, not the shape {}", call.input(i).dims);
      }
      elementwise::check_fits(call, i, dtype_of<T>());
      call.convert(i, dtype_of<T>());
      std::memcpy(&values[i], call.read(i), sizeof(T));
    }
    if (values[2] == 0) {
      fail("arange: the step must not be 0");
    }
    return values;
  }

  static double count(Call& call) {
    if (is_floating(call.input(0).dtype) || is_floating(call.input(1).dtype) ||
        is_floating(call.input(2).dtype)) {
      const auto [start, stop, step] = bounds<double>(call);
      return std::ceil((stop - start) / step);
    }
    const auto [start, stop, step] = bounds<std::int64_t>(call);
    const __int128 span = __int128{stop} - start;
    const __int128 steps = (span + step + (step > 0 ? -1 : 1)) / step;
    return static_cast<double>(steps);
  }

  static void infer(Call& call) {
    const double steps = count(call);
    if (!(steps <= max_elements)) {
      fail("arange: the range would have {} elements", steps);
    }
    call.output(DType::int64, {static_cast<std::int64_t>(std::max(steps, 0.0))});
  }

  static void run(const KernelArguments& arguments) {
    auto* indices = arguments.outputs[0].data<std::int64_t>();
    std::iota(indices, indices + arguments.outputs[0].dims()[0], std::int64_t{0});
  }
};

}  // namespace

// A cast to the same dtype is no work, but a trace must keep it: its input may be retyped.
Tensor astype(const Tensor& x, DType dtype) {
  const Layout& layout = engine::layout_of(x);
  if (layout.dtype == dtype && !layout.weak && engine::thread_state.tracer == nullptr) {
    return unchanged(x);
  }
  return engine::apply(Cast{.dtype = dtype}, x);
}

Tensor contiguous(const Tensor& x) { return engine::apply(Contiguous{}, x); }

Tensor full(const Shape& shape, const Operand& value, std::optional<DType> dtype) {
  const DType natural = elementwise::common_dtype(std::array{&engine::layout_of(value.tensor())});
  return engine::apply(Full{.shape = shape, .dtype = dtype.value_or(natural)}, value.tensor());
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor full_like(const Tensor& x, const Operand& value, std::optional<DType> dtype) {
  const Tensor model = detach(x);
  return engine::apply(FullLike{}, value.tensor(), dtype ? astype(model, *dtype) : model);
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) { return full_like(x, 0, dtype); }

Tensor ones_like(const Tensor& x, std::optional<DType> dtype) { return full_like(x, 1, dtype); }

Tensor arange(const Operand& start, const Operand& stop, const Operand& step,
              std::optional<DType> dtype) {
  const Tensor indices = engine::apply(StepIndices{}, start.tensor(), stop.tensor(), step.tensor());
  const DType natural = elementwise::common_dtype(std::array{&engine::layout_of(start.tensor()),
                                                             &engine::layout_of(stop.tensor()),
                                                             &engine::layout_of(step.tensor())});
  const Tensor steps = is_floating(natural) ? astype(indices, DType::float64) : indices;
  return astype(add(start, multiply(steps, step)), dtype.value_or(natural));
}

Tensor arange(const Operand& stop) { return arange(0, stop); }

engine::OpList creation_ops() {
  return engine::op_list<Cast, Contiguous, Full, FullLike, StepIndices>;
}

}  // namespace glueball
