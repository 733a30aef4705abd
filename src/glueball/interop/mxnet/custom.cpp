#include "glueball/interop/mxnet/custom.h"

#include "glueball/base/fail.h"
#include "glueball/hybrid/replay.h"
#include "glueball/interop/mxnet/row.h"

namespace glueball::mxnet {
namespace {

class CustomOperation final : public symbol::Operation {
 public:
  CustomOperation(std::string name, CustomOperator function, AttributeMap attributes)
      : name_(std::move(name)),
        function_(std::move(function)),
        attributes_(std::move(attributes)) {}

  std::string_view name() const override { return name_; }

  engine::Results run(const symbol::Invocation& invocation) const override {
    hybrid::Replay::refuse();
    const Tensors results = function_(Call(invocation).all(), attributes_);
    if (!std::all_of(results.begin(), results.end(), std::mem_fn(&Tensor::defined))) {
      fail("the custom operator returned an undefined tensor");
    }
    return {results.begin(), results.end()};
  }

  // MXNet's default, but only as a guess: the user's function may do otherwise.
  void infer_types(TypeInference& types) const override {
    if (const std::optional<DType> dtype = types.get(operand(0))) {
      for (int i = 0; i < types.output_count(); ++i) {
        types.suggest(output(i), *dtype);
      }
      for (int i = 1; i < types.operand_count(); ++i) {
        types.suggest(operand(i), *dtype);
      }
    }
  }

 private:
  std::string name_;
  CustomOperator function_;
  AttributeMap attributes_;
};

std::string refusal(const std::string& name, Attributes& attributes) {
  if (name == "Custom") {
    return fmt::format("the Custom operator '{}' (supply it in custom_operators)",
                       attributes.text("op_type"));
  }
  const bool is_int8 = name.find("quantize") != std::string::npos ||
                       (name.starts_with("_sg_") && attributes.flag("quantized", false));
  return fmt::format("the {}operator '{}'", is_int8 ? "int8 " : "", name);
}

}  // namespace

std::shared_ptr<const symbol::Operation> custom_or_refused(const std::string& name,
                                                           const AttributeMap& attributes,
                                                           const GraphOptions& options) {
  Attributes stated(name, attributes);
  const std::string key = name == "Custom" ? stated.text("op_type") : name;
  const auto found = options.custom_operators.find(key);
  if (found == options.custom_operators.end() || !found->second) {
    return std::make_shared<symbol::Refused>(name, std::vector{refusal(name, stated)});
  }
  AttributeMap own = attributes;
  std::erase_if(own, [](const auto& attribute) {
    return attribute.first == "op_type" || attribute.first.starts_with("__");
  });
  return std::make_shared<CustomOperation>(key, found->second, std::move(own));
}

}  // namespace glueball::mxnet
