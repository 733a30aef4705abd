#pragma once

#include <functional>

#include "glueball/interop/onnx/export/step.h"

// How each primitive becomes ONNX. A row either adds nodes:
//
//   Wires softmax_row(Builder& b, const Step& s) {
//     return {b.add("Softmax", {b.cast(s[0], working_dtype(s.dtype()))}, {{"axis", ...}})};
//   }
//
// or says, in our own operators, what the primitive is made of:
//
//   {"silu", decomposed([](const Tensors& x, const Attributes&) { return x[0] * sigmoid(x[0]); })}
//
// Its results are cast to the primitive's dtypes afterwards. It may look at the steps that made its
// inputs and write several as one node, for whatever it passes over is dropped.

namespace glueball::onnx::exporting {

/// Adds the nodes of one step, and returns its outputs.
using Writer = std::function<Wires(Builder&, const Step&)>;

/// The way to write the primitive called `name`.
struct Row {
  std::string_view name;
  Writer write;
};
using Rows = std::vector<Row>;

/// The row of a primitive, or null.
const Row* find_row(std::string_view name);

/// Traces `function` on the inputs of `step`, with their dynamic sizes, and writes that. A number
/// that is not constant, such as a size, reaches it as an int64 that is no longer weak.
Wires decompose(Builder& b, const Step& step,
                FunctionRef<Tensors(const Tensors&, const Attributes&)> function);

/// A writer that does only that, for a primitive with one output or with several.
Writer decomposed(Tensor (*function)(const Tensors&, const Attributes&));
Writer decomposed(Tensors (*function)(const Tensors&, const Attributes&));

/// A writer for what ONNX cannot express. `reason` completes "the operator 'name', which ...".
Writer refused(std::string reason);

/// What `x` is a rearrangement of, if that has one axis and so the same order, or else `x`.
const Value& vector_behind(const Value& x);

/// `Conv` or `Gemm` with its bias, if that is what the `add` in `step` completes.
std::optional<Wire> product_with_bias(Builder& b, const Step& step);

/// `LayerNormalization` with its weights, if that is what the `multiply` or the `multiply_add` in
/// `step` completes.
std::optional<Wire> norm_with_weights(Builder& b, const Step& step);

// The files in rows/.
Rows arithmetic_rows();
Rows ctc_rows();
Rows detection_rows();
Rows formula_rows();
Rows indexing_rows();
Rows movement_rows();
Rows normalization_rows();
Rows pooling_rows();
Rows product_rows();
Rows random_rows();
Rows reduction_rows();

}  // namespace glueball::onnx::exporting
