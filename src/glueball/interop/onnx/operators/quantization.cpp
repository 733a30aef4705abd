
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/interop/onnx/operators/window.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::onnx {
namespace {

/// A scale or a zero point, which is one number or has one for each place on `axis` of `x`, shaped
/// to broadcast against that.
Tensor along(const Tensor& values, const Tensor& x, int axis) {
  if (values.size().untraced() == 1) {
    return as_scalar(values);
  }
  if (values.rank() != 1 || values.size(0) != x.size(axis)) {
    fail("a scale or zero point of {} does not fit axis {} of {}", values.shape(), axis, x.shape());
  }
  return with_trailing_axes(values, x.rank() - 1 - normalize_axis("axis", axis, x.rank()));
}

/// The attributes that say which elements share a scale.
class Granularity {
 public:
  explicit Granularity(Op& op)
      : axis_(op.axis("axis", 1)), block_(read_count(op, "block_size", 0, 0)) {
    op.takes(2, 3);
    op.fixed({1, 2});
  }

  Tensor spread(const Tensor& values, const Tensor& x) const {
    if (block_ == 0) {
      return along(values, x, axis_);
    }
    expect_rank("scale", values, x.rank());
    if (values.size(axis_) != (x.size(axis_) + block_ - 1) / block_) {
      fail("scales of {} do not fit blocks of {} on axis {} of {}", values.shape(), block_, axis_,
           x.shape());
    }
    return on_axis(repeat(values, min_size(block_, x.size(axis_)), axis_), axis_,
                   Slice(0, x.size(axis_)));
  }

 private:
  int axis_;
  std::int64_t block_;
};

/// The `output_dtype`, where 0 stands for none.
std::optional<DType> read_stated_dtype(Op& op, Op::Key key) {
  return op.integer(key, 0) == 0 ? std::nullopt : op.optional_dtype(key);
}

/// `steps` rounded, moved by `zero` if that is defined, and saturated to `dtype`.
Tensor quantized(const Tensor& steps, const Tensor& zero, DType dtype) {
  if (!is_integer(dtype)) {
    fail<TypeError>("it quantizes to integers, not to {}", dtype);
  }
  const Tensor whole = widen(round(steps));
  return astype(zero.defined() ? whole + zero : whole, dtype);
}

/// `x` less `zero`, if that is defined, as int32.
Tensor centred(const Tensor& x, const Tensor& zero) {
  const Tensor wide = astype(x, DType::int32);
  return zero.defined() ? wide - astype(zero, DType::int32) : wide;
}

void quantize_row(Op& op) {
  // It is about 8-bit floats, which we lack.
  op.ignore({"saturate"});
  const DType stated = read_stated_dtype(op, "output_dtype").value_or(DType::uint8);
  const std::optional<DType> precision = read_stated_dtype(op, "precision");
  op.run = [=, shares = Granularity(op)](const Call& x) {
    const DType dtype = precision ? x.actual(*precision) : real_dtype(x[1].dtype());
    const Tensor steps = in_dtype(x[0], dtype) / shares.spread(in_dtype(x[1], dtype), x[0]);
    return x.has(2) ? quantized(steps, shares.spread(x[2], x[0]), x[2].dtype())
                    : quantized(steps, {}, stated);
  };
}

void dequantize_row(Op& op) {
  const std::optional<DType> stated = read_stated_dtype(op, "output_dtype");
  op.run = [=, shares = Granularity(op)](const Call& x) {
    const Tensor steps = centred(x[0], x.has(2) ? shares.spread(x[2], x[0]) : Tensor());
    return in_dtype(steps * shares.spread(widen(x[1]), x[0]),
                    stated ? x.actual(*stated) : x[1].dtype());
  };
}

void dynamic_quantize_row(Op& op) {
  op.outputs = 3;
  op.run = [](const Call& x) -> Outputs {
    constexpr int levels = 255;
    const Tensor low = minimum(min(x[0]), 0);
    const Tensor span = maximum(max(x[0]), 0) - low;
    const Tensor scale = where(span == 0, 1, span / levels);
    const Tensor zero = quantized(-low / scale, {}, DType::uint8);
    return {quantized(x[0] / scale, zero, DType::uint8), scale, zero};
  };
}

/// A left matrix's scales or zero points, which as a vector have one for each row.
Tensor by_row(const Tensor& values, const Tensor& a) {
  return values.defined() && values.rank() == 1 ? along(values, a, -2) : values;
}

Tensor integer_product(const Tensor& a, const Tensor& a_zero, const Tensor& b,
                       const Tensor& b_zero) {
  return matmul(centred(a, by_row(a_zero, a)), centred(b, b_zero));
}

void matmul_integer_row(Op& op) {
  op.takes(2, 4);
  op.run = [](const Call& x) { return integer_product(x[0], x[2], x[1], x[3]); };
}

void qlinear_matmul_row(Op& op) {
  op.takes(8);
  op.fixed({1, 4, 6});
  op.run = [](const Call& x) {
    const Tensor sums = integer_product(x[0], x[2], x[3], x[5]);
    const Tensor scale = widen(by_row(x[1], x[0])) * x[4] / by_row(x[6], sums);
    return quantized(sums * scale, by_row(x[7], sums), x[7].dtype());
  };
}

/// The attributes of both convolutions.
struct IntegerConvolution {
  explicit IntegerConvolution(Op& op) : window(op), groups(read_count(op, "group", 1, 1)) {
    op.settings = window.settings();
  }

  /// Our convolution takes floats. In float64 its error is far below what rounding removes.
  Tensor operator()(const Tensor& x, const Tensor& x_zero, const Tensor& w,
                    const Tensor& w_zero) const {
    const Tensor data = centred(x, x_zero.defined() ? as_scalar(x_zero) : x_zero);
    const Tensor weight = centred(w, w_zero.defined() ? along(w_zero, w, 0) : w_zero);
    const Tensor sums = convolution(astype(data, DType::float64), astype(weight, DType::float64),
                                    window.over(x, window.kernel_of(w)).in_groups(groups));
    return astype(round(sums), DType::int32);
  }

  Window window;
  std::int64_t groups;
};

void conv_integer_row(Op& op) {
  op.takes(2, 4);
  op.run = [convolve = IntegerConvolution(op)](const Call& x) {
    return convolve(x[0], x[2], x[1], x[3]);
  };
}

void qlinear_conv_row(Op& op) {
  op.takes(8, 9);
  op.fixed({1, 4, 6});
  op.run = [convolve = IntegerConvolution(op)](const Call& x) {
    const Tensor sums = plus_channel_bias(convolve(x[0], x[2], x[3], x[5]), x[8]);
    const Tensor scale = as_scalar(x[1]) * along(x[4], sums, 1) / as_scalar(x[6]);
    return quantized(sums * scale, as_scalar(x[7]), x[7].dtype());
  };
}

}  // namespace

Rows quantization_rows() {
  return {
      {"ConvInteger", 10, conv_integer_row},
      {"DequantizeLinear", 10, dequantize_row},
      {"DynamicQuantizeLinear", 11, dynamic_quantize_row},
      {"MatMulInteger", 10, matmul_integer_row},
      {"QLinearConv", 10, qlinear_conv_row},
      {"QLinearMatMul", 10, qlinear_matmul_row},
      {"QuantizeLinear", 10, quantize_row},
  };
}

}  // namespace glueball::onnx
