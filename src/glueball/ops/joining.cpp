#include "glueball/ops/joining.h"

#include "glueball/ops/elementwise.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

// An empty or broadcast axis could otherwise be cut into more pieces than memory holds.
constexpr std::int64_t max_sections = std::int64_t{1} << 24;

bool has_channels_innermost(const Layout& x) {
  return x.rank() > 2 && x.dims[1] > 1 && x.strides[1] == 1 && !x.is_dense(Order::row_major);
}

struct Concat {
  static constexpr auto name = "concat";
  static constexpr int inputs = engine::variadic;
  static constexpr Traits traits = {.keeps_half = true};
  std::int64_t axis = 0;
  void fields(auto& field) { field("axis", axis); }

  void infer(Call& call) const {
    const DType dtype = elementwise::infer_dtype(call, elementwise::Domain::any);
    Dims dims = call.input(0).dims;
    const int at = normalize_axis(name, axis, call.input(0).rank());
    std::int64_t total = 0;
    Order order = Order::row_major;
    for (int i = 0; i < call.input_count(); ++i) {
      const Layout& piece = call.input(i);
      dims[at] = at < piece.rank() ? piece.dims[at] : 0;
      if (piece.dims != dims) {
        fail("concat: tensor {} has shape {} and tensor 0 has {}, but only axis {} may differ", i,
             piece.dims, call.input(0).dims, at);
      }
      total = std::min(total + dims[at], max_elements + 1);
      order = has_channels_innermost(piece) ? Order::channels_last : order;
      call.convert(i, dtype);
    }
    dims[at] = total;
    call.output(dtype, dims, order);
  }

  void run(const KernelArguments& arguments) const {
    const Array& output = arguments.outputs[0];
    const int at = normalize_axis(name, axis, output.layout->rank());
    kernels::Selection part = {.strides = output.strides()};
    for (const Array& piece : arguments.inputs) {
      part.extents = piece.dims();
      kernels::scatter(part, output.dtype(), output.bytes, piece.bytes, piece.strides());
      part.offset += piece.dims()[at] * output.strides()[at];
    }
  }

  void gradient(Backward& b) const {
    const int at = normalize_axis(name, axis, b.grad().rank());
    Dims points;
    for (int i = 0; i + 1 < b.input_count(); ++i) {
      points.push_back((i == 0 ? 0 : points.back()) + b.input_layout(i).dims[at]);
    }
    Tensors pieces = split_at(b.grad(), points, at);
    for (int i = 0; i < b.input_count(); ++i) {
      if (b.needs(i)) {
        b.set(i, std::move(pieces[i]));
      }
    }
  }
};

/// All the pieces come from one operator, so that their gradients are joined by one copy.
struct Splitting {
  static constexpr int inputs = 1;
  std::int64_t axis = 0;

  static void cut(Call& call, int at, std::int64_t start, std::int64_t stop) {
    const Layout& x = call.input(0);
    Dims dims = x.dims;
    dims[at] = stop - start;
    call.view(std::move(dims), x.strides, start * x.strides[at]);
  }
  Tensor join(const Backward& b, std::int64_t pieces) const {
    Tensors grads;
    for (int i = 0; i < pieces; ++i) {
      grads.push_back(b.grad(i));
    }
    return concat(grads, static_cast<int>(axis));
  }
};

struct Split : Splitting {
  static constexpr auto name = "split";
  std::int64_t sections = 1;
  void fields(auto& field) {
    field("axis", axis);
    field("sections", sections);
  }
  void infer(Call& call) const {
    const int at = normalize_axis(name, axis, call.input(0).rank());
    const std::int64_t size = call.input(0).dims[at];
    if (sections < 1 || sections > max_sections) {
      fail("split: the number of pieces must be from 1 to {}, not {}", max_sections, sections);
    }
    if (size % sections != 0) {
      fail("split: cannot cut axis {} of size {} into {} equal pieces; give the points to cut at",
           at, size, sections);
    }
    for (std::int64_t i = 0; i < sections; ++i) {
      cut(call, at, size / sections * i, size / sections * (i + 1));
    }
  }
  Tensor gradient(const Backward& b, int /*input*/) const { return join(b, sections); }
};

struct SplitAt : Splitting {
  static constexpr auto name = "split_at";
  Shape points;
  void fields(auto& field) {
    field("axis", axis);
    field("points", points);
  }
  void infer(Call& call) const {
    const int at = normalize_axis(name, axis, call.input(0).rank());
    const std::int64_t size = call.input(0).dims[at];
    std::int64_t start = 0;
    for (const std::int64_t point : points) {
      const auto stop = std::clamp<std::int64_t>(point < 0 ? point + size : point, 0, size);
      if (stop < start) {
        fail("split_at: the points {} decrease on axis {} of size {}", points, at, size);
      }
      cut(call, at, std::exchange(start, stop), stop);
    }
    cut(call, at, start, size);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    return join(b, std::ssize(points) + 1);
  }
};

/// Input 0, broadcast to the common shape of all the inputs.
struct BroadcastFirst {
  static constexpr auto name = "broadcast_arrays";
  static constexpr int inputs = engine::variadic;
  static void infer(Call& call) {
    Dims dims;
    for (int i = 0; i < call.input_count(); ++i) {
      dims = broadcast_dims(name, dims, call.input(i).dims);
    }
    call.view(dims, selection::broadcast_strides(call.input(0), dims.size(), dims.size()));
  }
  static Tensor gradient(const Backward& b, int i) { return i == 0 ? b.grad() : Tensor(); }
};

Tensors listed(const engine::Results& results) { return {results.begin(), results.end()}; }

}  // namespace

Tensor concat(const Tensors& tensors, int axis) { return engine::apply(Concat{axis}, tensors); }

Tensor stack(const Tensors& tensors, int axis) {
  if (tensors.empty()) {
    fail("stack: needs at least one tensor");
  }
  normalize_axis("stack", axis, tensors[0].rank() + 1);
  Tensors slices;
  for (const Tensor& tensor : tensors) {
    if (engine::layout_of(tensor).dims != engine::layout_of(tensors[0]).dims) {
      fail("stack: tensor {} has shape {} and tensor 0 has {}, but they must be equal",
           slices.size(), tensor.shape(), tensors[0].shape());
    }
    slices.push_back(expand_dims(tensor, axis));
  }
  return concat(slices, axis);
}

Tensors unstack(const Tensor& x, int axis) {
  const std::int64_t count = x.size(normalize_axis("unstack", axis, x.rank()));
  Tensors slices = count == 0 ? Tensors() : split(x, count, axis);
  for (Tensor& slice : slices) {
    slice = squeeze(slice, {axis});
  }
  return slices;
}

Tensors split(const Tensor& x, std::int64_t sections, int axis) {
  return listed(engine::apply_all(Split{{axis}, sections}, x));
}

Tensors split_at(const Tensor& x, const Shape& points, int axis) {
  return listed(engine::apply_all(SplitAt{{axis}, points}, x));
}

Tensors broadcast_arrays(const Tensors& tensors) {
  // The others lend only their shapes, and must not put a constant on the tape.
  Tensors operands(1);
  std::transform(tensors.begin(), tensors.end(), std::back_inserter(operands), detach);
  Tensors results;
  for (const Tensor& tensor : tensors) {
    operands[0] = tensor;
    results.push_back(engine::apply(BroadcastFirst{}, operands));
  }
  return results;
}

Tensors meshgrid(const Tensors& vectors, GridIndexing indexing) {
  const bool exchanged = indexing == GridIndexing::xy && vectors.size() > 1;
  Tensors lines;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    if (vectors[i].rank() != 1) {
      fail("meshgrid: tensor {} must have one axis, but its shape is {}", i, vectors[i].shape());
    }
    Dims dims(vectors.size(), 1);
    dims[exchanged && i < 2 ? 1 - i : i] = -1;
    lines.push_back(reshape(vectors[i], dims));
  }
  return broadcast_arrays(lines);
}

engine::OpList joining_ops() { return engine::op_list<Concat, Split, SplitAt, BroadcastFirst>; }

}  // namespace glueball
