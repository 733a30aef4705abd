
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/sorting.h"
#include "glueball/ops/trailing_axes.h"
#include "glueball/ops/unique.h"

namespace glueball::onnx {
namespace {

/// The positions on `axis` of `x`, shaped to broadcast against its first `rank` axes.
Tensor coordinates(const Tensor& x, int axis, int rank) {
  return with_trailing_axes(arange(x.size(axis)), rank - 1 - axis);
}

void gather_row(Op& op) {
  op.takes(2);
  op.run = [axis = op.axis("axis", 0)](const Call& x) { return take(x[0], x[1], axis); };
}

/// The indices may be shorter than the data on the other axes, and do not broadcast.
void gather_elements_row(Op& op) {
  op.takes(2);
  op.run = [axis = op.axis("axis", 0)](const Call& x) {
    expect_rank("indices", x[1], x[0].rank());
    std::vector<Index> part;
    for (const Size size : x[1].shape()) {
      part.emplace_back(Slice(0, size));
    }
    part[normalize_axis("axis", axis, x[0].rank())] = Slice();
    return take_along_axis(subscript(x[0], part), x[1], axis);
  };
}

/// What selects the slices whose coordinates, after `batch_axes`, are the rows of `indices`.
std::vector<Index> listed_places(const Tensor& indices, int batch_axes) {
  expect_least_rank("indices", indices, batch_axes + 1);
  if (!is_integer(indices.dtype())) {
    fail<TypeError>("its indices must be integers, but are {}", indices.dtype());
  }
  const std::int64_t width = indices.size(-1);
  if (width < 1 || width > max_rank) {
    fail("the last axis of its indices {} must have a place for each indexed axis",
         indices.shape());
  }
  std::vector<Index> places;
  places.reserve(batch_axes + width);
  for (int axis = 0; axis < batch_axes; ++axis) {
    places.emplace_back(coordinates(indices, axis, indices.rank() - 1));
  }
  for (const Tensor& column : unstack(indices, -1)) {
    places.emplace_back(column);
  }
  return places;
}

void gather_nd_row(Op& op) {
  op.takes(2);
  const int batch_axes = op.axis("batch_dims", 0);
  op.check(batch_axes >= 0 && batch_axes < max_rank, "batch_dims", "a number of axes");
  op.run = [=](const Call& x) { return subscript(x[0], listed_places(x[1], batch_axes)); };
}

/// The vector `data`, with `values` combined into its elements at `places`, which may repeat.
Tensor combine_at(Tensor data, const Tensor& places, const Tensor& values, Binary combine) {
  const Tensor order = argsort(places);
  const Tensor sorted = take(places, order);
  // By doubling, the last value for each place comes to stand for all of them, and that one stays.
  Tensor running = take(values, order);
  for (std::int64_t shift = 1; shift < places.size(); shift *= 2) {
    const Slice early(0, -shift);
    const Slice late(shift, {});
    const Tensor combined = combine(running[early], running[late]);
    assign(running, late, where(sorted[early] == sorted[late], combined, running[late]));
  }
  const Tensor results = combine(take(data, sorted), running);
  return assign(data, sorted, results);
}

/// The same with the mean of each element and its values, which for integers is rounded down.
Tensor average_at(const Tensor& data, const Tensor& places, const Tensor& values) {
  const bool is_real = is_floating(data.dtype());
  const DType whole = is_unsigned(data.dtype()) ? DType::uint64 : DType::int64;
  const DType wide = is_real ? DType::float64 : whole;
  const Tensor totals = index_add(astype(data, wide), places, astype(values, wide));
  const Tensor counts = index_add(ones_like(totals), places, 1);
  return astype(is_real ? totals / counts : floor_divide(totals, counts), data.dtype());
}

/// How a scatter writes.
class Scatter {
 public:
  explicit Scatter(Op& op)
      : reduction_(op.choice("reduction", {"none", "add", "mul", "max", "min", "mean"})) {
    op.takes(3);
  }

  Tensor operator()(Tensor data, std::span<const Index> places, const Tensor& updates) const {
    if (reduction_ == "none") {
      return assign(data, places, updates);
    }
    const Shape shape = data.shape();
    const Tensor positions = subscript(reshape(arange(data.size()), shape), places);
    const Tensor flat = reshape(positions, {-1});
    const Tensor values = reshape(broadcast_to(updates, positions.shape()), {-1});
    if (reduction_ == "add") {
      return reshape(index_add(reshape(data, {-1}), flat, values), shape);
    }
    if (reduction_ == "mean") {
      return reshape(average_at(reshape(data, {-1}), flat, values), shape);
    }
    const Binary extreme = reduction_ == "max" ? maximum : minimum;
    const Binary combine = reduction_ == "mul" ? multiply : extreme;
    return reshape(combine_at(reshape(data, {-1}), flat, values, combine), shape);
  }

 private:
  std::string_view reduction_;
};

void scatter_elements_row(Op& op) {
  op.run = [scatter = Scatter(op), axis = op.axis("axis", 0)](const Call& x) {
    const int rank = x[0].rank();
    expect_rank("indices", x[1], rank);
    const int along = normalize_axis("axis", axis, rank);
    std::vector<Index> places;
    places.reserve(rank);
    for (int i = 0; i < rank; ++i) {
      places.emplace_back(i == along ? in_dtype(x[1], DType::int64) : coordinates(x[1], i, rank));
    }
    return scatter(x[0], places, x[2]);
  };
}

void scatter_nd_row(Op& op) {
  op.run = [scatter = Scatter(op)](const Call& x) {
    return scatter(x[0], listed_places(x[1], 0), x[2]);
  };
}

void tensor_scatter_row(Op& op) {
  op.takes(2, 3);
  const bool wraps = op.choice("mode", {"linear", "circular"}) == "circular";
  op.run = [wraps, axis = op.axis("axis", -2)](const Call& x) {
    if (normalize_axis("axis", axis, x[0].rank()) == 0) {
      fail("the axis must not be the first, which is the batch");
    }
    Tensor cache = moveaxis(x[0], {axis}, {1});
    const Tensor update = moveaxis(x[1], {axis}, {1});
    Tensor steps = arange(update.size(1));
    if (x.has(2)) {
      steps = expand_dims(x[2], -1) + steps;
    }
    assign(cache, {coordinates(cache, 0, 2), wraps ? steps % cache.size(1) : steps}, update);
    return moveaxis(cache, {1}, {axis});
  };
}

void reverse_sequence_row(Op& op) {
  op.takes(2);
  const Dims axes = {op.axis("batch_axis", 1), op.axis("time_axis", 0)};
  op.run = [=](const Call& x) {
    expect_rank("sequence_lens", x[1], 1);
    const Tensor data = moveaxis(x[0], axes, {0, 1});
    const Tensor steps = arange(data.size(1));
    const Tensor sources =
        where(sequence_mask(x[1], data.size(1)), expand_dims(x[1], -1) - 1 - steps, steps);
    return moveaxis(take_along_axis(data, with_trailing_axes(sources, data.rank() - 2), 1), {0, 1},
                    axes);
  };
}

Tensor nonzero_places(const Tensor& x) {
  return x.rank() > 0 ? stack(nonzero(x)) : stack(nonzero(expand_dims(x, 0)))[Slice(0, 0)];
}

void compress_row(Op& op) {
  op.takes(2);
  const bool flattens = !op.has("axis");
  op.run = [flattens, axis = op.axis("axis", 0)](const Call& x) {
    expect_rank("condition", x[1], 1);
    return take(flattens ? reshape(x[0], {-1}) : x[0], nonzero(x[1])[0], axis);
  };
}

void top_k_row(Op& op) {
  op.takes(op.opset < 10 ? 1 : 2);
  op.outputs = 2;
  // Without it the order is free.
  op.ignore({"sorted"});
  const std::int64_t k = op.opset < 10 ? op.integer("k") : 0;
  const TopKOptions options = {.axis = op.axis("axis", -1), .largest = op.flag("largest", true)};
  op.run = [=](const Call& x) -> Outputs {
    const TopK top = topk(x[0], x.has(1) ? x.single_size(1) : Size(k), options);
    return {top.values, top.indices};
  };
}

/// An integer for each slice of `x` on its first axis, in the order of the slices as words.
Tensor slice_keys(const Tensor& x) {
  const Size count = x.size(0);
  Tensor keys = zeros({count}, DType::int64);
  for (const Tensor& column : unstack(reshape(x, {count, size_between(x, 1, x.rank())}), 1)) {
    keys = unique_inverse(keys * count + unique_inverse(column).inverse_indices).inverse_indices;
  }
  return keys;
}

void unique_row(Op& op) {
  op.outputs = 4;
  const bool flattens = !op.has("axis");
  const int axis = op.axis("axis", 0);
  op.run = [=, sorted = op.flag("sorted", true)](const Call& x) -> Outputs {
    const Tensor data = flattens ? reshape(x[0], {-1}) : x[0];
    UniqueAll found = unique_all(data.rank() == 1 ? data : slice_keys(moveaxis(data, {axis}, {0})));
    if (!sorted) {
      const Tensor order = argsort(found.indices);
      found.indices = take(found.indices, order);
      found.inverse_indices = take(argsort(order), found.inverse_indices);
      found.counts = take(found.counts, order);
    }
    return {take(data, found.indices, axis), found.indices, found.inverse_indices, found.counts};
  };
}

}  // namespace

Rows indexing_rows() {
  return {
      {"Compress", 9, compress_row},
      {"Gather", 1, gather_row},
      {"GatherElements", 11, gather_elements_row},
      {"GatherND", 11, gather_nd_row},
      {"NonZero", 9, unary<nonzero_places>},
      {"ReverseSequence", 10, reverse_sequence_row},
      {"Scatter", 9, scatter_elements_row},
      {"ScatterElements", 11, scatter_elements_row},
      {"ScatterND", 11, scatter_nd_row},
      {"TensorScatter", 24, tensor_scatter_row},
      {"TopK", 1, top_k_row},
      {"Unique", 11, unique_row},
  };
}

}  // namespace glueball::onnx
