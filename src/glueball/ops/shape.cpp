#include "glueball/ops/shape.h"

#include <numeric>
#include <optional>

#include "glueball/ops/definition.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

// The strides under which `dims` read `from` in row-major order, if there are any. Going outwards,
// each new axis is cut from a run of old axes that lie evenly in memory.
std::optional<Dims> restride(const Layout& from, const Dims& dims) {
  Dims strides(dims.size(), 1);
  int old_axis = from.rank();
  std::int64_t left_in_run = 1;
  std::int64_t stride = 1;
  for (std::size_t axis = dims.size(); axis-- > 0 && from.count() > 0;) {
    while (left_in_run % dims[axis] != 0) {
      --old_axis;
      if (left_in_run == 1) {
        stride = from.strides[old_axis];
      } else if (from.dims[old_axis] > 1 && from.strides[old_axis] != stride * left_in_run) {
        return std::nullopt;
      }
      left_in_run *= from.dims[old_axis];
    }
    strides[axis] = stride;
    stride *= dims[axis];
    left_in_run /= dims[axis];
  }
  return strides;
}

/// Keeps the row-major order of the elements.
struct Reshaping {
  static constexpr int inputs = 1;
  static void view_as(Call& call, const Dims& dims) {
    std::optional<Dims> strides = restride(call.input(0), dims);
    if (!strides) {
      call.require(0, Order::row_major);
      strides = Layout::dense(call.input(0).dtype, dims).strides;
    }
    call.view(dims, *strides);
  }
  static Tensor gradient(const Backward& b, int /*input*/) {
    return reshape(b.grad(), b.input_layout(0).dims);
  }
};

struct Reshape : Reshaping {
  static constexpr auto name = "reshape";
  Shape shape;
  void fields(auto& field) { field("shape", shape); }
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    Dims dims = shape.dims();
    if (std::count(dims.begin(), dims.end(), -1) > 1) {
      fail("reshape: only one size may be -1 in {}", dims);
    }
    std::int64_t* rest = std::find(dims.begin(), dims.end(), -1);
    if (rest != dims.end()) {
      *rest = 1;
    }
    check_shape(name, dims);
    if (rest != dims.end()) {
      if (product(dims) == 0) {
        fail("reshape: the -1 in {} is ambiguous beside a size of 0", shape);
      }
      *rest = x.count() / product(dims);
    }
    if (product(dims) != x.count()) {
      fail("reshape: cannot arrange the {} elements of {} as {}", x.count(), x.dims, shape);
    }
    view_as(call, dims);
  }
};

struct Flatten : Reshaping {
  static constexpr auto name = "flatten";
  std::int64_t first = 0;
  std::int64_t last = -1;
  void fields(auto& field) {
    field("first", first);
    field("last", last);
  }
  void infer(Call& call) const {
    const Dims old = call.input(0).rank() == 0 ? Dims{1} : call.input(0).dims;
    const int rank = static_cast<int>(old.size());
    const std::int64_t* begin = old.begin() + normalize_axis(name, first, rank);
    const std::int64_t* end = old.begin() + normalize_axis(name, last, rank) + 1;
    if (begin >= end) {
      fail("flatten: axis {} comes after axis {} in {}", first, last, old);
    }
    Dims dims(old.begin(), begin);
    dims.push_back(product(Dims(begin, end)));
    dims.append(end, old.end());
    view_as(call, dims);
  }
};

struct ExpandDims : Reshaping {
  static constexpr auto name = "expand_dims";
  std::int64_t axis = 0;
  void fields(auto& field) { field("axis", axis); }
  void infer(Call& call) const {
    Dims dims = call.input(0).dims;
    dims.insert(dims.begin() + normalize_axis(name, axis, call.input(0).rank() + 1), 1);
    view_as(call, dims);
  }
};

struct Squeeze : Reshaping {
  static constexpr auto name = "squeeze";
  Dims axes;
  void fields(auto& field) { field("axes", axes); }
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    Dims dropped = normalize_axes(name, axes, x.rank());
    std::sort(dropped.begin(), dropped.end(), std::greater());
    Dims dims = x.dims;
    for (const std::int64_t axis : dropped) {
      if (dims[axis] != 1) {
        fail("squeeze: axis {} of {} has size {}, not 1", axis, x.dims, dims[axis]);
      }
      dims.erase(dims.begin() + axis);
    }
    view_as(call, dims);
  }
};

struct PermuteDims {
  static constexpr auto name = "permute_dims";
  static constexpr int inputs = 1;
  Dims axes;
  void fields(auto& field) { field("axes", axes); }
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    if (axes.size() != x.dims.size()) {
      fail("permute_dims: {} does not list each axis of {} once", axes, x.dims);
    }
    Dims dims;
    Dims strides;
    for (const std::int64_t axis : normalize_axes(name, axes, x.rank())) {
      dims.push_back(x.dims[axis]);
      strides.push_back(x.strides[axis]);
    }
    call.view(dims, strides);
  }
  Tensor gradient(const Backward& b, int /*input*/) const {
    const int rank = static_cast<int>(axes.size());
    Dims inverse(rank);
    for (int i = 0; i < rank; ++i) {
      inverse[normalize_axis(name, axes[i], rank)] = i;
    }
    return permute_dims(b.grad(), inverse);
  }
};

struct BroadcastTo {
  static constexpr auto name = "broadcast_to";
  static constexpr int inputs = 1;
  Shape shape;
  void fields(auto& field) { field("shape", shape); }
  void infer(Call& call) const {
    const Layout& x = call.input(0);
    const Dims dims = shape.dims();
    if (broadcast_dims(name, x.dims, dims) != dims) {
      fail("broadcast_to: cannot stretch {} to {}", x.dims, dims);
    }
    Dims strides(dims.size() - x.dims.size(), 0);
    for (int axis = 0; axis < x.rank(); ++axis) {
      strides.push_back(x.dims[axis] == 1 ? 0 : x.strides[axis]);
    }
    call.view(dims, strides);
  }
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad(); }
};

struct Detach {
  static constexpr auto name = "detach";
  static constexpr int inputs = 1;
  static constexpr Traits traits = {.stops_gradient = true};
  static void infer(Call& call) { call.view(call.input(0).dims, call.input(0).strides); }
};

Dims axes_of(const Tensor& x) {
  Dims axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  return engine::apply(Reshape{.shape = shape}, x);
}

Tensor flatten(const Tensor& x, int first, int last) {
  return engine::apply(Flatten{.first = first, .last = last}, x);
}

Tensor expand_dims(const Tensor& x, int axis) { return engine::apply(ExpandDims{.axis = axis}, x); }

Tensor squeeze(const Tensor& x, const Dims& axes) {
  return engine::apply(Squeeze{.axes = axes}, x);
}

Tensor permute_dims(const Tensor& x, const Dims& axes) {
  return engine::apply(PermuteDims{axes}, x);
}

Tensor transpose(const Tensor& x) {
  Dims axes = axes_of(x);
  std::reverse(axes.begin(), axes.end());
  return permute_dims(x, axes);
}

Tensor swapaxes(const Tensor& x, int a, int b) {
  Dims axes = axes_of(x);
  std::swap(axes[normalize_axis("swapaxes", a, x.rank())],
            axes[normalize_axis("swapaxes", b, x.rank())]);
  return permute_dims(x, axes);
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.rank() < 2) {
    fail("matrix_transpose: needs at least 2 axes, but the shape is {}", x.shape());
  }
  return swapaxes(x, -1, -2);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return engine::apply(BroadcastTo{shape}, x);
}

Tensor detach(const Tensor& x) { return engine::apply(Detach{}, x); }

engine::OpList shape_ops() {
  return engine::op_list<Reshape, Flatten, ExpandDims, Squeeze, PermuteDims, BroadcastTo, Detach>;
}

}  // namespace glueball
