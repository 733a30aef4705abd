#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/boxes.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

bool is_centred(Op& op, Op::Key key) { return op.choice(key, {"corner", "center"}) == "center"; }

Tensor corners_of(const Tensor& boxes, bool centred) {
  return centred ? Boxes::from_centres(boxes).corners() : boxes;
}

/// `box_nms`, whose rows hold a score, a box and perhaps a class among other fields.
struct RowSuppression {
  double overlap_threshold;
  double valid_threshold;
  std::int64_t top_count;
  std::int64_t box_field;
  std::int64_t score_field;
  std::int64_t class_field;
  std::int64_t background;
  bool across_classes;
  bool from_centres;
  bool to_centres;

  Tensor box_of(const Tensor& rows) const {
    return rows[{ellipsis, Slice(box_field, box_field + 4)}];
  }

  Tensor survivors(const Tensor& rows) const {
    SuppressionOptions options = {.iou_threshold = overlap_threshold,
                                  .score_threshold = valid_threshold};
    if (top_count > 0) {
      options.candidates = top_count;
    }
    Tensor scores = rows[{ellipsis, score_field}];
    if (class_field >= 0) {
      const Tensor classes = rows[{ellipsis, class_field}];
      scores = where(classes == background, -infinity, scores);
      options.classes = across_classes ? Tensor() : astype(classes, DType::int64);
    }
    return non_max_suppression(corners_of(widen(box_of(rows)), from_centres), scores, options);
  }

  // MXNet takes any box that starts with a negative number for padding, and leaves it.
  Tensor converted(Tensor rows) const {
    const Tensor box = box_of(rows);
    const Boxes read = Boxes::from_corners(box);
    const Tensor other = to_centres ? concat({read.centre, read.size}, -1) : corners_of(box, true);
    return assign(rows, {ellipsis, Slice(box_field, box_field + 4)},
                  where(box[{ellipsis, Slice(0, 1)}] < 0, box, other));
  }

  Tensor operator()(const Call& x) const {
    const std::int64_t fields = std::max({box_field + 3, score_field, class_field}) + 1;
    if (x[0].rank() < 2 || x[0].size(-1) < fields) {
      fail("box_nms: takes rows of at least {} fields, not the shape {}", fields, x[0].shape());
    }
    if (top_count == 0) {
      return x[0];
    }
    const Tensor kept = expand_dims(survivors(detach(x[0])), -1);
    const Tensor rows = where(kept >= 0, take_along_axis(x[0], kept, -2), -1);
    return from_centres == to_centres ? rows : converted(rows);
  }
};

void box_nms(Op& op) {
  op.outputs = {"output0"};
  op.run = RowSuppression{.overlap_threshold = read_threshold(op, "overlap_thresh", 0.5),
                          .valid_threshold = read_threshold(op, "valid_thresh", 0),
                          .top_count = op.integer("topk", -1),
                          .box_field = read_small(op, "coord_start", 0, 2),
                          .score_field = read_small(op, "score_index", 0, 1),
                          .class_field = read_small(op, "id_index", INT32_MIN, -1),
                          .background = op.integer("background_id", -1),
                          .across_classes = op.flag("force_suppress", false),
                          .from_centres = is_centred(op, "in_format"),
                          .to_centres = is_centred(op, "out_format")};
}

void overlaps(Op& op) {
  const bool centred = is_centred(op, "format");
  op.inputs = {"lhs", "rhs"};
  op.run = [=](const Call& x) {
    Shape shape;
    Tensors lists;
    for (const Tensor& boxes : x.all()) {
      const Shape given = boxes.shape();
      if (given.size() < 2 || given.back() != 4) {
        fail("box_iou: takes boxes of the shape (..., n, 4), not {}", given);
      }
      shape.append(given.begin(), given.end() - 1);
      lists.push_back(corners_of(widen(flatten(detach(boxes), 0, -2)), centred));
    }
    return narrow(reshape(box_iou(lists[0], lists[1]), shape), x[0].dtype());
  };
}

void bipartite_matching(Op& op) {
  const int sign = op.flag("is_ascend", false) ? -1 : 1;
  MatchOptions options = {.threshold = sign * read_threshold(op, "threshold")};
  // MXNet stops only after the pair that exceeds its limit.
  if (const std::int64_t limit = op.integer("topk", -1); limit > 0) {
    options.limit = std::min(limit, max_elements) + 1;
  }
  op.numbered_outputs(2);
  op.run = [=](const Call& x) -> Outputs {
    const Matches matches = greedy_match(detach(x[0]) * sign, options);
    return {astype(matches.of_rows, x[0].dtype()), astype(matches.of_columns, x[0].dtype())};
  };
}

void box_encode(Op& op) {
  op.inputs = {"samples", "matches", "anchors", "refs", "means", "stds"};
  op.numbered_outputs(2);
  op.shapes = [](ShapeInference& shapes) {
    shapes.require(operand(4), {4});
    shapes.require(operand(5), {4});
  };
  op.run = [](const Call& x) -> Outputs {
    expect_shape("box_encode", "samples", x[0], {unknown_size, unknown_size});
    expect_shape("box_encode", "anchors", x[2], {unknown_size, unknown_size, 4});
    expect_shape("box_encode", "refs", x[3], {unknown_size, unknown_size, 4});
    const Tensor is_positive = expand_dims(x[0] > 0.5, -1);
    const Tensor matches = where(is_positive, expand_dims(astype(x[1], DType::int64), -1), 0);
    const Boxes targets = Boxes::from_corners(widen(take_along_axis(x[3], matches, 1)));
    const Tensor offsets = (Boxes::from_corners(widen(x[2])).offsets_to(targets) - x[4]) / x[5];
    return {detach(narrow(where(is_positive, offsets, 0), x[0].dtype())),
            full(offsets.shape(), astype(is_positive, x[0].dtype()))};
  };
}

void box_decode(Op& op) {
  const std::vector<double> deviations = {op.real("std0", 1), op.real("std1", 1),
                                          op.real("std2", 1), op.real("std3", 1)};
  const double limit = op.real("clip", -1);
  const bool centred = op.choice("format", {"center", "corner"}) == "center";
  op.inputs = {"data", "anchors"};
  op.run = [=](const Call& x) {
    expect_shape("box_decode", "data", x[0], {unknown_size, unknown_size, 4});
    expect_shape("box_decode", "anchors", x[1], {1, x[0].size(1).untraced(), 4});
    const Tensor anchors = widen(x[1]);
    Tensor offsets = widen(x[0]) * vector_like(anchors, deviations);
    if (limit > 0) {
      offsets = minimum(offsets, vector_like(anchors, {infinity, infinity, limit, limit}));
    }
    const Boxes boxes = centred ? Boxes::from_centres(anchors) : Boxes::from_corners(anchors);
    return detach(narrow(boxes.moved_by(offsets).corners(), x[0].dtype()));
  };
}

}  // namespace

Rows detection_rows() {
  return {{"_contrib_box_nms _contrib_box_non_maximum_suppression _npx_box_nms", box_nms},
          {"_contrib_box_iou _npx_box_iou", overlaps},
          {"_contrib_bipartite_matching _npx_bipartite_matching", bipartite_matching},
          {"_contrib_box_encode _npx_box_encode", box_encode},
          {"_contrib_box_decode _npx_box_decode", box_decode}};
}

}  // namespace glueball::mxnet
