// The same elements under other axes.

#include "glueball/ops/shape.h"

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/rearranging.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

/// The numbers in a target shape that are not sizes. -1 is "the rest" in both dialects.
struct Codes {
  std::int64_t copy;
  std::int64_t copy_all;
  std::int64_t merge;
  std::int64_t split;
  std::optional<std::int64_t> drop;
};

constexpr Codes classic_codes = {.copy = 0, .copy_all = -2, .merge = -3, .split = -4};
constexpr Codes numpy_codes = {.copy = -2, .copy_all = -4, .merge = -5, .split = -6, .drop = -3};

/// A target shape, which is read while a cursor moves over the axes of the operand.
struct Target {
  Shape resolve(const Shape& given) const;

  Dims entries;
  Codes codes;
  bool from_the_right;
};

Shape Target::resolve(const Shape& given) const {
  Shape sizes = given;
  Dims list = entries;
  if (from_the_right) {
    std::reverse(sizes.begin(), sizes.end());
    std::reverse(list.begin(), list.end());
  }
  const auto check = [&](bool holds) {
    if (!holds) {
      fail("Reshape: cannot apply the codes {} to the shape {}", entries, given);
    }
  };
  std::size_t cursor = 0;
  const auto next = [&] {
    check(cursor < sizes.size());
    return sizes[cursor++];
  };
  Shape result;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == codes.copy) {
      result.push_back(next());
    } else if (list[i] == codes.copy_all) {
      while (cursor < sizes.size()) {
        result.push_back(next());
      }
    } else if (list[i] == codes.merge) {
      const Size first = next();
      result.push_back(first * next());
    } else if (list[i] == codes.split) {
      check(i + 2 < list.size());
      const Size whole = next();
      const std::int64_t outer = list[++i];
      const std::int64_t inner = list[++i];
      check(std::max(outer, inner) > 0 && std::min(outer, inner) >= -1);
      const Shape parts = {outer == -1 ? whole / inner : Size(outer),
                           inner == -1 ? whole / outer : Size(inner)};
      check(parts[0] * parts[1] == whole);
      result.append(parts.begin(), parts.end());
    } else if (list[i] == codes.drop) {
      check(next() == 1);
    } else {
      check(list[i] >= -1);
      result.push_back(list[i]);
      ++cursor;
    }
  }
  if (from_the_right) {
    std::reverse(result.begin(), result.end());
  }
  return result;
}

/// Fills in the one size of a weight that only its count of elements decides.
void keeps_count(ShapeInference& shapes) {
  std::optional<Dims> shape = shapes.get(operand(0));
  const std::optional<Dims> result = shapes.get(output());
  if (!shape || !symbol::is_complete(result) ||
      std::count(shape->begin(), shape->end(), unknown_size) != 1) {
    return;
  }
  std::int64_t& open = *std::find(shape->begin(), shape->end(), unknown_size);
  open = 1;
  check_shape("Reshape", *shape);
  check_shape("Reshape", *result);
  if (product(*shape) > 0) {
    open = product(*result) / product(*shape);
    shapes.require(operand(0), *shape);
  }
}

void reshapes(Op& op, const Target& target) {
  op.settings = to_string(target.entries);
  op.shapes = keeps_count;
  op.run = [=](const Call& x) { return reshape(x[0], target.resolve(x[0].shape())); };
}

void reshape_row(Op& op) {
  Target target = {op.tuple("shape", {}), classic_codes, op.flag("reverse", false)};
  const Dims older = op.tuple("target_shape", {});
  const bool keeps_first = op.flag("keep_highest", false);
  if (target.entries.empty()) {
    op.check(!older.empty(), "shape", "a shape");
    target = {older, classic_codes, false};
    // There a 0 was the rest.
    std::replace(target.entries.begin(), target.entries.end(), 0, -1);
    if (keeps_first) {
      target.entries[0] = classic_codes.copy;
    }
  }
  reshapes(op, target);
}

void numpy_reshape(Op& op) {
  op.choice("order", {"C"});
  reshapes(op, {op.tuple("newshape"), numpy_codes, op.flag("reverse", false)});
}

void reshape_like(Op& op) {
  const int own_first = read_axis(op, "lhs_begin", 0);
  const int other_first = read_axis(op, "rhs_begin", 0);
  const std::optional<int> own_end = optional_axis(op, "lhs_end");
  const std::optional<int> other_end = optional_axis(op, "rhs_end");
  op.inputs = {"lhs", "rhs"};
  op.types = keeps_dtype;
  op.run = [=](const Call& x) {
    const Shape own = x[0].shape();
    const Shape other = x[1].shape();
    const auto range = [](const Shape& shape, int first, std::optional<int> end) {
      const int rank = static_cast<int>(shape.size());
      const int from = first < 0 ? first + rank : first;
      const int to = end && *end < 0 ? *end + rank : end.value_or(rank);
      if (from < 0 || from > to || to > rank) {
        fail("reshape_like: the shape {} has no axes from {} up to {}", shape, from, to);
      }
      return std::pair(shape.begin() + from, shape.begin() + to);
    };
    const auto [cut, rest] = range(own, own_first, own_end);
    const auto [first, last] = range(other, other_first, other_end);
    Shape shape(own.begin(), cut);
    shape.append(first, last);
    shape.append(rest, own.end());
    return reshape(x[0], shape);
  };
}

void flatten_row(Op& op) {
  op.run = [](const Call& x) {
    return x[0].rank() < 2 ? reshape(x[0], {-1, 1}) : flatten(x[0], 1);
  };
}

void expand_dims_row(Op& op) {
  op.check(op.has("axis"), "axis", "an axis");
  op.run = [axis = read_axis(op, "axis", 0)](const Call& x) { return expand_dims(x[0], axis); };
}

void squeeze_row(Op& op) {
  const std::optional<Dims> stated = op.optional_tuple("axis");
  // In its first releases it took a list of inputs.
  op.ignore({"num_args"});
  op.run = [=, has_scalars = is_numpy(op)](const Call& x) {
    Dims axes = stated.value_or(Dims());
    for (int axis = 0; !stated && axis < x[0].rank(); ++axis) {
      if (x[0].size(axis) == 1) {
        axes.push_back(axis);
      }
    }
    return has_scalars ? squeeze(x[0], axes) : at_least_vector(squeeze(x[0], axes));
  };
}

void transpose_row(Op& op) {
  const Dims axes = op.tuple("axes", {});
  op.settings = axes.empty() ? "" : to_string(axes);
  op.run = [=](const Call& x) { return axes.empty() ? transpose(x[0]) : permute_dims(x[0], axes); };
}

void swap_axes(Op& op) {
  const int first = read_axis(op, "dim1", 0);
  const int second = read_axis(op, "dim2", 0);
  op.run = [=](const Call& x) { return swapaxes(x[0], first, second); };
}

void move_axes(Op& op) {
  const Dims source = op.tuple("source");
  const Dims destination = op.tuple("destination");
  op.run = [=](const Call& x) { return moveaxis(x[0], source, destination); };
}

void broadcast_to_row(Op& op) {
  const Dims target = op.tuple("shape", {});
  std::int64_t keep = op.context.numpy_shape ? -1 : 0;
  keep = is_numpy(op) ? numpy_codes.copy : keep;
  op.run = [=](const Call& x) {
    Shape shape = target;
    for (int axis = 0; axis < std::ssize(target); ++axis) {
      if (target[axis] == keep) {
        shape[axis] = x[0].size(axis - static_cast<int>(target.size()));
      }
    }
    return broadcast_to(x[0], shape);
  };
}

void broadcast_axis(Op& op) {
  const Dims axes = op.tuple("axis", {});
  const Dims sizes = op.tuple("size", {});
  op.check(sizes.size() == axes.size(), "size", "a size for each axis");
  op.run = [=](const Call& x) {
    Shape shape = x[0].shape();
    for (std::size_t i = 0; i < axes.size(); ++i) {
      shape[normalize_axis("broadcast_axis", axes[i], x[0].rank())] = sizes[i];
    }
    return broadcast_to(x[0], shape);
  };
}

void broadcast_like(Op& op) {
  const Dims own = op.tuple("lhs_axes", {});
  const Dims other = op.tuple("rhs_axes", {});
  op.check(own.size() == other.size(), "rhs_axes", "an axis for each of lhs_axes");
  op.inputs = {"lhs", "rhs"};
  op.types = keeps_dtype;
  op.run = [=](const Call& x) {
    Shape shape = x[own.empty() ? 1 : 0].shape();
    for (std::size_t i = 0; i < own.size(); ++i) {
      shape[normalize_axis("broadcast_like", own[i], x[0].rank())] =
          x[1].size(normalize_axis("broadcast_like", other[i], x[1].rank()));
    }
    return broadcast_to(x[0], shape);
  };
}

void move_blocks(Op& op) {
  const Size block = op.integer("block_size");
  op.check(block >= 1 && block <= 1 << 20, "block_size", "at least 1");
  op.run = [=, name = op.name](const Call& x) {
    if (x[0].rank() != 4) {
      fail("{}: takes a tensor of 4 axes, but got {}", name, x[0].shape());
    }
    const Shape shape = x[0].shape();
    const auto [n, c, h, w] = std::array{shape[0], shape[1], shape[2], shape[3]};
    if (name == "depth_to_space") {
      const Size depth = c / (block * block);
      const Tensor blocks = reshape(x[0], {n, block, block, depth, h, w});
      return reshape(permute_dims(blocks, {0, 3, 4, 1, 5, 2}), {n, depth, h * block, w * block});
    }
    const Tensor blocks = reshape(x[0], {n, c, h / block, block, w / block, block});
    return reshape(permute_dims(blocks, {0, 3, 5, 1, 2, 4}),
                   {n, c * block * block, h / block, w / block});
  };
}

}  // namespace

Rows shape_rows() {
  return {
      {"Reshape reshape", reshape_row},
      {"_np_reshape _npx_reshape _npi_reshape", numpy_reshape},
      {"reshape_like _npx_reshape_like", reshape_like},
      {"Flatten flatten _npx_batch_flatten", flatten_row},
      {"expand_dims _npi_expand_dims", expand_dims_row},
      {"squeeze _np_squeeze _npi_squeeze", squeeze_row},
      {"transpose _np_transpose _npi_transpose", transpose_row},
      {"SwapAxis swapaxes _npi_swapaxes", swap_axes},
      {"_np_moveaxis _npi_moveaxis", move_axes},
      {"broadcast_to _npi_broadcast_to _np_broadcast_to", broadcast_to_row},
      {"broadcast_axis broadcast_axes", broadcast_axis},
      {"broadcast_like _npx_broadcast_like", broadcast_like},
      {"depth_to_space", move_blocks},
      {"space_to_depth", move_blocks},
  };
}

}  // namespace glueball::mxnet
