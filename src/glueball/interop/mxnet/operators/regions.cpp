#include "glueball/ops/regions.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/boxes.h"
#include "glueball/ops/contraction.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

// The operators of two-stage detectors. A region is the number of its image, and then a box.

struct Regions {
  Tensor images;
  Tensor boxes;
};

Regions regions_of(std::string_view who, const Call& x) {
  expect_images(who, x[0]);
  expect_shape(who, "rois", x[1], {unknown_size, 5});
  return {.images = astype(x[1][{Slice(), 0}], DType::int64),
          .boxes = detach(x[1])[{Slice(), Slice(1, 5)}]};
}

void align(Op& op) {
  const RoiAlignOptions options = {
      .output_size = read_pair(op, "pooled_size", 1),
      .spatial_scale = read_threshold(op, "spatial_scale"),
      .sampling_ratio = std::max<std::int64_t>(op.integer("sample_ratio", -1), 0),
      .aligned = op.flag("aligned", false)};
  const bool by_position = op.flag("position_sensitive", false);
  op.inputs = {"data", "rois"};
  op.run = [=](const Call& x) {
    const Regions regions = regions_of("ROIAlign", x);
    Tensor pooled = roi_align(x[0], regions.boxes, maximum(regions.images, -1), options);
    if (!by_position) {
      return pooled;
    }
    // Each bin has channels of its own.
    const std::int64_t bins = product(options.output_size);
    if (x[0].size(1) % bins != 0) {
      fail("ROIAlign: {} bins cannot share out the channels of {}", bins, x[0].shape());
    }
    Shape shape = pooled.shape();
    shape[1] = shape[1] / bins;
    return reshape(diagonal(reshape(pooled, {shape[0], shape[1], bins, bins})), shape);
  };
}

void pooling(Op& op) {
  const Dims size = read_pair(op, "pooled_size", 1);
  const double scale = read_threshold(op, "spatial_scale");
  op.inputs = {"data", "rois"};
  op.run = [=](const Call& x) {
    const auto [images, boxes] = regions_of("ROIPooling", x);
    const Tensor exists = (images >= 0) & (images < x[0].size(0));
    return roi_max_pool(x[0], boxes, where(exists, images, -1), size, scale);
  };
}

/// `PSROIPooling`: the mean of each bin of whole pixels, in channels that are the bin's own.
struct PositionPooling {
  double scale;
  std::int64_t channels;
  std::int64_t bins;
  std::int64_t groups;

  /// The first pixel of each bin on one axis and the one after its last, as (regions, bins).
  struct Edges {
    Tensor first;
    Tensor last;
  };

  Edges edges_of(const Tensor& boxes, int axis, Size size) const {
    const Tensor rounded = trunc(boxes + copysign(0.5, boxes));
    const Tensor start = rounded[{Slice(), axis, newaxis}] * scale;
    const Tensor end = (rounded[{Slice(), axis + 2, newaxis}] + 1) * scale;
    const Tensor cuts = arange(bins + 1) * (maximum(end - start, 0.1) / bins) + start;
    const auto pixels = [&](const Tensor& at) { return clip(astype(at, DType::int64), 0, size); };
    return {.first = pixels(floor(cuts[{Slice(), Slice(0, -1)}])),
            .last = pixels(ceil(cuts[{Slice(), Slice(1, {})}]))};
  }

  Tensor operator()(const Call& x) const {
    const Regions regions = regions_of("PSROIPooling", x);
    expect_shape("PSROIPooling", "data", x[0],
                 {unknown_size, channels * groups * groups, unknown_size, unknown_size});
    const Tensor group = floor_divide(arange(bins) * groups, bins);
    const Tensor channel =
        (reshape(arange(channels), {-1, 1, 1}) * groups + expand_dims(group, 1)) * groups + group;
    const Tensor image = regions.images[{Slice(), newaxis, newaxis, newaxis}];
    const auto down = [](const Tensor& y) { return y[{Slice(), newaxis, Slice(), newaxis}]; };
    const auto across = [](const Tensor& u) { return u[{Slice(), newaxis, newaxis}]; };

    // Four entries of a table of running sums give any bin's sum, and float64 keeps its digits.
    const Tensor table = pad(cumulative_sum(cumulative_sum(astype(x[0], DType::float64), 2), 3),
                             {{0, 0}, {0, 0}, {1, 0}, {1, 0}});
    const Edges ys = edges_of(widen(regions.boxes), 1, x[0].size(2));
    const Edges xs = edges_of(widen(regions.boxes), 0, x[0].size(3));
    const auto above = [&](const Tensor& y) {
      const Tensor whole = table[{image, channel, down(y), across(xs.last)}];
      return whole - table[{image, channel, down(y), across(xs.first)}];
    };
    const Tensor to_last = above(ys.last);
    const Tensor area = down(ys.last - ys.first) * across(xs.last - xs.first);
    return astype((to_last - above(ys.first)) / maximum(area, 1), x[0].dtype());
  }
};

void position_pooling(Op& op) {
  const std::int64_t bins = read_small(op, "pooled_size", 1);
  const std::int64_t groups = read_small(op, "group_size", 0, 0);
  op.inputs = {"data", "rois"};
  op.run = PositionPooling{.scale = read_threshold(op, "spatial_scale"),
                           .channels = read_small(op, "output_dim", 1),
                           .bins = bins,
                           .groups = groups == 0 ? bins : groups};
}

/// `Proposal`. Its boxes include their last pixels, so each is one larger than its corners say.
struct Proposals {
  std::int64_t stride;
  /// The width and the height of each anchor of a cell.
  std::vector<double> sizes;
  SuppressionOptions suppression;
  std::int64_t least_size;
  bool moves_corners;
  bool gives_scores;

  // From `offsets` of (batch, height, width, anchors, 4), for cells at `places`.
  Tensor boxes_of(const Tensor& offsets, const Tensor& places) const {
    const Boxes anchors = {
        .centre = astype(places * (2 * stride) + (stride - 1), offsets.dtype()) / 2,
        .size = reshape(vector_like(offsets, sizes), {-1, 2})};
    const Boxes moved = moves_corners ? anchors : anchors.moved_by(offsets);
    const Tensor corners = Boxes{moved.centre, moved.size - 1}.corners();
    return moves_corners ? corners + offsets : corners;
  }

  Outputs choose(const Tensor& boxes, const Tensor& scores, DType dtype) const {
    const Tensor kept =
        non_max_suppression(boxes + vector_like(boxes, {0, 0, 1, 1}), scores, suppression);
    // Too few are repeated in turn.
    const Tensor turn = arange(kept.size(1)) % sum(kept >= 0, 1, {.keepdims = true});
    const Tensor chosen = take_along_axis(kept, turn, 1);
    const Tensor images = full(kept.shape(), expand_dims(arange(kept.size(0)), 1));
    const Tensor regions = concat({astype(expand_dims(images, 2), boxes.dtype()),
                                   take_along_axis(boxes, expand_dims(chosen, 2), 1)},
                                  2);
    Tensors outputs = {narrow(flatten(regions, 0, 1), dtype)};
    if (gives_scores) {
      outputs.push_back(narrow(expand_dims(flatten(take_along_axis(scores, chosen, 1)), 1), dtype));
    }
    return outputs;
  }

  Outputs operator()(const Call& x) const {
    const std::int64_t count = std::ssize(sizes) / 2;
    expect_shape("Proposal", "cls_prob", x[0],
                 {unknown_size, 2 * count, unknown_size, unknown_size});
    const Shape shape = x[0].shape();
    expect_shape("Proposal", "bbox_pred", x[1],
                 {shape[0].untraced(), 4 * count, shape[2].untraced(), shape[3].untraced()});
    expect_shape("Proposal", "im_info", x[2], {shape[0].untraced(), 3});
    const Tensor scores = moveaxis(widen(detach(x[0])) [{Slice(), Slice(count, {})}], { 1 }, {-1});
    const Tensor offsets =
        reshape(moveaxis(widen(detach(x[1])), {1}, {-1}), {shape[0], shape[2], shape[3], count, 4});
    const Tensor info = reshape(widen(detach(x[2])), {shape[0], 1, 1, 1, 3});
    const Tensor extent = info[{ellipsis, Slice(1, {}, -1)}];
    const Tensor least = info[{ellipsis, Slice(2, 3)}] * least_size;
    const Tensor places = expand_dims(grid_places(shape[2], shape[3]), 2);

    const Tensor boxes =
        maximum(minimum(boxes_of(offsets, places), concat({extent, extent}, -1) - 1), 0);
    // A small box is enlarged and goes last, as does one from the padding around its image.
    const Tensor is_small = any(Boxes::from_corners(boxes).size + 1 < least, -1);
    const Tensor is_outside = any(places >= trunc(extent / stride), -1);
    const Tensor margin = least * vector_like(boxes, {-0.5, -0.5, 0.5, 0.5});
    return choose(flatten(boxes + where(expand_dims(is_small, -1), margin, 0), 1, 3),
                  flatten(where(is_small | is_outside, -1, scores), 1), x[0].dtype());
  }
};

std::vector<double> read_anchor_sizes(Op& op, float side) {
  const std::vector<double> scales = op.reals("scales", {4, 8, 16, 32});
  const std::vector<double> ratios = op.reals("ratios", {0.5, 1, 2});
  op.check(!scales.empty() && scales.size() <= 256, "scales", "from 1 to 256 numbers");
  op.check(!ratios.empty() && ratios.size() <= 256, "ratios", "from 1 to 256 numbers");
  std::vector<double> sizes;
  for (const float ratio : std::vector<float>(ratios.begin(), ratios.end())) {
    const float width = std::floor(std::sqrt(std::floor(side * side / ratio)) + 0.5F);
    const float height = std::floor(width * ratio + 0.5F);
    for (const double scale : scales) {
      sizes.insert(sizes.end(), {width * scale, height * scale});
    }
  }
  return sizes;
}

void proposal(Op& op) {
  const std::int64_t stride = read_small(op, "feature_stride", 1, 16);
  const std::int64_t candidates = op.integer("rpn_pre_nms_top_n", 6000);
  const Proposals proposals = {
      .stride = stride,
      .sizes = read_anchor_sizes(op, static_cast<float>(stride)),
      .suppression = {.iou_threshold = read_threshold(op, "threshold", 0.7),
                      .candidates = candidates > 0 ? candidates : max_elements,
                      .count = read_small(op, "rpn_post_nms_top_n", 1, 300)},
      .least_size = op.integer("rpn_min_size", 16),
      .moves_corners = op.flag("iou_loss", false),
      .gives_scores = op.flag("output_score", false)};
  op.inputs = {"cls_prob", "bbox_pred", "im_info"};
  if (proposals.gives_scores) {
    op.outputs = {"output", "score"};
  }
  op.shapes = [](ShapeInference& shapes) {
    if (const std::optional<Dims> scores = shapes.get(operand(0)); scores && !scores->empty()) {
      shapes.require(operand(2), {(*scores)[0], 3});
    }
  };
  op.run = proposals;
}

}  // namespace

Rows regions_rows() {
  return {{"_contrib_ROIAlign", align},
          {"ROIPooling _npx_roi_pooling", pooling},
          {"_contrib_PSROIPooling", position_pooling},
          {"_contrib_Proposal Proposal _contrib_MultiProposal", proposal}};
}

}  // namespace glueball::mxnet
