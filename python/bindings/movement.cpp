#include <nanobind/stl/variant.h>

#include "bindings/define.h"
#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"

namespace glueball::python {
namespace {

Tensor concatenated(Tensors tensors, std::optional<int> axis) {
  if (!axis) {
    for (Tensor& tensor : tensors) {
      tensor = reshape(tensor, {-1});
    }
  }
  return concat(tensors, axis.value_or(0));
}

Tensors pieces(const Tensor& x, const std::variant<Size, Shape>& sections, int axis) {
  const Size* count = std::get_if<Size>(&sections);
  return count != nullptr ? split(x, *count, axis) : split_at(x, std::get<Shape>(sections), axis);
}

Tensors grid(const nb::args& vectors, std::string_view indexing) {
  return meshgrid(to_tensors("meshgrid", vectors),
                  static_cast<GridIndexing>(choice("meshgrid: indexing", indexing, {"xy", "ij"})));
}

Tensor rolled(const Tensor& x, const Shape& shift, const std::optional<Dims>& axis) {
  if (!axis && shift.size() != 1) {
    fail("roll: the shifts {} need an axis each", shift);
  }
  return axis ? roll(x, shift, *axis) : roll(x, shift[0]);
}

Tensor repeated(const Tensor& x, const Operand& repeats, std::optional<int> axis) {
  const Tensor& counts = repeats.tensor();
  const bool is_int = engine::layout_of(counts).weak && counts.dtype() == DType::int64;
  return is_int ? repeat(x, counts.item<std::int64_t>(), axis) : repeat(x, counts, axis);
}

Tensor padded(const Tensor& x, const std::variant<Shape, std::vector<Shape>>& pad_width,
              std::string_view mode_name, const OptionalOperand& value) {
  const Shape* for_all = std::get_if<Shape>(&pad_width);
  std::vector<PadWidth> widths;
  for (const Shape& width : for_all != nullptr ? std::vector{*for_all} : std::get<1>(pad_width)) {
    if (width.size() != 1 && width.size() != 2) {
      fail("pad: a width is one number or a pair (before, after), not {}", width);
    }
    widths.push_back({width.front(), width.back()});
  }
  const auto mode =
      static_cast<PadMode>(choice("pad: mode", mode_name, {"constant", "edge", "reflect", "wrap"}));
  if (value.tensor.defined() && mode != PadMode::constant) {
    fail("pad: constant_values has no use in the mode \"{}\"", mode_name);
  }
  return value.tensor.defined() ? pad(x, widths, value.tensor) : pad(x, widths, mode);
}

Tensor taken(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  return axis ? take(x, indices, *axis) : take(reshape(x, {-1}), indices);
}

void bind_joining(nb::module_& module) {
  define(module, "concat", "`arrays` end to end along `axis`; with `None`, flattened first.",
         concatenated, "arrays"_a, "axis"_a.none() = 0);
  define(module, "stack", "`arrays`, which have one shape, side by side along a new axis.", stack,
         "arrays"_a, "axis"_a = 0);
  module.def(
      "unstack", [](const Tensor& x, int axis) { return TensorTuple(nb::cast(unstack(x, axis))); },
      "x"_a, "axis"_a = 0, "The slices of `x` along `axis`, without that axis.");
  module.def("split", pieces, "x"_a, "indices_or_sections"_a, "axis"_a = 0,
             "`x` cut along `axis` into so many equal pieces, or before each of a list of places.");
  module.def(
      "broadcast_arrays",
      [](const nb::args& arrays) {
        return broadcast_arrays(to_tensors("broadcast_arrays", arrays));
      },
      "arrays"_a, "Each of `arrays` broadcast to their common shape.");
  module.def("meshgrid", grid, "arrays"_a, "indexing"_a = "xy",
             "For each vector, its coordinate at every point of the grid that they span.");
}

void bind_rearranging(nb::module_& module) {
  define(module, "roll", "`x` shifted along `axis`, with what leaves one end entering the other.",
         rolled, "x"_a, "shift"_a, "axis"_a = nb::none());
  module.def("tile", tile, "x"_a, "repetitions"_a, without_gil,
             "So many copies of the whole of `x` along each axis.");
  module.def("repeat", repeated, "x"_a, "repeats"_a, "axis"_a = nb::none(), without_gil,
             "Each slice along `axis` so many times in a row. Without an axis, each element.");
  define(module, "tril", "Each matrix of `x` with zeros above diagonal `k`.", tril, "x"_a,
         "k"_a = 0);
  define(module, "triu", "Each matrix of `x` with zeros below diagonal `k`.", triu, "x"_a,
         "k"_a = 0);
  define(module, "pad",
         "`x` within a border, in the mode \"constant\", \"edge\", \"reflect\" or \"wrap\".\n\n"
         "`pad_width` is a number, a pair `(before, after)`, or a pair for each axis.",
         padded, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(),
         "constant_values"_a = nb::none());
}

void bind_gathering(nb::module_& module) {
  define_with_method(module, "take",
                     "The slices at `indices` on `axis`; without one, the elements.", taken,
                     "indices"_a, "axis"_a = nb::none());
  define(module, "take_along_axis",
         "For each of `indices`, the element there on `axis` and at its own place on the others.",
         take_along_axis, "x"_a, "indices"_a, "axis"_a = -1);
  define(module, "index_add", "`x` with `values` added where `take` would read, repeats included.",
         index_add, "x"_a, "indices"_a, "values"_a, "axis"_a = 0);
  define(module, "scatter_add",
         "`x` with `values` added where `take_along_axis` would read, repeats included.",
         scatter_add, "x"_a, "indices"_a, "values"_a, "axis"_a = -1);
  define(module, "one_hot", "A new last axis of size `classes`, with 1 at each of `indices`.",
         one_hot, "indices"_a, "classes"_a, "dtype"_a = "float32");
}

}  // namespace

void bind_movement(nb::module_& module) {
  bind_joining(module);
  bind_rearranging(module);
  bind_gathering(module);
}

}  // namespace glueball::python
