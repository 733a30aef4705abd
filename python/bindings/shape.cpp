#include "glueball/ops/shape.h"

#include "bindings/define.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/rearranging.h"

namespace glueball::python {
namespace {

using OptionalDims = const std::optional<Dims>&;

Tensor reshaped(const Tensor& x, const Shape& shape, std::optional<bool> copy) {
  Tensor result = reshape(x, shape);
  if (copy == false && result.value()->storage != x.value()->storage) {
    fail("reshape: these strides of {} need a copy to become {}, but copy is False", x.shape(),
         shape);
  }
  return result;
}

Tensor squeezed(const Tensor& x, OptionalDims axis) {
  Dims ones;
  for (int i = 0; !axis && i < x.rank(); ++i) {
    if (x.size(i) == 1) {
      ones.push_back(i);
    }
  }
  return squeeze(x, axis.value_or(ones));
}

Tensor transposed(const Tensor& x, OptionalDims axes) {
  return axes ? permute_dims(x, *axes) : transpose(x);
}

Tensor flipped(const Tensor& x, OptionalDims axis) { return axis ? flip(x, *axis) : flip(x); }

// NumPy's methods take `(2, 3)` and `2, 3` alike.
Shape gathered(std::string_view who, const nb::args& arguments) {
  Shape sizes;
  if (!load(arguments.size() == 1 ? nb::handle(arguments[0]) : nb::handle(arguments), sizes)) {
    fail<TypeError>("{}: takes integers, or one sequence of them, not {}", who, repr_of(arguments));
  }
  return sizes;
}

Tensor reshape_method(const Tensor& x, const nb::args& shape) {
  return releasing_gil(reshape)(x, gathered("reshape", shape));
}

Tensor transpose_method(const Tensor& x, const nb::args& axes) {
  return axes.empty() ? transpose(x) : permute_dims(x, gathered("transpose", axes).dims());
}

// These only make views, which is never worth releasing the GIL for.
template <class Function, class... Parameters>
void define_view(nb::module_& module, const char* name, const char* doc, Function* function,
                 const Parameters&... parameters) {
  module.def(name, function, "x"_a, parameters..., doc);
  tensor_class().def(name, function, parameters..., doc);
}

}  // namespace

void bind_shape(nb::module_& module) {
  define(module, "reshape", "The elements under `shape`, in which one size may be -1.", reshaped,
         "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none());
  tensor_class().def("reshape", reshape_method,
                     nb::sig("def reshape(self, *shape: glueball.typing.Ints) -> Tensor"),
                     "The elements under `shape`, in which one size may be -1.");
  module.def("transpose", transposed, "x"_a, "axes"_a = nb::none(),
             "`x` with its axes in the order `axes`, or reversed.");
  tensor_class().def("transpose", transpose_method,
                     nb::sig("def transpose(self, *axes: glueball.typing.Ints) -> Tensor"),
                     "The tensor with its axes in the order `axes`, or reversed.");
  define_with_method(module, "flatten", "`x` with the axes from `first` to `last` merged.", flatten,
                     "first"_a = 0, "last"_a = -1);

  define_view(module, "expand_dims",
              "`x` with a new axis of size 1, which is `axis` of the result.", expand_dims,
              "axis"_a = 0);
  define_view(module, "squeeze", "`x` without `axis`, or without every axis of size 1.", squeezed,
              "axis"_a = nb::none());
  define_view(module, "swapaxes", "`x` with two axes exchanged.", swapaxes, "axis1"_a, "axis2"_a);
  define_view(module, "broadcast_to", "`x` repeated along new and size-1 axes to have `shape`.",
              broadcast_to, "shape"_a);
  define_view(module, "detach", "The value of `x`, through which no gradient flows.", detach);

  module.def("permute_dims", permute_dims, "x"_a, "axes"_a,
             "`x` with its axes reordered: axis `i` of the result is `axes[i]` of `x`.");
  module.def("matrix_transpose", matrix_transpose, "x"_a, "`x` with its last two axes exchanged.");
  module.def("moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a,
             "`x` with each of the axes `source` at its place in `destination`.");
  module.def("flip", flipped, "x"_a, "axis"_a = nb::none(),
             "`x` reversed along `axis`, or along every axis.");
}

}  // namespace glueball::python
