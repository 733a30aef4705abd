
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/interop/onnx/operators/window.h"
#include "glueball/ops/boxes.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/regions.h"
#include "glueball/ops/sorting.h"
#include "glueball/ops/warping.h"

namespace glueball::onnx {
namespace {

/// The four numbers of each box, as a low and a high corner.
Tensor ordered_corners(const Tensor& boxes, bool are_centred) {
  const Tensor first = boxes[{ellipsis, Slice(0, 2)}];
  const Tensor second = boxes[{ellipsis, Slice(2, {})}];
  return are_centred ? concat({first - second / 2, first + second / 2}, -1)
                     : concat({minimum(first, second), maximum(first, second)}, -1);
}

void non_max_suppression_row(Op& op) {
  op.takes(2, 5);
  op.fixed({3, 4});
  op.run = [are_centred = op.flag("center_point_box", false)](const Call& x) {
    expect_rank("boxes", x[0], 3);
    expect_rank("scores", x[1], 3);
    Shape shape = x[1].shape();
    shape.push_back(4);
    const Size most = x.has(2) ? max_size(x.single_size(2), 0) : Size(0);
    SuppressionOptions options = {.iou_threshold = x.has(3) ? x.real(3) : 0,
                                  .count = min_size(most, shape[2])};
    if (x.has(4)) {
      options.score_threshold = x.real(4);
    }
    const Tensor boxes = broadcast_to(expand_dims(ordered_corners(x[0], are_centred), 1), shape);
    const Tensor kept = non_max_suppression(boxes, x[1], options);
    const Tensors places = nonzero(kept >= 0);
    return stack({places[0], places[1], kept[{places[0], places[1], places[2]}]}, -1);
  };
}

void roi_align_row(Op& op) {
  op.takes(3);
  op.fixed({1});
  op.choice("mode", {"avg"});
  const RoiAlignOptions options = {
      .output_size = {read_count(op, "output_height", 1, 1), read_count(op, "output_width", 1, 1)},
      .spatial_scale = op.real("spatial_scale", 1),
      .sampling_ratio = read_count(op, "sampling_ratio", 0, 0),
      .aligned = op.opset >= 16 && op.choice("coordinate_transformation_mode",
                                             {"half_pixel", "output_half_pixel"}) == "half_pixel"};
  op.run = [=](const Call& x) { return roi_align(x[0], x[1], x[2], options); };
}

void max_roi_pool_row(Op& op) {
  op.takes(2);
  op.fixed({1});
  const Dims bins = read_counts(op, "pooled_shape", 1);
  op.check(bins.size() == 2, "pooled_shape", "a height and a width");
  op.run = [=, scale = op.real("spatial_scale", 1)](const Call& x) {
    expect_rank("rois", x[1], 2);
    return roi_max_pool(x[0], x[1][{Slice(), Slice(1, {})}],
                        astype(x[1][{Slice(), 0}], DType::int64), bins, scale);
  };
}

/// The pixel that `place`, from -1 to 1, stands for on an axis of `size`.
Tensor to_pixel(const Tensor& place, Size size, bool align_corners) {
  return align_corners ? (place + 1) / 2 * (size - 1) : ((place + 1) * size - 1) / 2;
}

/// The other way.
Tensor to_place(const Tensor& pixel, Size size, bool align_corners) {
  return align_corners ? pixel * 2 / max_size(size - 1, 1) - 1 : (pixel * 2 + 1) / size - 1;
}

/// The sum of four nearest samples along each axis.
Tensor sample_cubic(const Tensor& x, const Tensor& grid, GridSampleOptions options) {
  constexpr int taps = 4;
  constexpr double coefficient = -0.75;
  const int rank = x.rank() - 2;
  if (rank < 1 || rank > 3 || grid.rank() != x.rank() || grid.size(-1) != rank) {
    fail("cannot sample {} at a grid of {}", x.shape(), grid.shape());
  }
  Tensors pixels;
  for (int i = 0; i < rank; ++i) {
    pixels.push_back(to_pixel(widen(grid[{ellipsis, i}]), x.size(-1 - i), options.align_corners));
  }
  options.mode = Interpolation::nearest;
  const Tensor wide = widen(x);
  Tensor total;
  for (int tap = 0; tap < 1 << (2 * rank); ++tap) {
    Tensors places;
    Tensor weight;
    for (int i = 0, rest = tap; i < rank; ++i, rest /= taps) {
      const Size size = x.size(-1 - i);
      const Tensor pixel = floor(detach(pixels[i])) + (rest % taps - 1);
      const Tensor share = cubic_weight(pixel - pixels[i], coefficient);
      weight = i == 0 ? share : weight * share;
      places.push_back(to_place(pixel, size, options.align_corners));
    }
    const Tensor part = grid_sample(wide, stack(places, -1), options) * expand_dims(weight, 1);
    total = tap == 0 ? part : total + part;
  }
  return in_dtype(total, x.dtype());
}

void grid_sample_row(Op& op) {
  op.takes(2);
  const std::string_view mode =
      op.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = op.choice("padding_mode", {"zeros", "border", "reflection"});
  GridSampleOptions options = {
      .mode = mode == "nearest" ? Interpolation::nearest : Interpolation::linear,
      .align_corners = op.flag("align_corners", false)};
  if (padding != "zeros") {
    options.padding = padding == "border" ? GridPadding::border : GridPadding::reflection;
  }
  op.run = [=, is_cubic = mode.ends_with("cubic")](const Call& x) {
    return is_cubic ? sample_cubic(x[0], x[1], options) : grid_sample(x[0], x[1], options);
  };
}

void affine_grid_row(Op& op) {
  op.takes(2);
  op.run = [align_corners = op.flag("align_corners", false)](const Call& x) {
    expect_rank("theta", x[0], 3);
    const int rank = x[0].size(1) == 2 ? 2 : 3;
    const Shape sizes = x.sizes(1);
    expect_length("size", sizes.size(), rank + 2);
    Tensors axes;
    Shape shape = {x[0].size(0)};
    for (int i = 0; i < rank; ++i) {
      const Size size = sizes[2 + i];
      axes.push_back(to_place(astype(arange(size), DType::float64), size, align_corners));
      shape.push_back(size);
    }
    shape.push_back(rank);
    // A point lists the last axis first.
    Tensors point = meshgrid(axes, GridIndexing::ij);
    std::ranges::reverse(point);
    point.push_back(ones_like(point[0]));
    const Tensor points = flatten(stack(point, -1), 0, -2);
    return reshape(in_dtype(matmul(points, matrix_transpose(x[0])), x[0].dtype()), shape);
  };
}

}  // namespace

Rows vision_rows() {
  return {
      {"AffineGrid", 20, affine_grid_row}, {"GridSample", 16, grid_sample_row},
      {"MaxRoiPool", 1, max_roi_pool_row}, {"NonMaxSuppression", 10, non_max_suppression_row},
      {"RoiAlign", 10, roi_align_row},
  };
}

}  // namespace glueball::onnx
