#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/boxes.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"
#include "glueball/ops/sorting.h"

namespace glueball::mxnet {
namespace {

// The operators of the single-shot detector. None of them has a gradient.

constexpr double infinity = std::numeric_limits<double>::infinity();

std::vector<double> read_numbers(Op& op, Op::Key key, const std::vector<double>& fallback) {
  std::vector<double> numbers = op.reals(key, fallback);
  op.check(numbers.size() == fallback.size(), key, fmt::format("{} numbers", fallback.size()));
  return numbers;
}

std::vector<double> read_variances(Op& op) {
  return read_numbers(op, "variances", {0.1, 0.1, 0.2, 0.2});
}

/// `MultiBoxPrior`. As MXNet does, it computes in float32 for every dtype.
struct Priors {
  /// The size of each of a cell's boxes, and the square root of its ratio.
  std::vector<float> sizes;
  std::vector<float> roots;
  /// Both are (y, x).
  std::vector<double> steps;
  std::vector<double> offsets;
  bool clips;

  Tensor operator()(const Call& x) const {
    expect_images("MultiBoxPrior", x[0]);
    const Size height = x[0].size(2);
    const Size width = x[0].size(3);
    const Tensor step =
        steps[0] > 0 && steps[1] > 0
            ? astype(asarray({steps[1], steps[0]}), DType::float32)
            : 1 / stack({full({}, width, DType::float32), full({}, height, DType::float32)});
    const Tensor places = grid_places(height, width) + vector_like(step, {offsets[1], offsets[0]});
    const Tensor size = asarray(sizes);
    const Tensor root = asarray(roots);
    const Boxes boxes = {.centre = expand_dims(places * step, 2),
                         .size = stack({size * height / width * root, size / root}, -1)};
    const Tensor corners = expand_dims(flatten(boxes.corners(), 0, 2), 0);
    return astype(clips ? clip(corners, 0, 1) : corners, x[0].dtype());
  }
};

void prior(Op& op) {
  const std::vector<double> sizes = op.reals("sizes", {1});
  const std::vector<double> ratios = op.reals("ratios", {1});
  op.check(!sizes.empty(), "sizes", "one number or more");
  op.check(!ratios.empty(), "ratios", "one number or more");
  Priors priors = {.steps = read_numbers(op, "steps", {-1, -1}),
                   .offsets = read_numbers(op, "offsets", {0.5, 0.5}),
                   .clips = op.flag("clip", false)};
  // Every size at the first ratio, and then the first size at each other ratio.
  for (std::size_t i = 0; i < sizes.size() + ratios.size() - 1; ++i) {
    const bool varies_size = i < sizes.size();
    priors.sizes.push_back(static_cast<float>(sizes[varies_size ? i : 0]));
    priors.roots.push_back(
        std::sqrt(static_cast<float>(ratios[varies_size ? 0 : i - sizes.size() + 1])));
  }
  op.run = priors;
}

/// `MultiBoxDetection`, whose rows are a class, a score and a box.
struct Detections {
  bool clips;
  double threshold;
  double overlap_threshold;
  bool across_classes;
  std::vector<double> variances;
  std::int64_t top_count;

  // Sets the class of each suppressed row to -1. The rows that take part are sorted.
  Tensor suppressed(Tensor rows, const Tensor& takes_part) const {
    const Tensor classes = rows[{ellipsis, 0}];
    const Tensor kept = non_max_suppression(
        rows[{ellipsis, Slice(2, 6)}], where(takes_part, rows[{ellipsis, 1}], -infinity),
        // An overlap that only equals the threshold suppresses too.
        {.iou_threshold = std::nextafter(overlap_threshold, 0.0),
         .classes = across_classes ? Tensor() : astype(classes, DType::int64)});
    const Tensor stays = scatter_add(zeros_like(kept), kept, astype(kept >= 0, DType::int64));
    return assign(rows, {ellipsis, 0}, where(stays > 0, classes, -1));
  }

  Tensor operator()(const Call& x) const {
    constexpr auto who = "MultiBoxDetection";
    expect_shape(who, "cls_prob", x[0], {unknown_size, unknown_size, unknown_size});
    const Size count = x[0].size(2);
    expect_shape(who, "loc_pred", x[1], {x[0].size(0).untraced(), 4 * count.untraced()});
    expect_shape(who, "anchor", x[2], {1, count.untraced(), 4});
    const Tensor foreground = widen(detach(x[0]))[{Slice(), Slice(1, {})}];
    const Tensor scores = max(foreground, 1);
    const Tensor offsets = reshape(widen(detach(x[1])), {x[0].size(0), count, 4});
    const Boxes anchors = Boxes::from_corners(widen(detach(x[2])));
    const Tensor boxes = anchors.moved_by(offsets * vector_like(scores, variances)).corners();
    const Tensor heads = stack({astype(argmax(foreground, 1), scores.dtype()), scores}, -1);
    const Tensor is_valid = scores >= threshold;
    const Tensor all_rows = where(expand_dims(is_valid, -1),
                                  concat({heads, clips ? clip(boxes, 0, 1) : boxes}, -1), -1);
    const auto in_order = [&](const Tensor& order) {
      return take_along_axis(all_rows, expand_dims(order, -1), 1);
    };
    const Tensor packed = argsort(astype(~is_valid, DType::int32));
    if (overlap_threshold <= 0 || overlap_threshold > 1) {
      return narrow(in_order(packed), x[0].dtype());
    }
    // Only the first rows are sorted. The others keep whatever was packed there, but for the class.
    const Tensor is_top = arange(count) < (top_count > 0 ? top_count : max_elements);
    const Tensor sorted = argsort(where(is_valid, scores, -infinity), {.descending = true});
    const Tensor rows = in_order(where(is_top, sorted, packed));
    return narrow(suppressed(rows, is_top & (rows[{ellipsis, 0}] >= 0)), x[0].dtype());
  }
};

void detection(Op& op) {
  op.inputs = {"cls_prob", "loc_pred", "anchor"};
  // MXNet never reads it: the background is class 0.
  op.ignore({"background_id"});
  op.run = Detections{.clips = op.flag("clip", true),
                      .threshold = read_threshold(op, "threshold", 0.01),
                      .overlap_threshold = read_threshold(op, "nms_threshold", 0.5),
                      .across_classes = op.flag("force_suppress", false),
                      .variances = read_variances(op),
                      .top_count = op.integer("nms_topk", -1)};
}

/// `MultiBoxTarget`, whose labels are a class and a box each, up to the first class of -1.
struct Targets {
  double overlap_threshold;
  double ignore_label;
  double negative_ratio;
  double negative_threshold;
  std::vector<double> variances;

  // Of the anchors that overlap little, those that the predictions least take for background.
  Tensor hard_negatives(const Tensor& predictions, const Tensor& is_positive,
                        const Tensor& overlap) const {
    const Tensor is_open = ~is_positive & (overlap < negative_threshold);
    const Tensor background = softmax(predictions, 1)[{Slice(), 0}];
    const Tensor rank = argsort(argsort(where(is_open, background, infinity)));
    const Tensor positives = astype(sum(is_positive, 1, {.keepdims = true}), DType::float32);
    return is_open & (rank < astype(positives * negative_ratio, DType::int64));
  }

  Outputs operator()(const Call& x) const {
    constexpr auto who = "MultiBoxTarget";
    expect_shape(who, "anchor", x[0], {1, unknown_size, 4});
    expect_shape(who, "cls_pred", x[2], {unknown_size, unknown_size, x[0].size(1).untraced()});
    expect_shape(who, "label", x[1], {x[2].size(0).untraced(), unknown_size, unknown_size});
    const Tensor anchors = widen(detach(x[0]));
    const Tensor labels = widen(detach(x[1]));
    const Tensor exists = cumulative_sum(labels[{ellipsis, 0}] == -1, 1) == 0;
    const Tensor overlaps =
        where(expand_dims(exists, 1), box_iou(anchors, labels[{ellipsis, Slice(1, 5)}]), -1);

    // Each label first gets an anchor of its own, and the others then go to their nearest.
    const Tensor own = greedy_match(overlaps, {.threshold = 1e-6}).of_rows;
    const Tensor overlap = max(overlaps, 2);
    const Tensor is_positive =
        (own >= 0) | (overlap > (overlap_threshold > 0 ? overlap_threshold : infinity));
    const Tensor matched =
        take_along_axis(labels, expand_dims(where(own >= 0, own, argmax(overlaps, 2)), -1), 1);
    Tensor is_negative = exists[{Slice(), Slice(0, 1)}];
    if (negative_ratio > 0) {
      is_negative = is_negative & hard_negatives(widen(detach(x[2])), is_positive, overlap);
    }

    const Boxes truth = Boxes::from_corners(matched[{ellipsis, Slice(1, 5)}]);
    const Tensor offsets =
        Boxes::from_corners(anchors).offsets_to(truth) / vector_like(anchors, variances);
    const Tensor mask = broadcast_to(expand_dims(is_positive, -1), offsets.shape());
    const Tensor others = where(is_negative, 0, vector_like(anchors, {ignore_label}));
    const DType dtype = x[0].dtype();
    return {narrow(flatten(where(mask, offsets, 0), 1), dtype), flatten(astype(mask, dtype), 1),
            narrow(where(is_positive, matched[{ellipsis, 0}] + 1, others), dtype)};
  }
};

void target(Op& op) {
  op.inputs = {"anchor", "label", "cls_pred"};
  op.outputs = {"loc_target", "loc_mask", "cls_target"};
  // Only MXNet's GPU kernel reads it.
  op.ignore({"minimum_negative_samples"});
  op.run = Targets{.overlap_threshold = read_threshold(op, "overlap_threshold", 0.5),
                   .ignore_label = op.real("ignore_label", -1),
                   .negative_ratio = read_threshold(op, "negative_mining_ratio", -1),
                   .negative_threshold = read_threshold(op, "negative_mining_thresh", 0.5),
                   .variances = read_variances(op)};
}

}  // namespace

Rows multibox_rows() {
  return {{"_contrib_MultiBoxPrior MultiBoxPrior _npx_multibox_prior", prior},
          {"_contrib_MultiBoxDetection MultiBoxDetection _npx_multibox_detection", detection},
          {"_contrib_MultiBoxTarget MultiBoxTarget _npx_multibox_target", target}};
}

}  // namespace glueball::mxnet
