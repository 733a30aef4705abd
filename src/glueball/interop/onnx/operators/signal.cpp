#include <numbers>

#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/rearranging.h"

namespace glueball::onnx {
namespace {

constexpr double turn = 2 * std::numbers::pi;

Tensor real_range(Size count) { return astype(arange(count), DType::float64); }

/// The window `a - b * cos(t) + c * cos(2 * t)` over one turn of `t`.
void define_window(Op& op, double a, double b, double c = 0) {
  const DType dtype = op.dtype("output_datatype", DType::float32);
  op.run = [=, periodic = op.flag("periodic", true)](const Call& x) {
    const Size size = x.single_size(0);
    const Tensor angles = real_range(size) * turn / (periodic ? size : size - 1);
    return astype(cos(angles * 2) * c - cos(angles) * b + a, x.actual(dtype));
  };
}

void hamming_row(Op& op) {
  if (op.opset < 29) {
    define_window(op, 25.0 / 46, 21.0 / 46);
  } else {
    define_window(op, op.real("alpha", 0.54F), op.real("beta", 0.46F));
  }
}

/// Which transform to take.
struct Transform {
  Size length;
  bool inverse = false;
  /// Whether the signal is real, so that only the first half of its spectrum is kept.
  bool onesided = false;
};

/// The transform along the last axis but one of `x`, whose last has a real and perhaps an imaginary
/// part. It is a product with a matrix of waves, in float64.
Tensor fourier(const Tensor& x, const Transform& transform) {
  const Size length = transform.length;
  const std::int64_t parts = x.size(-1);
  if (length < 1 || (parts != 1 && parts != 2)) {
    fail("cannot take a transform of length {} of {}, whose last axis must have size 1 or 2",
         length, x.shape());
  }
  const bool gives_real = transform.inverse && transform.onesided;
  const Size half = length / 2 + 1;
  const Size count = min_size(x.size(-2), gives_real ? half : length);
  const Tensor from = expand_dims(arange(count), -1);
  const Tensor phases = from * arange(transform.onesided && !gives_real ? half : length) % length;
  const Tensor angles = real_range(length) * (transform.inverse ? turn : -turn) / length;
  const Tensor cosine = take(cos(angles), phases);
  const Tensor sine = take(sin(angles), phases);
  Tensor data = astype(x[{ellipsis, Slice(0, count), Slice()}], DType::float64);
  if (gives_real) {
    // Each frequency stands for its mirror image too, unless it is that itself.
    data = data * where(from * 2 % length == 0, 1, 2);
  }
  Tensor real = matmul(data[{ellipsis, 0}], cosine);
  Tensor imaginary = matmul(data[{ellipsis, 0}], sine);
  if (parts == 2) {
    real = real - matmul(data[{ellipsis, 1}], sine);
    imaginary = imaginary + matmul(data[{ellipsis, 1}], cosine);
  }
  const Tensor y = gives_real ? expand_dims(real, -1) : stack({real, imaginary}, -1);
  return astype(transform.inverse ? y / length : y, x.dtype());
}

void dft_row(Op& op) {
  op.takes(1, op.opset < 20 ? 2 : 3);
  const int stated_axis = op.opset < 20 ? op.axis("axis", 1) : -2;
  const bool inverse = op.flag("inverse", false);
  op.run = [=, onesided = op.flag("onesided", false)](const Call& x) {
    const int rank = x[0].rank();
    const int axis = normalize_axis("axis", x.has(2) ? x.single_size(2) : Size(stated_axis), rank);
    if (axis == rank - 1) {
      fail("the axis must not be the last, which has the real and imaginary parts");
    }
    const Size natural = inverse && onesided ? 2 * (x[0].size(axis) - 1) : x[0].size(axis);
    const Transform transform = {x.has(1) ? x.single_size(1) : natural, inverse, onesided};
    return moveaxis(fourier(moveaxis(x[0], {axis}, {-2}), transform), {-2}, {axis});
  };
}

void stft_row(Op& op) {
  op.takes(2, 4);
  op.fixed({2});
  op.run = [onesided = op.flag("onesided", true)](const Call& x) {
    expect_least_rank("signal", x[0], 2);
    const Tensor signal = x[0].rank() == 2 ? expand_dims(x[0], -1) : x[0];
    const Size step = x.single_size(1);
    const Size natural = x.has(2) ? x[2].size() : signal.size(1);
    const Size length = x.has(3) ? x.single_size(3) : natural;
    if (step < 1 || length < 1 || length > signal.size(1) || (x.has(2) && natural != length)) {
      fail("frames of {} at steps of {} do not fit the window or the signal {}", length, step,
           x[0].shape());
    }
    const Tensor starts = arange(0, signal.size(1) - length + 1, step);
    const Tensor frames = take(signal, expand_dims(starts, -1) + arange(length), 1);
    return fourier(x.has(2) ? frames * reshape(x[2], {-1, 1}) : frames,
                   {.length = length, .onesided = onesided});
  };
}

/// Triangles whose corners are whole bins, evenly spaced in `log(1 + hertz / 700)`.
void mel_weight_matrix_row(Op& op) {
  op.takes(5);
  op.fixed({3, 4});
  op.run = [dtype = op.dtype("output_datatype", DType::float32)](const Call& x) {
    constexpr double corner_hertz = 700;
    const auto pitch = [=](const Tensor& hertz) {
      return log1p(astype(as_scalar(hertz), DType::float64) / corner_hertz);
    };
    const Size points = x.single_size(0) + 2;
    const Size length = x.single_size(1);
    const Tensor pitches =
        real_range(points) * ((pitch(x[4]) - pitch(x[3])) / points) + pitch(x[3]);
    const Tensor corners = floor(expm1(pitches) * corner_hertz * (length + 1) / x.single_size(2));
    const Tensor centres = corners[Slice(1, -1)];
    const Tensor offsets = expand_dims(real_range(length / 2 + 1), -1) - centres;
    const Tensor widths =
        where(offsets < 0, centres - corners[Slice(0, -2)], corners[Slice(2, {})] - centres);
    return astype(maximum(1 - abs(offsets) / maximum(widths, 1), 0), x.actual(dtype));
  };
}

}  // namespace

Rows signal_rows() {
  return {
      {"BlackmanWindow", 17, [](Op& op) { define_window(op, 0.42, 0.5, 0.08); }},
      {"DFT", 17, dft_row},
      {"HammingWindow", 17, hamming_row},
      {"HannWindow", 17, [](Op& op) { define_window(op, 0.5, 0.5); }},
      {"MelWeightMatrix", 17, mel_weight_matrix_row},
      {"STFT", 17, stft_row},
  };
}

}  // namespace glueball::onnx
