#include "glueball/ops/boxes.h"

#include <cmath>

#include "glueball/kernels/detection/greedy.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

Dims without_last(const Dims& dims, int count) { return {dims.begin(), dims.end() - count}; }

void check_boxes(std::string_view who, const Layout& boxes) {
  if (boxes.rank() < 2 || boxes.dims.back() != 4) {
    fail("{}: takes boxes of the shape (..., n, 4), not {}", who, boxes.dims);
  }
}

void check_threshold(std::string_view who, std::string_view option, double value) {
  if (std::isnan(value)) {
    fail("{}: the {} is NaN", who, option);
  }
}

void check_count(std::string_view who, std::string_view option, std::int64_t value) {
  if (value < 0) {
    fail("{}: the {} must not be negative, but is {}", who, option, value);
  }
}

struct Suppress {
  static constexpr auto name = "non_max_suppression";
  static constexpr int inputs = 3;
  double iou_threshold = 0;
  double score_threshold = 0;
  std::int64_t candidates = max_elements;
  Size count;
  void fields(auto& field) {
    field("iou_threshold", iou_threshold);
    field("score_threshold", score_threshold);
    field("candidates", candidates);
    field("count", count);
  }

  void infer(Call& call) const {
    const Layout& boxes = call.input(0);
    const Layout& scores = call.input(1);
    const Layout& classes = call.input(2);
    check_boxes(name, boxes);
    if (scores.dims != without_last(boxes.dims, 1)) {
      fail("{}: the scores {} are not one for each of the boxes {}", name, scores.dims, boxes.dims);
    }
    if (broadcast_dims("non_max_suppression: the classes", classes.dims, scores.dims) !=
        scores.dims) {
      fail("{}: the classes {} are more than the scores {}", name, classes.dims, scores.dims);
    }
    if (!is_floating(boxes.dtype) || !is_floating(scores.dtype) || !is_integer(classes.dtype)) {
      fail<TypeError>(
          "{}: takes float boxes and scores and integer classes, not {}, {} and {}; cast them with "
          "astype",
          name, boxes.dtype, scores.dtype, classes.dtype);
    }
    check_threshold(name, "iou_threshold", iou_threshold);
    check_threshold(name, "score_threshold", score_threshold);
    check_count(name, "number of candidates", candidates);
    check_count(name, "count", count);
    const DType dtype = std::max({boxes.dtype, scores.dtype, DType::float32});
    call.require(0, Layout::dense(dtype, boxes.dims));
    call.require(1, Layout::dense(dtype, scores.dims));
    call.require(2, Layout::dense(DType::int64, scores.dims));
    Dims dims = scores.dims;
    dims.back() = count;
    call.output(DType::int64, dims);
  }
  void run(const KernelArguments& a) const {
    const Array& scores = a.inputs[1];
    kernels::suppress({.dtype = scores.dtype(),
                       .batch = product(without_last(scores.dims(), 1)),
                       .boxes = scores.dims().back(),
                       .candidates = candidates,
                       .count = count,
                       .iou_threshold = iou_threshold,
                       .score_threshold = score_threshold},
                      a.inputs[0].bytes, scores.bytes, a.inputs[2].data<const std::int64_t>(),
                      a.outputs[0].data<std::int64_t>());
  }
};

struct Match {
  static constexpr auto name = "greedy_match";
  static constexpr int inputs = 1;
  double threshold = 0;
  std::int64_t limit = max_elements;
  void fields(auto& field) {
    field("threshold", threshold);
    field("limit", limit);
  }

  void infer(Call& call) const {
    const Layout& scores = call.input(0);
    if (scores.rank() < 2) {
      fail("{}: takes scores of the shape (..., rows, columns), not {}", name, scores.dims);
    }
    if (!is_floating(scores.dtype)) {
      fail<TypeError>("{}: is not defined for {}; cast the scores with astype", name, scores.dtype);
    }
    check_threshold(name, "threshold", threshold);
    check_count(name, "limit", limit);
    call.require(0, Layout::dense(std::max(scores.dtype, DType::float32), scores.dims));
    Dims dims = without_last(scores.dims, 1);
    call.output(DType::int64, dims);
    dims.back() = scores.dims.back();
    call.output(DType::int64, dims);
  }
  void run(const KernelArguments& a) const {
    const Array& scores = a.inputs[0];
    kernels::match({.dtype = scores.dtype(),
                    .batch = product(without_last(scores.dims(), 2)),
                    .rows = scores.dims().end()[-2],
                    .columns = scores.dims().back(),
                    .limit = limit,
                    .threshold = threshold},
                   scores.bytes, a.outputs[0].data<std::int64_t>(),
                   a.outputs[1].data<std::int64_t>());
  }
};

Tensor area(const Tensor& left, const Tensor& top, const Tensor& right, const Tensor& bottom) {
  const Tensor width = maximum(right - left, 0);
  return width * maximum(bottom - top, 0);
}

}  // namespace

Tensor box_iou(const Tensor& a, const Tensor& b) {
  const Layout& first = engine::layout_of(a);
  const Layout& second = engine::layout_of(b);
  check_boxes("box_iou", first);
  check_boxes("box_iou", second);
  broadcast_dims("box_iou: leading axes", without_last(first.dims, 2),
                 without_last(second.dims, 2));
  const Tensors p = unstack(expand_dims(widen(a), -2), -1);
  const Tensors q = unstack(expand_dims(widen(b), -3), -1);
  // A list is evaluated in order, as arguments are not, and the order decides a gradient's bits.
  const Tensors both = {maximum(p[0], q[0]), maximum(p[1], q[1]), minimum(p[2], q[2]),
                        minimum(p[3], q[3])};
  const Tensor shared = area(both[0], both[1], both[2], both[3]);
  const Tensor own = area(p[0], p[1], p[2], p[3]);
  const Tensor united = own + area(q[0], q[1], q[2], q[3]) - shared;
  const Tensor iou = shared / where(shared > 0, united, 1);
  return a.dtype() == b.dtype() ? narrow(iou, a.dtype()) : iou;
}

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const SuppressionOptions& options) {
  check_boxes(Suppress::name, engine::layout_of(boxes));
  const Tensor classes = options.classes.defined() ? options.classes : zeros({}, DType::int64);
  return engine::apply(Suppress{.iou_threshold = options.iou_threshold,
                                .score_threshold = options.score_threshold,
                                .candidates = options.candidates.value_or(max_elements),
                                .count = options.count.value_or(boxes.size(-2))},
                       boxes, scores, classes);
}

Matches greedy_match(const Tensor& scores, const MatchOptions& options) {
  const engine::Results results = engine::apply_all(
      Match{.threshold = options.threshold, .limit = options.limit.value_or(max_elements)}, scores);
  return {.of_rows = results[0], .of_columns = results[1]};
}

engine::OpList boxes_ops() { return engine::op_list<Suppress, Match>; }

}  // namespace glueball
