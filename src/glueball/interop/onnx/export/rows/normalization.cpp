#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"

namespace glueball::onnx::exporting {
namespace {

Writer along_rows(const char* op) {
  return [=](Builder& b, const Step& s) -> Wires {
    return {b.add(op, {b.cast(s[0], working_dtype(s.dtype()))}, {{"axis", s.axis(s[0].rank())}})};
  };
}

/// `x` before it was widened from 16 bits, if it was.
const Value& unwidened(const Value& x) {
  const Step* cast = x.made_by("astype");
  return cast != nullptr && is_half((*cast)[0].dtype) ? (*cast)[0] : x;
}

/// A column of `rescale_channels`, or a number, with one element for each channel of `x`.
Wire per_channel(Builder& b, const Value& column, const Value& x) {
  const Value& vector = vector_behind(unwidened(column));
  const Wire values = b.cast(vector, compute_dtype(x.dtype));
  if (vector.rank() == 0) {
    return b.add("Expand", {values, shape_of(b, x, 1, 2)});
  }
  return vector.rank() == 1 ? values : b.add("Reshape", {values, b.integers({-1})});
}

/// The operands of `BatchNormalization` that `batch_norm` folds into one scale.
struct Scaling {
  const Value& gamma;
  const Value& variance;
  double epsilon;
};

std::optional<Scaling> unfolded(const Value& scale) {
  const Step* quotient = scale.made_by("divide");
  const Step* root = quotient != nullptr ? (*quotient)[1].made_by("sqrt") : nullptr;
  const Step* sum = root != nullptr ? (*root)[0].made_by("add") : nullptr;
  if (sum == nullptr || !(*sum)[1].is_number()) {
    return std::nullopt;
  }
  return Scaling{(*quotient)[0], (*sum)[0], (*sum)[1].example.item<double>()};
}

Wires rescale_row(Builder& b, const Step& s) {
  const DType dtype = compute_dtype(s.dtype());
  const Wire x = b.cast(s[0], dtype);
  if (const std::optional<Scaling> parts = unfolded(s[2])) {
    const Step* zeros = s[3].made_by("full_like");
    return {b.add("BatchNormalization",
                  {x, per_channel(b, parts->gamma, s[0]),
                   per_channel(b, zeros != nullptr ? (*zeros)[0] : s[3], s[0]),
                   per_channel(b, s[1], s[0]), per_channel(b, parts->variance, s[0])},
                  {{"epsilon", parts->epsilon}})};
  }
  const Wire centred = b.add("Sub", {x, b.cast(s[1], dtype)});
  return {b.add("Add", {b.add("Mul", {centred, b.cast(s[2], dtype)}), b.cast(s[3], dtype)})};
}

Tensors moments_of_channels(const Tensors& x, const Attributes& /*a*/) {
  Dims axes = Axes(all_axes).list(x[0].rank());
  axes.erase(axes.begin() + 1);
  const Tensor wide = widen(x[0]);
  return {mean(wide, axes), var(wide, axes)};
}

Tensors standardized(const Tensors& x, const Attributes& a) {
  const Dims axes = a.axes(x[0].rank());
  const ReduceOptions keep = {.keepdims = true};
  const Tensor centred = a.flag("center") ? x[0] - mean(x[0], axes, keep) : x[0];
  const Tensor deviation = sqrt(mean(square(centred), axes, keep) + a.real("epsilon"));
  return {centred / deviation, 1 / deviation};
}

/// The first axis of a `standardize` that ONNX's norms can do. They centre, cover the last axes,
/// and take their statistics in float32.
std::optional<int> first_normalized_axis(const Step& s) {
  const Dims axes = s.axes(s[0].rank());
  const int first = s[0].rank() - static_cast<int>(axes.size());
  const bool fits = s.flag("center") && s.dtype() == DType::float32 && !axes.empty() &&
                    std::ranges::min(axes) == first;
  return fits ? std::optional(first) : std::nullopt;
}

Wire layer_norm(Builder& b, const Step& s, Wires weights) {
  weights.insert(weights.begin(), s[0]);
  return b.add("LayerNormalization", weights,
               {{"axis", *first_normalized_axis(s) - s[0].rank()}, {"epsilon", s.real("epsilon")}});
}

Wires standardize_row(Builder& b, const Step& s) {
  Wires outputs = decomposed(standardized)(b, s);
  const auto filled = [&](double number, int first, int end) {
    return b.add("Expand", {b.number(number, s.dtype()), shape_of(b, s[0], first, end)});
  };
  if (const std::optional<int> first = first_normalized_axis(s); first == 2 && s[0].rank() > 3) {
    outputs[0] = b.add("InstanceNormalization", {s[0], filled(1, 1, 2), filled(0, 1, 2)},
                       {{"epsilon", s.real("epsilon")}});
  } else if (first) {
    outputs[0] = layer_norm(b, s, {filled(1, *first, s[0].rank())});
  }
  return outputs;
}

/// Whether `weight` has the sizes of `x` from `first` on, in every run.
bool covers(const Value& weight, const Value& x, int first) {
  bool fits = weight.rank() == x.rank() - first;
  for (int axis = 0; fits && axis < weight.rank(); ++axis) {
    fits = weight.is_fixed(axis) && x.has_size(first + axis, weight.extents[axis].value);
  }
  return fits;
}

}  // namespace

std::optional<Wire> norm_with_weights(Builder& b, const Step& step) {
  const Step* norm = step[0].made_by("standardize");
  const std::optional<int> first = norm != nullptr ? first_normalized_axis(*norm) : std::nullopt;
  if (!first || step[0].uses != 1 || step.dtype() != DType::float32) {
    return std::nullopt;
  }
  Wires weights;
  for (std::size_t i = 1; i < step.inputs.size(); ++i) {
    if (!covers(step[i], step[0], *first)) {
      return std::nullopt;
    }
    weights.push_back(b.cast(step[i], DType::float32));
  }
  return layer_norm(b, *norm, weights);
}

Rows normalization_rows() {
  return {
      {"channel_moments", decomposed(moments_of_channels)},
      {"log_softmax", along_rows("LogSoftmax")},
      {"rescale_channels", rescale_row},
      {"softmax", along_rows("Softmax")},
      {"standardize", standardize_row},
  };
}

}  // namespace glueball::onnx::exporting
