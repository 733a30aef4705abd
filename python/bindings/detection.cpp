#include "bindings/define.h"
#include "glueball/ops/boxes.h"
#include "glueball/ops/regions.h"
#include "glueball/ops/warping.h"

namespace glueball::python {
namespace {

constexpr double no_threshold = -std::numeric_limits<double>::infinity();

Tensor suppressed(const Tensor& boxes, const Tensor& scores, double iou_threshold,
                  std::optional<double> score_threshold, const std::optional<Tensor>& classes,
                  std::optional<std::int64_t> candidates, std::optional<Size> count) {
  return non_max_suppression(boxes, scores,
                             {iou_threshold, score_threshold.value_or(no_threshold),
                              classes.value_or(Tensor()), candidates, count});
}

nb::object matched(const Tensor& scores, std::optional<double> threshold,
                   std::optional<std::int64_t> limit) {
  const Matches result =
      releasing_gil(greedy_match)(scores, {threshold.value_or(no_threshold), limit});
  return result_class("Matches")(result.of_rows, result.of_columns);
}

Tensor aligned_bins(const Tensor& x, const Tensor& boxes, const Tensor& images,
                    const Dims& output_size, double spatial_scale, std::int64_t sampling_ratio,
                    bool aligned) {
  return roi_align(x, boxes, images, {output_size, spatial_scale, sampling_ratio, aligned});
}

Tensor sampled(const Tensor& x, const Tensor& grid, std::string_view mode, std::string_view padding,
               bool align_corners) {
  const int how = choice("grid_sample: mode", mode, {"nearest", "linear"});
  const int outside = choice("grid_sample: padding", padding, {"zeros", "border", "reflection"});
  return grid_sample(
      x, grid, {static_cast<Interpolation>(how), static_cast<GridPadding>(outside), align_corners});
}

Tensor deformed(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                const std::optional<Tensor>& mask, const Dims& stride, const Dims& padding,
                const Dims& dilation, std::int64_t groups) {
  return deformable_convolution(x, weight, offsets, mask.value_or(Tensor()),
                                {stride, padding, dilation, groups});
}

constexpr auto suppression_documentation =
    R"(The positions of the boxes that stay, by falling score, and then -1.

Args:
    boxes: Of shape (..., n, 4), each as (x1, y1, x2, y2).
    scores: Of shape (..., n). Equal ones go in their order, and NaN never stays.
    iou_threshold: A box goes if its IoU with a better one that stayed is above this.
    score_threshold: Only boxes that score above this take part.
    classes: An integer for each box, which only boxes with the same one can then suppress.
    candidates: Only so many of the best take part.
    count: The length of the result. By default, n.)";

constexpr auto align_documentation = R"(The mean of bilinear samples in each bin of each box.

Args:
    x: Of shape (batch, channels, height, width). Only it gets a gradient.
    boxes: Of shape (n, 4), each as (x1, y1, x2, y2).
    images: The sample that each box lies in, or -1 for one that gives zeros.
    output_size: The rows and the columns of bins, or one number for both.
    spatial_scale: What turns the boxes' units into pixels of `x`.
    sampling_ratio: The samples along each axis of a bin. 0 takes its size in pixels, rounded up.
    aligned: Whether pixel `i` is centred on `i + 0.5`, instead of on `i`.)";

constexpr auto grid_documentation = R"(Reads (batch, channels, spatial...) at the points of a grid.

Args:
    x: The tensor, with 1 to 3 spatial axes.
    grid: Of shape (batch, places..., axes). A point runs from -1 to 1, last axis first: (x, y).
    mode: "linear" or "nearest".
    padding: What lies outside: "zeros", "border" or "reflection".
    align_corners: Whether -1 and 1 are the centres of the corner elements, instead of their edges.)";

constexpr auto deformable_documentation =
    R"(A `convolution` whose taps are moved, and read between pixels with zeros outside.

`offsets` is (batch, groups * taps * axes, places...), with (y, x) for each tap and each of any
number of groups of channels. `mask` is (batch, groups * taps, places...), and weighs the taps.)";

}  // namespace

void bind_detection(nb::module_& module) {
  define(module, "box_iou",
         "The intersection over the union of (..., n, 4) and (..., m, 4) corners, as (..., n, m).",
         box_iou, "a"_a, "b"_a);
  define(module, "non_max_suppression", suppression_documentation, suppressed, "boxes"_a,
         "scores"_a, nb::kw_only(), "iou_threshold"_a = 0.5, "score_threshold"_a = nb::none(),
         "classes"_a = nb::none(), "candidates"_a = nb::none(), "count"_a = nb::none());
  module.def("greedy_match", matched, "scores"_a, nb::kw_only(), "threshold"_a = nb::none(),
             "limit"_a = nb::none(),
             nb::sig("def greedy_match(scores: TensorLike, *, threshold: float | None = None, "
                     "limit: int | None = None) -> glueball._results.Matches"),
             "Pairs each matrix's rows and columns, always taking the best pair left.\n\n"
             "Only scores above `threshold` make a pair, and at most `limit` pairs are made.");
  define(module, "roi_align", align_documentation, aligned_bins, "x"_a, "boxes"_a, "images"_a,
         "output_size"_a, nb::kw_only(), "spatial_scale"_a = 1.0, "sampling_ratio"_a = 0,
         "aligned"_a = true);
  define(module, "roi_max_pool",
         "As `roi_align`, but the maximum of each bin, of boxes rounded to whole pixels.",
         roi_max_pool, "x"_a, "boxes"_a, "images"_a, "output_size"_a, nb::kw_only(),
         "spatial_scale"_a = 1.0);
  define(module, "grid_sample", grid_documentation, sampled, "x"_a, "grid"_a, nb::kw_only(),
         "mode"_a = "linear", "padding"_a = "zeros", "align_corners"_a = false);
  define(module, "deformable_convolution", deformable_documentation, deformed, "x"_a, "weight"_a,
         "offsets"_a, "mask"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
         "dilation"_a = 1, "groups"_a = 1);
}

}  // namespace glueball::python
