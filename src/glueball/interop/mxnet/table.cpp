#include "glueball/interop/mxnet/table.h"

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/custom.h"
#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {
namespace {

constexpr std::array families = {
    &activation_rows, &arithmetic_rows,  &control_flow_rows, &convolution_rows,   &creation_rows,
    &detection_rows,  &elementwise_rows, &image_rows,        &indexing_rows,      &layers_rows,
    &linalg_rows,     &losses_rows,      &multibox_rows,     &normalization_rows, &pooling_rows,
    &random_rows,     &recurrent_rows,   &reduction_rows,    &regions_rows,       &resizing_rows,
    &sequence_rows,   &shape_rows,       &slicing_rows,      &warping_rows,
};

using Table = std::map<std::string, std::function<void(Op&)>>;

std::vector<std::string> names_of(const Row& row) {
  std::vector<std::string> names;
  for (std::string_view rest = row.names; !rest.empty();) {
    names.emplace_back(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(std::min(names.back().size() + 1, rest.size()));
  }
  return names;
}

Table gather_rows() {
  Table table;
  for (const auto family : families) {
    for (const Row& row : family()) {
      for (const std::string& name : names_of(row)) {
        if (!table.emplace(name, row.define).second) {
          fail<Error>("two rows define MXNet's operator '{}'", name);
        }
      }
    }
  }
  return table;
}

const Table& table() {
  static const Table rows = gather_rows();
  return rows;
}

/// What a row made of a node.
class RowOperation final : public symbol::Operation {
 public:
  RowOperation(Op& op, std::optional<Alternative> alternative)
      : name_(op.name),
        run_(std::move(op.run)),
        types_(std::move(op.types)),
        shapes_(std::move(op.shapes)),
        settings_(std::move(op.settings)),
        alternative_(std::move(alternative)) {
    for (const Input& input : op.inputs) {
      optional_.push_back(input.is_optional);
    }
  }

  std::string_view name() const override { return name_; }
  engine::Results run(const symbol::Invocation& invocation) const override {
    return run_(Call(invocation)).tensors;
  }
  void infer_types(TypeInference& types) const override {
    types_ ? types_(types) : types.all_same();
  }
  void infer_shapes(ShapeInference& shapes) const override {
    if (shapes_) {
      shapes_(shapes);
    }
  }
  bool is_optional(int index) const override {
    return index < std::ssize(optional_) && optional_[index];
  }
  std::optional<Alternative> alternative() const override { return alternative_; }
  std::string settings() const override { return settings_; }

 private:
  std::string name_;
  std::function<Outputs(const Call&)> run_;
  std::function<void(TypeInference&)> types_;
  std::function<void(ShapeInference&)> shapes_;
  std::string settings_;
  std::optional<Alternative> alternative_;
  std::vector<bool> optional_;
};

}  // namespace

Operator make_operator(const std::string& name, const AttributeMap& attributes,
                       const NodeContext& context) {
  const auto row = table().find(name);
  if (row == table().end()) {
    return {custom_or_refused(name, attributes, context.options)};
  }
  Op op(name, attributes, context);
  row->second(op);

  Operator made = {.is_known = true, .inputs = op.inputs, .outputs = op.outputs};
  if (std::vector<std::string> reasons = op.unsupported(); !reasons.empty()) {
    made.operation = std::make_shared<symbol::Refused>(name, std::move(reasons));
    return made;
  }
  std::optional<symbol::Operation::Alternative> alternative;
  if (!op.legacy_advice.empty() && !context.options.legacy_pooling) {
    NodeContext older = context;
    older.options.legacy_pooling = true;
    alternative = {make_operator(name, attributes, older).operation, op.legacy_advice};
  }
  made.operation = std::make_shared<RowOperation>(op, std::move(alternative));
  return made;
}

bool has_operator(const std::string& name) { return table().contains(name); }

std::vector<std::vector<std::string>> operator_names() {
  std::vector<std::vector<std::string>> names;
  for (const auto family : families) {
    for (const Row& row : family()) {
      names.push_back(names_of(row));
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace glueball::mxnet
