#include <cmath>

#include "glueball/hybrid/region.h"
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/trailing_axes.h"
#include "glueball/ops/unchanged.h"

namespace glueball::onnx {
namespace {

// Positions are computed by operators from `Size`s, so that none becomes a plain number in a trace,
// and eagerly, because `take` would cut the open graph to read pending ones.

/// The change of one axis.
struct Stretch {
  int axis = 0;
  Size from;
  Size to;
  /// A float64 of rank 0, where the factor is not just `to / from`.
  Tensor scale;
  /// The part of the axis that is kept, from 0 to 1.
  double start = 0;
  double end = 1;

  /// Each of `places` in the output, in units of the input's elements.
  Tensor to_input(const Tensor& places) const {
    return scale.defined() ? places / scale : places * from / to;
  }
};

Tensor real_of(Size size) { return full({}, size, DType::float64); }

/// In float32, as ONNX Runtime has it, so that 0.7 of 10 is 7.
Size scaled_size(Size from, double scale) {
  if (!(scale > 0 && scale <= largest_count)) {
    fail("a scale must be above 0 and at most {}, but is {}", largest_count, scale);
  }
  if (scale == std::floor(scale)) {
    return from * static_cast<std::int64_t>(scale);
  }
  const Tensor product = astype(real_of(from) * scale, DType::float32);
  return as_size(astype(product, DType::int64));
}

bool has_elements(const Call& x, int operand) {
  return x.has(operand) && x[operand].size().untraced() > 0;
}

/// `Resize`, and `Upsample`, which is its first version under another name.
class Resize {
 public:
  explicit Resize(Op& op)
      : is_first_version_(op.opset < 11 || op.name == "Upsample"),
        mode_(op.choice("mode", {"nearest", "linear", "cubic"})) {
    if (is_first_version_) {
      op.takes(op.opset < 9 ? 1 : 2);
      stated_scales_ = op.reals("scales");
    } else {
      op.takes(1, 4);
      read_options(op);
    }
    op.fixed({1, 2});
    op.settings = mode_;
  }

  Tensor operator()(const Call& x) const {
    const std::vector<Stretch> stretches = plan(x);
    const DType dtype = x[0].dtype();
    const bool blends = mode_ != "nearest";
    // With the channels last, as a convolution leaves them in memory, each gather moves whole rows.
    const bool is_image = !stretches.empty() && stretches.back().axis >= 2;
    Tensor result = unchanged(x[0]);
    if (blends) {
      result = is_floating(dtype) ? widen(result) : astype(result, DType::float64);
    }
    if (is_image) {
      result = moveaxis(result, {1}, {-1});
    }
    for (const Stretch& stretch : stretches) {
      result = resize_axis(result, stretch.axis - (is_image ? 1 : 0), stretch);
    }
    result = in_dtype(blends && !is_floating(dtype) ? round(result) : result, dtype);
    return is_image ? moveaxis(result, {-1}, {1}) : result;
  }

 private:
  void read_options(Op& op) {
    transformation_ =
        op.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
    rounding_ =
        op.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    policy_ = op.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    axes_ = op.integers("axes", {});
    cubic_a_ = op.real("cubic_coeff_a", -0.75);
    outside_ = op.real("extrapolation_value", 0);
    excludes_outside_ = op.flag("exclude_outside", false);
    antialiases_ = op.flag("antialias", false);
  }

  bool crops() const { return transformation_ == "tf_crop_and_resize"; }

  void apply_scales(std::vector<Stretch>& stretches, const std::vector<double>& scales) const {
    expect_length("scales", scales.size(), stretches.size());
    for (std::size_t i = 0; i < scales.size(); ++i) {
      stretches[i].to = scaled_size(stretches[i].from, scales[i]);
      if (scales[i] != 1) {
        stretches[i].scale = asarray(scales[i]);
      }
    }
    std::erase_if(stretches, [&](const Stretch& s) { return !s.scale.defined() && is_whole(s); });
  }

  void apply_sizes(std::vector<Stretch>& stretches, const Shape& sizes) const {
    expect_length("sizes", sizes.size(), stretches.size());
    check_shape("sizes", untraced_dims(sizes));
    Tensor common;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      stretches[i].to = sizes[i];
      if (policy_ != "stretch") {
        const Tensor scale = real_of(sizes[i]) / stretches[i].from;
        const Binary choose = policy_ == "not_larger" ? minimum : maximum;
        common = i == 0 ? scale : choose(common, scale);
      }
    }
    if (common.defined()) {
      for (Stretch& stretch : stretches) {
        stretch.scale = common;
        stretch.to = as_size(astype(common * stretch.from + 0.5, DType::int64));
      }
      return;
    }
    // Only the batch and the channels are compared, or a trace could not vary the other sizes.
    std::erase_if(stretches,
                  [&](const Stretch& s) { return s.axis < 2 && is_whole(s) && s.to == s.from; });
  }

  static bool is_whole(const Stretch& stretch) { return stretch.start == 0 && stretch.end == 1; }

  /// The axes that change, the last first, as its rows are the shortest.
  std::vector<Stretch> plan(const Call& x) const {
    const hybrid::ForceEager eager;
    std::vector<Stretch> stretches;
    for (const std::int64_t axis : axes_or_all(axes_, x[0])) {
      stretches.push_back(
          {.axis = static_cast<int>(axis), .from = x[0].size(static_cast<int>(axis))});
    }
    if (crops() && has_elements(x, 1)) {
      const std::vector<double> region = x.reals(1);
      expect_length("roi", region.size(), 2 * stretches.size());
      for (std::size_t i = 0; i < stretches.size(); ++i) {
        stretches[i].start = region[i];
        stretches[i].end = region[stretches.size() + i];
      }
    }
    if (is_first_version_) {
      apply_scales(stretches, x.has(1) ? x.reals(1) : stated_scales_);
    } else if (has_elements(x, 2) == has_elements(x, 3)) {
      fail("it needs exactly one of the inputs 'scales' and 'sizes'");
    } else if (has_elements(x, 2)) {
      apply_scales(stretches, x.reals(2));
    } else {
      apply_sizes(stretches, x.sizes(3));
    }
    // Otherwise one axis could take gigabytes before the next was refused.
    Dims resized = untraced_dims(x[0].shape());
    for (const Stretch& stretch : stretches) {
      resized[stretch.axis] = stretch.to.untraced();
    }
    check_shape("the result", resized);
    std::ranges::sort(stretches, std::greater(), &Stretch::axis);
    return stretches;
  }

  /// Where in the input each output lies.
  Tensor sources(const Stretch& s) const {
    const hybrid::ForceEager eager;
    const Tensor places = astype(arange(s.to), DType::float64);
    if (transformation_ == "align_corners") {
      return places * (s.from - 1) / max_size(s.to - 1, 1);
    }
    if (crops()) {
      const Tensor span = real_of(s.from - 1);
      const Tensor spread = places * (s.end - s.start) * span / max_size(s.to - 1, 1);
      return where(real_of(s.to) > 1, spread, span * (s.end - s.start) / 2) + span * s.start;
    }
    if (transformation_ == "asymmetric" || transformation_ == "tf_half_pixel_for_nn") {
      return s.to_input(transformation_ == "asymmetric" ? places : places + 0.5);
    }
    const Tensor centres = s.to_input(places + 0.5) - 0.5;
    if (transformation_ == "half_pixel_symmetric") {
      return centres + (s.from - s.to_input(real_of(s.to))) / 2;
    }
    return transformation_ == "half_pixel" ? centres : where(real_of(s.to) > 1, centres, 0);
  }

  Tensor nearest(const Tensor& exact, const Stretch& stretch) const {
    const hybrid::ForceEager eager;
    Tensor at = exact;
    if (stretch.scale.defined()) {
      // A scale has only float32's digits, and its error must not decide a tie.
      const Tensor tie = round(exact * 2) / 2;
      at = where(abs(exact - tie) <= real_of(stretch.from) * 0x1p-24, tie, exact);
    }
    Tensor whole;
    if (is_first_version_) {
      whole = where(stretch.scale < 1, ceil(at), floor(at));
    } else if (rounding_.starts_with("round")) {
      whole = rounding_ == "round_prefer_floor" ? ceil(at - 0.5) : floor(at + 0.5);
    } else {
      whole = rounding_ == "floor" ? floor(at) : ceil(at);
    }
    return clip(astype(whole, DType::int64), 0, stretch.from - 1);
  }

  /// The elements that each output is made of, as (taps, outputs).
  struct Taps {
    Tensor positions;
    Tensor weights;
  };

  Taps taps_around(const Tensor& at, const Stretch& stretch, DType dtype) const {
    const hybrid::ForceEager eager;
    Size reach = mode_ == "cubic" ? 2 : 1;
    Tensor width = asarray(1.0);
    if (antialiases_ && stretch.to > 0) {
      width = maximum(stretch.to_input(width), 1);
      reach = as_size(astype(ceil(width * reach), DType::int64));
    }
    const Tensor positions =
        expand_dims(arange(1 - reach, reach + 1), -1) + astype(floor(at), DType::int64);
    const Tensor distances = (positions - at) / width;
    Tensor weights =
        mode_ == "cubic" ? cubic_weight(distances, cubic_a_) : maximum(1 - abs(distances), 0);
    if (excludes_outside_) {
      weights = where((positions >= 0) & (positions < stretch.from), weights, 0);
    }
    if (excludes_outside_ || antialiases_) {
      const Tensor total = sum(weights, 0);
      weights = weights / where(total == 0, 1, total);
    }
    return {clip(positions, 0, stretch.from - 1), astype(weights, dtype)};
  }

  Tensor resize_axis(const Tensor& x, int axis, const Stretch& stretch) const {
    const int later_axes = x.rank() - 1 - axis;
    const Tensor at = sources(stretch);
    Tensor result;
    if (mode_ == "nearest") {
      result = take(x, nearest(at, stretch), axis);
    } else {
      const Taps taps = taps_around(at, stretch, x.dtype());
      for (std::int64_t i = 0, count = taps.positions.size(0); i < count; ++i) {
        const Tensor part =
            take(x, taps.positions[i], axis) * with_trailing_axes(taps.weights[i], later_axes);
        result = i == 0 ? part : result + part;
      }
    }
    if (!crops()) {
      return result;
    }
    const Tensor is_inside = (at >= 0) & (at <= stretch.from - 1);
    return where(with_trailing_axes(is_inside, later_axes), result,
                 astype(asarray(outside_), x.dtype()));
  }

  bool is_first_version_;
  std::string_view mode_;
  std::vector<double> stated_scales_;
  std::string_view transformation_ = "asymmetric";
  std::string_view rounding_;
  std::string_view policy_;
  Dims axes_;
  double cubic_a_ = -0.75;
  double outside_ = 0;
  bool excludes_outside_ = false;
  bool antialiases_ = false;
};

void resize_row(Op& op) { op.run = Resize(op); }

}  // namespace

Rows resizing_rows() { return {{"Resize", 10, resize_row}, {"Upsample", 7, resize_row}}; }

}  // namespace glueball::onnx
