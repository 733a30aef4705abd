// Joining, cutting, repeating and padding.

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

/// `tensors`, where any batch of 1, as `_zeros` makes of an open size, has grown to the others'.
Tensors with_one_batch(Tensors tensors) {
  // A trace needs no check of this, as `concat` and `broadcast_to` make their own.
  const auto is_single = [](const Tensor& x) { return x.size(0).untraced() == 1; };
  const auto other = std::find_if_not(tensors.begin(), tensors.end(), is_single);
  for (Tensor& tensor : tensors) {
    if (other != tensors.end() && is_single(tensor)) {
      Shape shape = tensor.shape();
      shape[0] = other->size(0);
      tensor = broadcast_to(tensor, shape);
    }
  }
  return tensors;
}

void concat_row(Op& op) {
  op.variadic();
  // The NumPy one has had both names for its axis, and flattens for "None".
  const std::optional<int> axis = op.all().contains("axis")
                                      ? optional_axis(op, "axis")
                                      : optional_axis(op, "dim", is_numpy(op) ? 0 : 1);
  if (is_numpy(op)) {
    op.outputs = {"out"};
  }
  op.run = [=, has_open_sizes = !is_numpy(op)](const Call& x) {
    Tensors tensors = x.all();
    if (!axis) {
      for (Tensor& tensor : tensors) {
        tensor = reshape(tensor, {-1});
      }
    } else if (has_open_sizes && normalize_axis("Concat", *axis, x[0].rank()) != 0) {
      tensors = with_one_batch(tensors);
    }
    return concat(tensors, axis.value_or(0));
  };
}

void stack_row(Op& op) {
  op.variadic();
  op.run = [axis = read_axis(op, "axis", 0)](const Call& x) { return stack(x.all(), axis); };
}

/// NumPy's shorthands, which first give each tensor the axes that `widened` says.
void joins(Op& op, int axis, Tensor (*widened)(const Tensor&)) {
  op.variadic();
  op.ignore({"dim"});
  if (op.name == "_npi_hstack" || op.name == "_npi_dstack") {
    op.outputs = {"out"};
  }
  op.run = [=](const Call& x) {
    Tensors tensors = x.all();
    std::transform(tensors.begin(), tensors.end(), tensors.begin(), widened);
    return concat(tensors, std::min(axis, tensors.front().rank() - 1));
  };
}

Tensor as_rows(const Tensor& x) { return x.rank() < 2 ? reshape(x, {1, x.size()}) : x; }
Tensor as_columns(const Tensor& x) { return x.rank() < 2 ? reshape(x, {x.size(), 1}) : x; }
Tensor as_layers(const Tensor& x) { return x.rank() < 3 ? expand_dims(as_rows(x), 2) : x; }

Tensors squeezed(Tensors parts, int axis) {
  for (Tensor& part : parts) {
    part = squeeze(part, {axis});
  }
  return parts;
}

void slice_channel(Op& op) {
  const std::int64_t count = op.integer("num_outputs");
  const int axis = read_axis(op, "axis", 1);
  const bool squeezes = op.flag("squeeze_axis", false);
  op.numbered_outputs(count);
  op.run = [=](const Call& x) {
    const Tensors parts = split(x[0], count, axis);
    return squeezes ? squeezed(parts, axis) : parts;
  };
}

void split_row(Op& op) {
  // The list has where each part starts.
  const Dims starts = op.tuple("indices", {});
  const std::int64_t sections = op.integer("sections", 0);
  const int axis = read_axis(op, "axis", 1);
  const bool squeezes = op.flag("squeeze_axis", false);
  const std::int64_t count = sections > 0 ? sections : std::ssize(starts);
  if (count != 1) {
    op.numbered_outputs(count);
  }
  op.run = [=](const Call& x) {
    const Size size = x[0].size(axis);
    // Where the sections are unequal, the first ones are longer.
    const auto start = [&](std::int64_t i) -> Size {
      return sections > 0 ? size / sections * i + min_size(size % sections, i) : Size(starts[i]);
    };
    Tensors parts;
    for (std::int64_t i = 0; i < count; ++i) {
      const Slice part(start(i), i + 1 < count ? start(i + 1) : size);
      parts.push_back(on_axis("split", x[0], axis, part));
    }
    return squeezes ? squeezed(parts, axis) : parts;
  };
}

std::vector<Index> read_slices(Op& op) {
  const auto begins = op.tuple_with_gaps("begin");
  const auto ends = op.tuple_with_gaps("end");
  auto steps = op.tuple_with_gaps("step");
  op.check(ends.size() == begins.size(), "end", "as long as 'begin'");
  op.check(steps.empty() || steps.size() == begins.size(), "step", "as long as 'begin'");
  steps.resize(begins.size());
  std::vector<Index> slices;
  for (std::size_t i = 0; i < begins.size(); ++i) {
    slices.emplace_back(Slice(begins[i], ends[i], steps[i].value_or(1)));
  }
  return slices;
}

void slice(Op& op) {
  op.run = [slices = read_slices(op)](const Call& x) { return subscript(x[0], slices); };
}

void slice_assign(Op& op) {
  op.inputs = {"lhs", "rhs"};
  op.run = [slices = read_slices(op)](const Call& x) {
    Tensor result = x[0];
    return assign(result, slices, x[1]);
  };
}

void slice_assign_number(Op& op) {
  const double number = op.real("scalar", 0);
  op.run = [=, slices = read_slices(op)](const Call& x) {
    Tensor result = x[0];
    return assign(result, slices, astype(asarray(number), result.dtype()));
  };
}

void slice_axis(Op& op) {
  op.check(op.has("axis"), "axis", "an axis");
  const int axis = read_axis(op, "axis", 0);
  const std::int64_t begin = op.integer("begin");
  std::optional<std::int64_t> end = op.optional_integer("end");
  // Before "None" could be written, 0 stood for it.
  if (end == 0) {
    end.reset();
  }
  op.run = [=](const Call& x) {
    const Size size = x[0].size(axis);
    if (end && *end > size) {
      fail("slice_axis: axis {} of the shape {} ends before {}", axis, x[0].shape(), *end);
    }
    return on_axis("slice_axis", x[0], axis, Slice(begin, end));
  };
}

void slice_like(Op& op) {
  const Dims stated = op.tuple("axes", {});
  op.inputs = {"data", "shape_like"};
  op.types = keeps_dtype;
  op.run = [=](const Call& x) {
    const Dims axes = normalize_axes("slice_like", stated, x[0].rank());
    std::vector<Index> slices(x[0].rank(), Slice());
    for (int axis = 0; axis < x[0].rank(); ++axis) {
      if (axes.empty() || std::count(axes.begin(), axes.end(), axis) > 0) {
        if (axis >= x[1].rank() || x[1].size(axis) > x[0].size(axis)) {
          fail("slice_like: cannot cut axis {} of {} to match {}", axis, x[0].shape(),
               x[1].shape());
        }
        slices[axis] = Slice(0, x[1].size(axis));
      }
    }
    return subscript(x[0], slices);
  };
}

void tile_row(Op& op) {
  op.run = [counts = op.tuple("reps")](const Call& x) { return tile(x[0], counts); };
}

void repeat_row(Op& op) {
  const Dims counts = op.tuple("repeats");
  const std::optional<int> axis = optional_axis(op, "axis");
  op.run = [=](const Call& x) {
    return counts.size() == 1 ? repeat(x[0], counts[0], axis) : repeat(x[0], asarray(counts), axis);
  };
}

void reverse(Op& op) {
  const Dims axes = op.tuple("axis", {});
  op.shapes = keeps_shape;
  op.run = [=](const Call& x) { return axes.empty() ? flip(x[0]) : flip(x[0], axes); };
}

void roll_row(Op& op) {
  const Dims shifts = op.tuple("shift");
  const std::optional<Dims> axes = op.optional_tuple("axis");
  op.check(axes || shifts.size() == 1, "shift", "one number where there is no axis");
  op.run = [=](const Call& x) { return axes ? roll(x[0], shifts, *axes) : roll(x[0], shifts[0]); };
}

/// The pairs in "pad_width", which the NumPy operator nests and the classic one does not.
std::vector<PadWidth> read_widths(Op& op) {
  std::string text = op.text("pad_width");
  std::erase_if(text, [](char letter) { return std::string_view("()[]").find(letter) < 4; });
  const Dims flat = Attributes(op.name, {{"pad_width", text}}).tuple("pad_width");
  op.check(flat.size() % 2 == 0, "pad_width", "two widths for each axis");
  std::vector<PadWidth> widths;
  for (std::size_t i = 0; i < flat.size(); i += 2) {
    widths.push_back({flat[i], flat[i + 1]});
  }
  return widths;
}

void pad_row(Op& op) {
  const std::vector<PadWidth> widths = read_widths(op);
  const std::string_view mode = op.choice("mode", {"constant", "edge", "reflect"});
  const double value = op.real("constant_value", op.real("constant_values", 0));
  op.choice("reflect_type", {"even"});
  op.settings = mode;
  op.run = [=](const Call& x) {
    if (mode == "constant") {
      return pad(x[0], widths, astype(asarray(value), x[0].dtype()));
    }
    return pad(x[0], widths, mode == "edge" ? PadMode::edge : PadMode::reflect);
  };
}

}  // namespace

Rows slicing_rows() {
  return {
      {"Concat concat _npi_concatenate", concat_row},
      {"stack _npi_stack", stack_row},
      {"_npi_vstack", [](Op& op) { joins(op, 0, as_rows); }},
      {"_npi_hstack", [](Op& op) { joins(op, 1, at_least_vector); }},
      {"_npi_column_stack", [](Op& op) { joins(op, 1, as_columns); }},
      {"_npi_dstack", [](Op& op) { joins(op, 2, as_layers); }},
      {"SliceChannel split _npx_slice_channel", slice_channel},
      {"_split_v2 _npi_split _npi_array_split", split_row},
      {"slice crop _npi_slice _npx_slice", slice},
      {"_slice_assign _crop_assign _npi_slice_assign", slice_assign},
      {"_slice_assign_scalar _crop_assign_scalar _npi_slice_assign_scalar", slice_assign_number},
      {"slice_axis", slice_axis},
      {"slice_like _npx_slice_like", slice_like},
      {"tile _npi_tile", tile_row},
      {"repeat _np_repeat _npi_repeat _npi_repeats", repeat_row},
      {"reverse flip _npi_flip", reverse},
      {"_np_roll _npi_roll", roll_row},
      {"Pad pad _npx_pad _npi_pad", pad_row},
  };
}

}  // namespace glueball::mxnet
