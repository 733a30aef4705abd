#include <limits>

#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"

namespace glueball::onnx::exporting {
namespace {

Wire expanded(Builder& b, const Wire& x, const Wire& shape) { return b.add("Expand", {x, shape}); }

Wires full_row(Builder& b, const Step& s) {
  return {expanded(b, b.cast(s[0], s.dtype()), list_of(b, s.sizes(b, "shape")))};
}

Wires full_like_row(Builder& b, const Step& s) {
  return {expanded(b, b.cast(s[0], s.dtype()), shape_of(b, s[1]))};
}

Wires broadcast_arrays_row(Builder& b, const Step& s) {
  Wire result = s[0];
  for (std::size_t i = 1; i < s.inputs.size(); ++i) {
    result = expanded(b, result, shape_of(b, s[i]));
  }
  return {result};
}

/// The primitive gives only the number of each step.
Wires arange_row(Builder& b, const Step& s) {
  Wire count = s[1];
  if (!s[0].is_number(0) || !s[2].is_number(1) || is_floating(count.dtype)) {
    const auto real = [&](int i) { return b.cast(s[i], DType::float64); };
    count = b.add("Ceil", {b.add("Div", {b.add("Sub", {real(1), real(0)}), real(2)})});
  }
  return {b.add("Range", {b.number(0), b.cast(count, DType::int64), b.number(1)})};
}

// Without `allowzero`, a size of 0 would stand for that of the input.
Wires reshape_row(Builder& b, const Step& s) {
  const Dims shape = s.list("shape");
  const bool may_be_zero = !s.dynamic_words.empty() || std::ranges::count(shape, 0) > 0;
  return {b.add("Reshape", {s[0], list_of(b, s.sizes(b, "shape"))},
                may_be_zero ? Settings{{"allowzero", 1}} : Settings())};
}

Wires flatten_row(Builder& b, const Step& s) {
  const Value& x = s[0];
  if (x.rank() == 0) {
    return {b.add("Unsqueeze", {x, b.integers({0})})};
  }
  const int first = normalize_axis({}, s.integer("first"), x.rank());
  const int end = normalize_axis({}, s.integer("last"), x.rank()) + 1;
  if (end == first + 1) {
    return {x};
  }
  if (end == x.rank() && first <= 1) {
    return {first == 1 ? b.add("Flatten", {x}) : b.add("Reshape", {x, b.integers({-1})})};
  }
  const bool is_fixed = std::all_of(&x.extents[first], x.extents.begin() + end, [](auto extent) {
    return extent.identity == symbol::Extent::fixed;
  });
  const Wire merged = is_fixed ? b.integers({s.results[0].size(first)})
                               : b.add("ReduceProd", {shape_of(b, x, first, end)});
  const Wire shape = b.add(
      "Concat", {shape_of(b, x, 0, first), merged, shape_of(b, x, end, x.rank())}, {{"axis", 0}});
  return {b.add("Reshape", {x, shape}, {{"allowzero", 1}})};
}

Wires expand_dims_row(Builder& b, const Step& s) {
  return {b.add("Unsqueeze", {s[0], b.integers({s.axis(s[0].rank() + 1)})})};
}

Wires squeeze_row(Builder& b, const Step& s) {
  const Dims axes = s.axes(s[0].rank());
  return {axes.empty() ? Wire(s[0]) : b.add("Squeeze", {s[0], b.integers(axes)})};
}

Wires concat_row(Builder& b, const Step& s) {
  Wires pieces;
  for (const Value& piece : s.inputs) {
    pieces.push_back(b.cast(piece, s.dtype()));
  }
  return {b.add("Concat", pieces, {{"axis", s.axis(s[0].rank())}})};
}

// Given the sizes, `Split` fails on an axis that does not divide, as we do.
Wires split_row(Builder& b, const Step& s) {
  const int axis = s.axis(s[0].rank());
  const std::int64_t count = s.integer("sections");
  const Wire sizes =
      s[0].is_fixed(axis)
          ? b.integers(Dims(count, s[0].extents[axis].value / count))
          : b.add("Div", {shape_of(b, s[0], axis, axis + 1), b.integers(Dims(count, count))});
  return b.add_all("Split", {s[0], sizes}, {{"axis", axis}}, std::vector(count, s.dtype()));
}

Wires split_at_row(Builder& b, const Step& s) {
  Wires bounds = {b.integers({0})};
  for (const Value& point : s.sizes(b, "points")) {
    bounds.push_back(list_of(b, {point}));
  }
  bounds.push_back(b.integers({std::numeric_limits<std::int64_t>::max()}));
  Wires pieces;
  for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
    pieces.push_back(
        b.add("Slice", {s[0], bounds[i], bounds[i + 1], b.integers({s.axis(s[0].rank())})}));
  }
  return pieces;
}

/// A border that wraps or reflects, however wide it is.
Tensor periodic_border(const Tensors& x, const Attributes& a) {
  const bool wraps = static_cast<PadMode>(a.integer("mode")) == PadMode::wrap;
  Tensor result = x[0];
  for (int axis = 0; axis < result.rank(); ++axis) {
    const Size before = a.shape("before")[axis];
    const Size after = a.shape("after")[axis];
    if (const Size both = before + after; both.term() != 0 || both != 0) {
      const Size size = result.size(axis);
      const Size period = max_size(wraps ? size : 2 * size - 2, 1);
      const Tensor phase = (arange(size + both) - before) % period;
      result = take(result, wraps ? phase : minimum(phase, period - phase), axis);
    }
  }
  return result;
}

Wires pad_row(Builder& b, const Step& s) {
  const auto mode = static_cast<PadMode>(s.integer("mode"));
  // Runtimes reflect only once.
  bool is_periodic = mode == PadMode::wrap;
  for (int axis = 0; mode == PadMode::reflect && axis < s[0].rank(); ++axis) {
    const std::int64_t width = std::max(s.list("before")[axis], s.list("after")[axis]);
    is_periodic = is_periodic || (width > 0 && width >= s[0].extents[axis].value);
  }
  if (is_periodic || s[0].rank() == 0) {
    return decomposed(periodic_border)(b, s);
  }
  Values widths = s.sizes(b, "before");
  std::ranges::copy(s.sizes(b, "after"), std::back_inserter(widths));
  const DType dtype = working_dtype(s.dtype());
  const Wire x = b.cast(s[0], dtype);
  if (mode == PadMode::constant) {
    return {b.add("Pad", {x, list_of(b, widths), b.cast(b.cast(s[1], s.dtype()), dtype)})};
  }
  return {b.add("Pad", {x, list_of(b, widths)},
                {{"mode", mode == PadMode::edge ? "edge" : "reflect"}})};
}

Tensor roll_parts(const Tensors& x, const Attributes& a) {
  const int axis = a.axis(x[0].rank());
  const Size size = x[0].size(axis);
  return take(x[0], (arange(size) - a.size("shift")) % max_size(size, 1), axis);
}

// Runtimes find the nearest element in float32, which is exact only for a whole factor.
Wires interpolated_row(Builder& b, const Step& s) {
  const Value& x = s[1];
  const Dims factors = s.list("factors");
  const bool linear = s.flag("linear");
  if (x.rank() > 5 || !is_floating(x.dtype) || x.dtype == DType::float64 ||
      (factors.empty() && !linear)) {
    return {s[0]};
  }
  Wires inputs = {b.cast(x, compute_dtype(x.dtype)), {}};
  if (factors.empty()) {
    const Wire sizes = list_of(b, s.sizes(b, "sizes"));
    inputs.insert(inputs.end(),
                  {{}, b.add("Concat", {shape_of(b, x, 0, 2), sizes}, {{"axis", 0}})});
  } else {
    std::vector<float> scales = {1, 1};
    scales.insert(scales.end(), factors.begin(), factors.end());
    inputs.push_back(b.constant(asarray(scales)));
  }
  const char* places = s.flag("align_corners") ? "align_corners" : "half_pixel";
  return {b.add("Resize", inputs,
                {{"mode", linear ? "linear" : "nearest"},
                 {"coordinate_transformation_mode", linear ? places : "asymmetric"},
                 {"nearest_mode", "floor"}})};
}

Wires first_input(Builder& /*b*/, const Step& s) { return {s[0]}; }

}  // namespace

Rows movement_rows() {
  return {
      {"arange", arange_row},
      {"astype", first_input},
      {"broadcast_arrays", broadcast_arrays_row},
      {"broadcast_to", full_row},
      {"concat", concat_row},
      {"contiguous", first_input},
      {"detach", first_input},
      {"expand_dims", expand_dims_row},
      {"flatten", flatten_row},
      {"full", full_row},
      {"full_like", full_like_row},
      {"impose_gradient", first_input},
      {"interpolated", interpolated_row},
      {"pad", pad_row},
      {"permute_dims",
       [](Builder& b, const Step& s) { return Wires{transposed(b, s[0], s.axes(s[0].rank()))}; }},
      {"reshape", reshape_row},
      {"roll", decomposed(roll_parts)},
      {"split", split_row},
      {"split_at", split_at_row},
      {"squeeze", squeeze_row},
  };
}

}  // namespace glueball::onnx::exporting
