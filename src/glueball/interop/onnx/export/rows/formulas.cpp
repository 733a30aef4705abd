#include <limits>
#include <numbers>

#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"

namespace glueball::onnx::exporting {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// An element-wise primitive that ONNX lacks, as `function` of operands in its compute dtype.
Writer formula(Tensor (*function)(const Tensors&)) {
  return [=](Builder& b, const Step& s) {
    const DType dtype = real_dtype(s.dtype() == DType::boolean ? s[0].dtype : s.dtype());
    return decompose(b, s, [&](Tensors x, const Attributes&) {
      for (Tensor& operand : x) {
        operand = widen(astype(operand, dtype));
      }
      return Tensors{function(x)};
    });
  };
}

// The two GELUs are spelt as runtimes expect, so that they fuse them.
Tensor gelu_formula(const Tensors& x) {
  const Tensor twice = x[0] * (erf(x[0] / std::numbers::sqrt2) + 1);
  return twice * 0.5;
}

Tensor gelu_tanh_formula(const Tensors& x) {
  const Tensor cubic = x[0] + pow(x[0], 3) * 0.044715;
  const Tensor gate = tanh(cubic * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi)) + 1;
  return x[0] * 0.5 * gate;
}

// Unlike `exp(x) - 1`, this does not cancel near 0.
Tensor expm1_formula(const Tensors& x) {
  const Tensor half = tanh(x[0] * 0.5);
  return half * (exp(x[0]) + 1);
}

// The ratio makes up for the rounding of the sum.
Tensor log1p_formula(const Tensors& x) {
  const Tensor sum = 1 + x[0];
  const Tensor kept = sum - 1;
  const Tensor ratio = x[0] / kept;
  const Tensor plain = log(sum);
  const Tensor corrected = plain * where(kept == x[0], 1, ratio);
  return where(kept == 0, x[0], corrected);
}

Tensor logaddexp_formula(const Tensors& x) {
  const Tensor gap = abs(x[0] - x[1]);
  const Tensor excess = log1p(exp(-where(x[0] == x[1], 0, gap)));
  return maximum(x[0], x[1]) + excess;
}

Wires logaddexp_row(Builder& b, const Step& s) {
  if (s[1].is_number(0) && s.dtype() != DType::float64) {
    return {b.add("Softplus", {b.cast(s[0], working_dtype(s.dtype()))})};
  }
  return formula(logaddexp_formula)(b, s);
}

// Only its reciprocal shows the sign of a zero.
Tensor signbit_formula(const Tensors& x) { return x[0] + 1 / x[0] < 0; }

Tensor copysign_formula(const Tensors& x) {
  const Tensor direction = 1 - 2 * astype(signbit(x[1]), x[0].dtype());
  return abs(x[0]) * direction;
}

// Two zeros or two infinities have no quotient.
Tensor atan2_formula(const Tensors& x) {
  const Tensor rise = abs(x[0]);
  const Tensor run = abs(x[1]);
  const Tensor diagonal = sign(rise);
  const Tensor slope = rise / run;
  const Tensor angle = atan(where(rise == run, diagonal, slope));
  const Tensor mirrored = std::numbers::pi - angle;
  return copysign(where(signbit(x[1]), mirrored, angle), x[0]);
}

// The squares themselves could overflow. An infinite side outweighs NaN.
Tensor hypot_formula(const Tensors& x) {
  const Tensors sides = {abs(x[0]), abs(x[1])};
  const Tensor longer = maximum(sides[0], sides[1]);
  const Tensor ratio = minimum(sides[0], sides[1]) / longer;
  const Tensor length = longer * sqrt(1 + square(where(longer == 0, 0, ratio)));
  const Tensor is_wide = isinf(x[0]);
  return where(is_wide | isinf(x[1]), infinity, length);
}

Tensor trunc_formula(const Tensors& x) {
  const Tensor whole = floor(abs(x[0]));
  return whole * sign(x[0]);
}

Wires trunc_row(Builder& b, const Step& s) {
  return is_floating(s.dtype()) ? formula(trunc_formula)(b, s) : Wires{s[0]};
}

}  // namespace

Rows formula_rows() {
  return {
      {"atan2", formula(atan2_formula)},
      {"copysign", formula(copysign_formula)},
      {"erfc", formula([](const Tensors& x) { return 1 - erf(x[0]); })},
      {"expm1", formula(expm1_formula)},
      {"gelu", formula(gelu_formula)},
      {"gelu_tanh", formula(gelu_tanh_formula)},
      {"hypot", formula(hypot_formula)},
      {"isfinite", formula([](const Tensors& x) { return abs(x[0]) < infinity; })},
      {"log10", formula([](const Tensors& x) { return log(x[0]) * std::numbers::log10e; })},
      {"log1p", formula(log1p_formula)},
      {"log2", formula([](const Tensors& x) { return log(x[0]) * std::numbers::log2e; })},
      {"logaddexp", logaddexp_row},
      {"signbit", formula(signbit_formula)},
      {"silu", formula([](const Tensors& x) { return x[0] * sigmoid(x[0]); })},
      {"trunc", trunc_row},
  };
}

}  // namespace glueball::onnx::exporting
