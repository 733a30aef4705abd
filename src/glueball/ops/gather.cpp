#include "glueball/ops/gather.h"

#include <cstring>

#include "glueball/ops/registry.h"
#include "glueball/ops/selection.h"

namespace glueball {
namespace {

using selection::Add;
using selection::Gather;
using selection::Layouts;
using selection::Places;

struct OneAxis {
  static constexpr int index_inputs = 1;
  std::int64_t axis = 0;
  void fields(auto& field) { field("axis", axis); }
};

/// Each index selects a whole slice.
struct Slices : OneAxis {
  static constexpr auto gather_name = "take";
  static constexpr auto add_name = "index_add";
  Places select(std::string_view who, const Layout& x, const Layouts& indices) const {
    const int at = normalize_axis(who, axis, x.rank());
    Places places;
    places.extents = Dims(x.dims.begin(), &x.dims[at]);
    places.strides = Dims(x.strides.begin(), &x.strides[at]);
    places.extents.append(indices[0]->dims.begin(), indices[0]->dims.end());
    places.strides.resize(places.extents.size(), 0);
    places.extents.append(&x.dims[at] + 1, x.dims.end());
    places.strides.append(&x.strides[at] + 1, x.strides.end());
    places.look_up(x, at, *indices[0], at + indices[0]->rank());
    return places;
  }
};

/// Each index selects one element.
struct Elements : OneAxis {
  static constexpr auto gather_name = "take_along_axis";
  static constexpr auto add_name = "scatter_add";
  Places select(std::string_view who, const Layout& x, const Layouts& indices) const {
    const int at = normalize_axis(who, axis, x.rank());
    const Dims& dims = indices[0]->dims;
    if (dims.size() != x.dims.size()) {
      fail("{}: the indices {} must have as many axes as the tensor {}", who, dims, x.dims);
    }
    Places places;
    for (int i = 0; i < x.rank(); ++i) {
      const bool moves = i != at && x.dims[i] != 1;
      if (moves && dims[i] != 1 && dims[i] != x.dims[i]) {
        fail("{}: the indices {} do not broadcast with the tensor {} on axis {}", who, dims, x.dims,
             i);
      }
      places.extents.push_back(moves ? x.dims[i] : dims[i]);
      places.strides.push_back(moves ? x.strides[i] : 0);
    }
    places.look_up(x, at, *indices[0], dims.size());
    return places;
  }
};

struct OneHot {
  static constexpr auto name = "one_hot";
  static constexpr int inputs = 1;
  Size classes;
  void fields(auto& field) { field("classes", classes); }
  void infer(Call& call) const {
    const Layout& indices = call.input(0);
    Dims dims = indices.dims;
    dims.push_back(classes);
    call.output(DType::boolean, dims);
    selection::require_indices(call, 0, {.low = 0, .size = classes, .axis = indices.rank()});
    call.require(0, Layout::dense(DType::int64, indices.dims));
  }
  static void run(const KernelArguments& arguments) {
    const Array& output = arguments.outputs[0];
    const std::int64_t width = output.dims().back();
    const std::int64_t rows = arguments.inputs[0].layout->count();
    const auto* indices = arguments.inputs[0].data<const std::int64_t>();
    std::memset(output.bytes, 0, rows * width);
    for (std::int64_t row = 0; row < rows; ++row) {
      output.data<bool>()[row * width + indices[row]] = true;
    }
  }
};

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  return engine::apply(Gather<Slices>{{{axis}}}, x, indices);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  return engine::apply(Gather<Elements>{{{axis}}}, x, indices);
}

Tensor index_add(Tensor x, const Tensor& indices, const Operand& values, int axis) {
  return engine::update(Add<Slices>{{{{axis}}}}, x, values.tensor(), indices);
}

Tensor scatter_add(Tensor x, const Tensor& indices, const Operand& values, int axis) {
  return engine::update(Add<Elements>{{{{axis}}}}, x, values.tensor(), indices);
}

Tensor one_hot(const Tensor& indices, Size classes, DType dtype) {
  return astype(engine::apply(OneHot{classes}, indices), dtype);
}

engine::OpList gather_ops() {
  return engine::op_list<Gather<Slices>, Add<Slices>, Gather<Elements>, Add<Elements>, OneHot>;
}

}  // namespace glueball
