#include "glueball/interop/onnx/table.h"

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/messages.h"
#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {
namespace {

constexpr std::array families = {
    &activation_rows,  &arithmetic_rows,   &attention_rows, &convolution_rows, &creation_rows,
    &elementwise_rows, &indexing_rows,     &linalg_rows,    &losses_rows,      &normalization_rows,
    &pooling_rows,     &quantization_rows, &random_rows,    &recurrent_rows,   &reduction_rows,
    &resizing_rows,    &shape_rows,        &signal_rows,    &sizes_rows,       &vision_rows,
};

Rows gather_rows() {
  Rows rows;
  for (const auto family : families) {
    const Rows more = family();
    rows.insert(rows.end(), more.begin(), more.end());
  }
  std::ranges::sort(rows, {}, &Row::name);
  if (const auto twice = std::ranges::adjacent_find(rows, {}, &Row::name); twice != rows.end()) {
    fail<Error>("two rows define ONNX's operator '{}'", twice->name);
  }
  return rows;
}

/// What a row made of a node.
class RowOperation final : public symbol::Operation {
 public:
  explicit RowOperation(Op& op)
      : name_(op.name), run_(std::move(op.run)), settings_(std::move(op.settings)) {}

  std::string_view name() const override { return name_; }
  engine::Results run(const symbol::Invocation& invocation) const override {
    engine::Results results = run_(Call(invocation)).tensors;
    while (std::ssize(results) > invocation.output_count) {
      results.pop_back();
    }
    return results;
  }
  std::string settings() const override { return settings_; }

 private:
  std::string name_;
  std::function<Outputs(const Call&)> run_;
  std::string settings_;
};

Operator refused(const NodeProto& node, std::string reason) {
  return {std::make_shared<symbol::Refused>(node.op_type, std::vector{std::move(reason)}),
          std::vector(node.inputs.size(), Role::weight)};
}

}  // namespace

Operator make_operator(const NodeProto& node, int opset, std::span<const Tensor> constants) {
  const std::string name = node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type;
  const auto row = std::ranges::lower_bound(all_rows(), std::string_view(name), {}, &Row::name);
  if (row == all_rows().end() || row->name != name) {
    return refused(node, fmt::format("the operator '{}'", name));
  }
  if (opset < row->since) {
    return refused(node, fmt::format("the operator '{}' before opset {}", name, row->since));
  }
  Op op(node, opset, constants);
  row->define(op);
  return finish(op);
}

Operator finish(Op& op) {
  if (op.output_count() > op.outputs) {
    op.refuse_because(fmt::format("the operator '{}' with {} outputs", op.name, op.output_count()));
  }
  if (std::vector<std::string> reasons = op.unsupported(); !reasons.empty()) {
    return {std::make_shared<symbol::Refused>(op.name, std::move(reasons)), op.roles()};
  }
  if (!op.has_arity()) {
    op.takes(1);
  }
  return {std::make_shared<RowOperation>(op), op.roles(), op.varies};
}

const Rows& all_rows() {
  static const Rows rows = gather_rows();
  return rows;
}

}  // namespace glueball::onnx
