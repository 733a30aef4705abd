#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/boxes.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"

namespace glueball::onnx::exporting {
namespace {

constexpr double lowest = -std::numeric_limits<double>::infinity();
constexpr ReduceOptions keep = {.keepdims = true};

// ONNX's own suppression has a score for each class, reorders a box's corners and pads nothing. So
// this is a loop, in which each round keeps the best box left and drops those that it covers.
Tensor suppression(const Tensors& x, const Attributes& a) {
  const Tensor scores = widen(x[1]);
  const Tensor takes_part = scores > a.real("score_threshold");
  const Size candidates = min_size(scores.size(-1), a.size("candidates"));
  const Tensor order = topk(where(takes_part, scores, lowest), candidates).indices;
  const Tensor boxes = take_along_axis(widen(x[0]), expand_dims(order, -1), -2);
  const Tensor classes = take_along_axis(broadcast_to(x[2], scores.shape()), order);
  const Tensor places = arange(candidates);
  const Tensor slots = arange(a.size("count"));

  // The state is which boxes are left, the result so far, and the next slot of that.
  const auto round = [&](const Tensors& state) {
    const Tensor best = argmax(state[0], -1, keep);
    const Tensor box = take_along_axis(boxes, expand_dims(best, -1), -2);
    const Tensor overlaps = squeeze(box_iou(box, boxes), {-2}) > a.real("iou_threshold");
    const Tensor covered = overlaps & (classes == take_along_axis(classes, best));
    const Tensor found = take_along_axis(state[0], best);
    const Tensor fills = found & (slots == state[2]);
    return Tensors{state[0] & ~(covered | (places == best)),
                   where(fills, take_along_axis(order, best), state[1]), state[2] + 1};
  };
  Shape shape = scores.shape();
  shape.back() = a.size("count");
  const Tensors first = {take_along_axis(takes_part, order), full(shape, -1), full({}, 0)};
  return while_loop([](const Tensors& state) { return any(state[0]); }, round, first,
                    {.max_iterations = a.size("count")})[1];
}

Tensors matching(const Tensors& x, const Attributes& a) {
  const Tensor scores = widen(x[0]);
  const Tensor rows = arange(scores.size(-2));
  const Tensor columns = arange(scores.size(-1));
  const Tensor eligible = where(scores > a.real("threshold"), scores, lowest);

  const auto round = [&](const Tensors& partners) {
    const Tensor free_rows = expand_dims(partners[0] < 0, -1);
    const Tensor free_cells = free_rows & expand_dims(partners[1] < 0, -2);
    const Tensor cells = flatten(where(free_cells, eligible, lowest), -2, -1);
    const Tensor best = argmax(cells, -1, keep);
    const Tensor found = take_along_axis(cells, best) > lowest;
    const Tensor row = floor_divide(best, scores.size(-1));
    const Tensor column = best % scores.size(-1);
    return Tensors{where(found & (rows == row), column, partners[0]),
                   where(found & (columns == column), row, partners[1])};
  };
  const auto unpaired = [&](int other_axis) {
    Shape shape = scores.shape();
    shape.erase(shape.end() + other_axis);
    return full(shape, -1);
  };
  const Size rounds = min_size(min_size(scores.size(-2), scores.size(-1)), a.size("limit"));
  const Tensors first = {unpaired(-1), unpaired(-2)};
  return while_loop([](const Tensors& partners) { return any(partners[0] < 0); }, round, first,
                    {.max_iterations = rounds});
}

/// The sample of each box, with 0 for one that is only padding.
Wire images_of(Builder& b, const Step& s) {
  return b.add("Max", {b.cast(s[2], DType::int64), b.number(0)});
}

Wire without_padding(Builder& b, const Step& s, const Wire& bins) {
  const Wire is_padding = b.add("Less", {b.cast(s[2], DType::int64), b.number(0)});
  const Wire column = b.add("Unsqueeze", {is_padding, b.integers({1, 2, 3})});
  return b.add("Where", {column, b.number(0, bins.dtype), bins});
}

Wires roi_align_row(Builder& b, const Step& s) {
  const DType dtype = compute_dtype(s.dtype());
  const Dims size = s.list("output_size");
  const Wire bins = b.add(
      "RoiAlign", {b.cast(s[0], dtype), b.cast(s[1], dtype), images_of(b, s)},
      {{"output_height", size[0]},
       {"output_width", size.back()},
       {"spatial_scale", s.real("spatial_scale")},
       {"sampling_ratio", s.integer("sampling_ratio")},
       {"coordinate_transformation_mode", s.flag("aligned") ? "half_pixel" : "output_half_pixel"}});
  return {without_padding(b, s, bins)};
}

Wires roi_max_pool_row(Builder& b, const Step& s) {
  const DType dtype = compute_dtype(s.dtype());
  const Dims size = s.list("output_size");
  const Wire images = b.add("Unsqueeze", {b.cast(images_of(b, s), dtype), b.integers({1})});
  const Wire regions = b.add("Concat", {images, b.cast(s[1], dtype)}, {{"axis", 1}});
  const Wire bins = b.add(
      "MaxRoiPool", {b.cast(s[0], dtype), regions},
      {{"pooled_shape", Dims{size[0], size.back()}}, {"spatial_scale", s.real("spatial_scale")}});
  return {without_padding(b, s, bins)};
}

}  // namespace

Rows detection_rows() {
  return {
      {"greedy_match", decomposed(matching)},
      {"non_max_suppression", decomposed(suppression)},
      {"roi_align", roi_align_row},
      {"roi_max_pool", roi_max_pool_row},
  };
}

}  // namespace glueball::onnx::exporting
