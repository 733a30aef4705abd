#include "glueball/interop/onnx/export/table.h"

#include <map>

#include "glueball/base/fail.h"

namespace glueball::onnx::exporting {
namespace {

// A trace refuses `backward` and `grad`, so no graph has these.
Rows gradient_rows() {
  Rows rows;
  for (const std::string_view name :
       {"attention_gradient", "average_pool_scatter", "channel_sums", "convolution_weight_gradient",
        "ctc_propagate", "gelu_gradient", "gelu_tanh_gradient", "keep_positive",
        "linear_recurrence", "lstm_gradient", "max_pool_gather", "max_pool_scatter",
        "roi_align_scatter", "roi_max_pool_winners", "softmax_gradient", "standardize_gradient"}) {
    rows.push_back({name, refused("only gradients use")});
  }
  return rows;
}

}  // namespace

const Row* find_row(std::string_view name) {
  static const auto table = [] {
    std::map<std::string_view, Row> rows;
    for (const auto family : {arithmetic_rows, ctc_rows, detection_rows, formula_rows,
                              gradient_rows, indexing_rows, movement_rows, normalization_rows,
                              pooling_rows, product_rows, random_rows, reduction_rows}) {
      for (const Row& row : family()) {
        rows.emplace(row.name, row);
      }
    }
    return rows;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

Writer decomposed(Tensor (*function)(const Tensors&, const Attributes&)) {
  return [=](Builder& b, const Step& step) {
    return decompose(b, step, [&](const Tensors& x, const Attributes& attributes) {
      return Tensors{function(x, attributes)};
    });
  };
}

Writer decomposed(Tensors (*function)(const Tensors&, const Attributes&)) {
  return [=](Builder& b, const Step& step) { return decompose(b, step, function); };
}

Writer refused(std::string reason) {
  return [reason = std::move(reason)](Builder& b, const Step& step) {
    const std::string text = fmt::format("the operator '{}', which {}", step.op().name, reason);
    Wires outputs;
    for (const Tensor& result : step.results) {
      outputs.push_back(b.refuse(text, {step.inputs.begin(), step.inputs.end()}, result.dtype()));
    }
    return outputs;
  };
}

const Value& vector_behind(const Value& x) {
  const Value* vector = &x;
  for (const Value* value = &x;
       value->made_by("reshape") != nullptr || value->made_by("expand_dims") != nullptr;) {
    value = &(*value->origin)[0];
    vector = value->rank() == 1 ? value : vector;
  }
  return *vector;
}

}  // namespace glueball::onnx::exporting
