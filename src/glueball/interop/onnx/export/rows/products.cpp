#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/attention.h"
#include "glueball/ops/lstm.h"

namespace glueball::onnx::exporting {
namespace {

/// One value for each of `count` places, from a list that has that many, fewer or none.
Dims repeated(const Dims& given, int count, std::int64_t otherwise) {
  Dims values;
  for (int i = 0; i < count; ++i) {
    values.push_back(given.empty() ? otherwise : given[i % given.size()]);
  }
  return values;
}

Wire convolution(Builder& b, const Step& s, const Value* bias) {
  const int axes = s[0].rank() - 2;
  const DType dtype = working_dtype(s.dtype());
  Wires inputs = {b.cast(s[0], dtype), b.cast(s[1], dtype)};
  if (bias != nullptr) {
    inputs.push_back(b.cast(*bias, dtype));
  }
  Settings settings = {{"strides", repeated(s.list("stride"), axes, 1)},
                       {"pads", repeated(s.list("padding"), 2 * axes, 0)},
                       {"dilations", repeated(s.list("dilation"), axes, 1)},
                       {"group", s.integer("groups")}};
  Dims kernel;
  for (int axis = 2; axis < s[1].rank() && s[1].is_fixed(axis); ++axis) {
    kernel.push_back(s[1].extents[axis].value);
  }
  if (std::ssize(kernel) == axes) {
    settings.emplace_back("kernel_shape", kernel);
  }
  if (s.op().name == "convolution") {
    return b.add("Conv", inputs, settings);
  }
  settings.emplace_back("output_padding", repeated(s.list("output_padding"), axes, 0));
  return b.add("ConvTranspose", inputs, settings);
}

/// The matrix that `x` is the transpose of, or null.
const Value* untransposed(const Value& x) {
  const Step* permutation = x.made_by("permute_dims");
  return permutation != nullptr && permutation->axes(x.rank()) == Dims{1, 0} ? &(*permutation)[0]
                                                                             : nullptr;
}

bool fits_gemm(const Step& s) { return is_floating(s.dtype()) && s[1].rank() == 2; }

// Only `Gemm` reads a weight as it is stored, so the rows of a batch become one matrix for it.
Wire gemm(Builder& b, const Step& s, const Value* bias) {
  const DType dtype = working_dtype(s.dtype());
  const int rank = s[0].rank();
  const Value* stored = untransposed(s[1]);
  Wire rows = b.cast(s[0], dtype);
  if (rank != 2) {
    rows = b.add("Flatten", {rows}, {{"axis", rank - 1}});
  }
  Wires inputs = {rows, b.cast(stored != nullptr ? *stored : s[1], dtype)};
  if (bias != nullptr) {
    inputs.push_back(b.cast(*bias, dtype));
  }
  Wire product = b.add("Gemm", inputs, {{"transB", stored != nullptr}});
  if (rank == 2) {
    return product;
  }
  const Wire shape =
      b.add("Concat", {shape_of(b, s[0], 0, rank - 1), shape_of(b, s[1], 1, 2)}, {{"axis", 0}});
  return b.add("Reshape", {product, shape}, {{"allowzero", 1}});
}

Wires matmul_row(Builder& b, const Step& s) {
  if (fits_gemm(s) && untransposed(s[1]) != nullptr) {
    return {gemm(b, s, nullptr)};
  }
  const DType dtype = working_dtype(s.dtype());
  return {b.add("MatMul", {b.cast(s[0], dtype), b.cast(s[1], dtype)})};
}

Wires convolution_row(Builder& b, const Step& s) { return {convolution(b, s, nullptr)}; }

/// Whether `bias` is a vector that is laid along `axis` of `product`, and as long as that.
bool lies_along(const Value& bias, const Value& product, int axis) {
  const int own_axis = axis - (product.rank() - bias.rank());
  const Value& vector = vector_behind(bias);
  return bias.rank() <= product.rank() && own_axis >= 0 && vector.rank() == 1 &&
         product.is_fixed(axis) && bias.has_size(own_axis, product.extents[axis].value) &&
         vector.has_size(0, product.extents[axis].value);
}

Tensor attention_formula(const Tensors& x, const Attributes& attributes) {
  return attend_in_steps(
      {x[0], x[1], x[2], x.size() > 3 ? x[3] : Tensor(), attributes.flag("causal")});
}

// Only a gradient reads the last two outputs, so anything may stand in for them.
Tensors lstm_formula(const Tensors& x, const Attributes& attributes) {
  const Unrolled all = scan_lstm({.inputs = x[0],
                                  .hidden = x[3],
                                  .memory = x[1],
                                  .weight = x[2],
                                  .is_real = x.size() > 4 ? x[4] : Tensor(),
                                  .reverse = attributes.flag("reverse")});
  return {all.outputs, all.state[0], all.state[1], all.outputs, x[0]};
}

}  // namespace

std::optional<Wire> product_with_bias(Builder& b, const Step& step) {
  const Value& product = step[0];
  if (product.origin == nullptr || product.uses != 1 || product.dtype != step.dtype()) {
    return std::nullopt;
  }
  const Step& origin = *product.origin;
  if ((product.made_by("convolution") != nullptr ||
       product.made_by("convolution_transpose") != nullptr) &&
      lies_along(step[1], product, 1)) {
    return convolution(b, origin, &vector_behind(step[1]));
  }
  if (product.made_by("matmul") != nullptr && fits_gemm(origin) &&
      (product.rank() == 2 || untransposed(origin[1]) != nullptr) &&
      lies_along(step[1], product, product.rank() - 1)) {
    return gemm(b, origin, &vector_behind(step[1]));
  }
  return std::nullopt;
}

Rows product_rows() {
  return {
      {"attention", decomposed(attention_formula)},
      {"convolution", convolution_row},
      {"convolution_transpose", convolution_row},
      {"lstm", decomposed(lstm_formula)},
      {"matmul", matmul_row},
  };
}

}  // namespace glueball::onnx::exporting
