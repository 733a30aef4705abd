
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/size_checks.h"

namespace glueball::onnx {
namespace {

void reshape_row(Op& op) {
  op.takes(2);
  op.run = [copies_zeros = !op.flag("allowzero", false)](const Call& x) {
    Shape shape = x.sizes(1);
    for (int axis = 0; copies_zeros && axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 0) {
        shape[axis] = x[0].size(axis);
      }
    }
    return reshape(x[0], shape);
  };
}

void flatten_row(Op& op) {
  op.run = [axis = op.axis("axis", 1)](const Call& x) {
    const int rank = x[0].rank();
    const int cut = axis == rank ? rank : normalize_axis("axis", axis, rank);
    return reshape(x[0], {size_between(x[0], 0, cut), size_between(x[0], cut, rank)});
  };
}

void squeeze_row(Op& op) {
  op.takes(1, op.opset < 13 ? 1 : 2);
  op.run = [list = op.size_list("axes", 1, 13)](const Call& x) {
    Dims axes = list.integers(x);
    const bool finds_axes = axes.empty();
    for (int axis = 0; finds_axes && axis < x[0].rank(); ++axis) {
      if (x[0].size(axis) == 1) {
        axes.push_back(axis);
      }
    }
    return squeeze(x[0], axes);
  };
}

void unsqueeze_row(Op& op) {
  op.takes(op.opset < 13 ? 1 : 2);
  const SizeList list = op.size_list("axes", 1, 13);
  op.check(list.given(), "axes", "given");
  op.run = [=](const Call& x) {
    const Dims given = list.integers(x);
    Dims axes = normalize_axes("axes", given, x[0].rank() + static_cast<int>(given.size()));
    std::sort(axes.begin(), axes.end());
    Tensor result = x[0];
    for (const std::int64_t axis : axes) {
      result = expand_dims(result, static_cast<int>(axis));
    }
    return result;
  };
}

void transpose_row(Op& op) {
  op.run = [order = op.optional_integers("perm")](const Call& x) {
    return order ? permute_dims(x[0], *order) : transpose(x[0]);
  };
}

/// The operand and the shape broadcast against each other.
void expand_row(Op& op) {
  op.takes(2);
  op.run = [](const Call& x) {
    Shape shape = x.sizes(1);
    while (std::ssize(shape) < x[0].rank()) {
      shape.insert(shape.begin(), 1);
    }
    check_shape("shape", untraced_dims(shape));
    broadcast_dims("shape", untraced_dims(x[0].shape()), untraced_dims(shape));
    for (int back = 1; back <= x[0].rank(); ++back) {
      Size& size = shape[shape.size() - back];
      size = broadcast_size(x[0].size(-back), size);
    }
    return broadcast_to(x[0], shape);
  };
}

void tile_row(Op& op) {
  op.takes(2);
  op.run = [](const Call& x) {
    const Shape counts = x.sizes(1);
    expect_length("repeats", counts.size(), x[0].rank());
    return tile(x[0], counts);
  };
}

void concat_row(Op& op) {
  op.variadic();
  op.run = [axis = op.axis("axis")](const Call& x) { return concat(x.all(), axis); };
}

/// Where pieces of `sizes` meet, which must fill an axis of `length`.
Shape cuts_between(const Shape& sizes, Size length) {
  Shape cuts;
  Size end = 0;
  for (const Size size : sizes) {
    end = end + size;
    cuts.push_back(end);
  }
  const auto is_negative = [](Size size) { return size.untraced() < 0; };
  if (end != length || std::ranges::any_of(sizes, is_negative)) {
    fail("pieces of the sizes {} do not make up an axis of {}", sizes, length);
  }
  cuts.pop_back();
  return cuts;
}

void split_row(Op& op) {
  op.takes(1, op.opset < 13 ? 1 : 2);
  const int axis = op.axis("axis", 0);
  const SizeList list = op.size_list("split", 1, 13);
  const bool may_be_uneven = op.has("num_outputs");
  const std::int64_t count = read_count(op, "num_outputs", 1, op.output_count());
  op.check(count == op.output_count(), "num_outputs", "the number of outputs");
  op.outputs = op.output_count();
  op.run = [=](const Call& x) -> Outputs {
    const Size length = x[0].size(axis);
    if (const Shape sizes = list.sizes(x); !sizes.empty()) {
      expect_length("split", sizes.size(), count);
      return split_at(x[0], cuts_between(sizes, length), axis);
    }
    if (!may_be_uneven) {
      return split(x[0], count, axis);
    }
    Shape cuts;
    for (std::int64_t i = 1; i < count; ++i) {
      cuts.push_back((length + count - 1) / count * i);
    }
    return split_at(x[0], cuts, axis);
  };
}

void slice_row(Op& op) {
  op.opset < 10 ? op.takes(1) : op.takes(3, 5);
  const std::array lists = {op.size_list("starts", 1, 10), op.size_list("ends", 2, 10),
                            op.size_list("axes", 3, 10)};
  op.check(lists[0].given(), "starts", "given");
  op.run = [=](const Call& x) {
    const Shape starts = lists[0].sizes(x);
    const Shape ends = lists[1].sizes(x);
    const int count = static_cast<int>(starts.size());
    const Shape steps = x.has(4) ? x.sizes(4) : Shape(Dims(count, 1));
    const Dims axes = normalize_axes(
        "axes", lists[2].given() ? lists[2].integers(x) : axis_range(0, count), x[0].rank());
    expect_length("ends", ends.size(), count);
    expect_length("axes", axes.size(), count);
    expect_length("steps", steps.size(), count);
    std::vector<Index> indices(x[0].rank(), Slice());
    for (int i = 0; i < count; ++i) {
      // Going backwards from before the first element gives that one, where Python gives none.
      const Size start =
          steps[i] < 0 ? max_size(starts[i], -x[0].size(static_cast<int>(axes[i]))) : starts[i];
      indices[axes[i]] = Slice(start, ends[i], steps[i]);
    }
    return subscript(x[0], indices);
  };
}

/// `x` without what the negative ones of `widths` remove.
Tensor crop(const Tensor& x, const std::vector<PadWidth>& widths) {
  std::vector<Index> kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto& [before, after] = widths[axis];
    const Size start = max_size(-before, 0);
    const Size stop = x.size(axis) + min_size(after, 0);
    if (stop < start) {
      fail("the pads {} and {} remove more than axis {} of {} has", before, after, axis, x.shape());
    }
    kept.emplace_back(Slice(start, stop));
  }
  return subscript(x, kept);
}

/// `widths` with 0 for the negative ones.
std::vector<PadWidth> additions(std::vector<PadWidth> widths) {
  for (auto& [before, after] : widths) {
    before = max_size(before, 0);
    after = max_size(after, 0);
  }
  return widths;
}

PadMode read_pad_mode(Op& op) {
  const std::string_view mode = op.choice("mode", {"constant", "edge", "reflect", "wrap"});
  if (mode == "constant" || mode == "edge") {
    return mode == "edge" ? PadMode::edge : PadMode::constant;
  }
  return mode == "wrap" ? PadMode::wrap : PadMode::reflect;
}

void pad_row(Op& op) {
  op.opset < 11 ? op.takes(1) : op.takes(2, op.opset < 18 ? 3 : 4);
  op.fixed({2});
  const PadMode mode = read_pad_mode(op);
  const SizeList list = op.size_list("pads", 1, 11);
  const double value = op.opset < 11 ? op.real("value", 0) : 0;
  op.run = [=](const Call& x) {
    const Dims axes =
        x.has(3) ? normalize_axes("axes", x.integers(3), x[0].rank()) : axis_range(0, x[0].rank());
    const Shape pads = list.sizes(x);
    expect_length("pads", pads.size(), 2 * axes.size());
    std::vector<PadWidth> widths(x[0].rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      widths[axes[i]] = {pads[i], pads[axes.size() + i]};
    }
    const bool crops = std::ranges::any_of(pads, [](Size width) { return width < 0; });
    // A border copies only what is kept, but a constant one may be cut into from the other end.
    if (mode != PadMode::constant) {
      return crops ? pad(crop(x[0], widths), additions(widths), mode) : pad(x[0], widths, mode);
    }
    const Tensor filling = x.has(2) ? as_scalar(x[2]) : full({}, value, x[0].dtype());
    return crops ? crop(pad(x[0], additions(widths), filling), widths) : pad(x[0], widths, filling);
  };
}

void center_crop_pad_row(Op& op) {
  op.takes(2);
  op.run = [given = op.integers("axes", {})](const Call& x) {
    const Dims axes = axes_or_all(given, x[0]);
    const Shape sizes = x.sizes(1);
    expect_length("shape", sizes.size(), axes.size());
    std::vector<PadWidth> widths(x[0].rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const Size growth = sizes[i] - x[0].size(static_cast<int>(axes[i]));
      const Size before = max_size(growth, 0) / 2 - max_size(-growth, 0) / 2;
      widths[axes[i]] = {before, growth - before};
    }
    return pad(crop(x[0], widths), additions(widths), zeros({}, x[0].dtype()));
  };
}

/// The attributes of `DepthToSpace` and `SpaceToDepth`.
struct Blocks {
  explicit Blocks(Op& op)
      : side(read_count(op, "blocksize")),
        channels_first(op.choice("mode", {"DCR", "CRD"}) == "CRD") {}

  std::int64_t side;
  /// Whether the places of a block are next to each other among the channels.
  bool channels_first;
};

void depth_to_space_row(Op& op) {
  op.run = [blocks = Blocks(op)](const Call& x) {
    expect_rank("input", x[0], 4);
    const Shape in = x[0].shape();
    const Size side = blocks.side;
    const Size channels = in[1] / (side * side);
    const Tensor tiles =
        blocks.channels_first
            ? permute_dims(reshape(x[0], {in[0], channels, side, side, in[2], in[3]}),
                           {0, 4, 2, 5, 3, 1})
            : permute_dims(reshape(x[0], {in[0], side, side, channels, in[2], in[3]}),
                           {0, 4, 1, 5, 2, 3});
    return moveaxis(reshape(tiles, {in[0], in[2] * side, in[3] * side, channels}), {-1}, {1});
  };
}

void space_to_depth_row(Op& op) {
  op.run = [blocks = Blocks(op)](const Call& x) {
    expect_rank("input", x[0], 4);
    const Shape in = x[0].shape();
    const Size side = blocks.side;
    const Size rows = in[2] / side;
    const Size columns = in[3] / side;
    const Tensor tiles =
        permute_dims(reshape(x[0], {in[0], in[1], rows, side, columns, side}),
                     blocks.channels_first ? Dims{0, 2, 4, 1, 3, 5} : Dims{0, 2, 4, 3, 5, 1});
    return moveaxis(flatten(tiles, 3), {-1}, {1});
  };
}

}  // namespace

Rows shape_rows() {
  return {
      {"CenterCropPad", 18, center_crop_pad_row},
      {"Concat", 4, concat_row},
      {"DepthToSpace", 1, depth_to_space_row},
      {"Expand", 8, expand_row},
      {"Flatten", 1, flatten_row},
      {"Pad", 2, pad_row},
      {"Reshape", 5, reshape_row},
      {"Slice", 1, slice_row},
      {"SpaceToDepth", 1, space_to_depth_row},
      {"Split", 2, split_row},
      {"Squeeze", 1, squeeze_row},
      {"Tile", 6, tile_row},
      {"Transpose", 1, transpose_row},
      {"Unsqueeze", 1, unsqueeze_row},
  };
}

}  // namespace glueball::onnx
