#include "glueball/interop/native/sizes.h"

#include "glueball/base/fail.h"
#include "glueball/symbol/size_operations.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::native {
namespace {

using io::Json;
using symbol::AsSize;
using symbol::SizeArithmetic;
using symbol::SizeCheck;
using symbol::SizeOf;

std::shared_ptr<const SizeCheck> read_check(const Json& attributes) {
  const std::string& sign = attributes.at("relation").string();
  const auto* found = std::find(SizeCheck::signs.begin(), SizeCheck::signs.end(), sign);
  if (found == SizeCheck::signs.end()) {
    fail<FormatError>("the relation '{}' is none of ==, !=, < and <=", sign);
  }
  return std::make_shared<SizeCheck>(static_cast<SizeRelation>(found - SizeCheck::signs.begin()),
                                     attributes.at("condition").string());
}

}  // namespace

Json write_input(const symbol::Variable& input) {
  Json::Array shape;
  for (const std::int64_t size : *input.shape) {
    shape.push_back(size == unknown_size ? Json(input.axis_names.at(shape.size())) : Json(size));
  }
  Json::Object members = {
      {"name", input.name}, {"dtype", to_string(*input.dtype)}, {"shape", std::move(shape)}};
  if (input.example && input.example != input.shape) {
    members.push_back({"example", Json::array_of(*input.example)});
  }
  return members;
}

symbol::Variable read_input(const Json& json, Unsupported& unsupported) {
  unsupported.add_other_members(json, {"name", "dtype", "shape", "example"});
  symbol::Variable input = {.name = json.at("name").string(),
                            .dtype = parse_dtype(json.at("dtype").string()),
                            .shape = Dims()};
  const Json::Array& sizes = json.at("shape").array();
  Dims least;
  for (const Json& size : sizes) {
    const auto* name = size.get_if<std::string>();
    const bool is_dynamic = name != nullptr && !name->empty();
    if (is_dynamic) {
      input.axis_names.resize(sizes.size());
      input.axis_names[least.size()] = *name;
    }
    least.push_back(is_dynamic ? 0 : size.integer());
    input.shape->push_back(is_dynamic ? unknown_size : least.back());
  }
  check_shape(input.name, least);
  if (const Json* example = json.find("example")) {
    input.example = io::parse_shape(*example);
    if (!std::equal(input.shape->begin(), input.shape->end(), input.example->begin(),
                    input.example->end(),
                    [](auto size, auto given) { return size == unknown_size || size == given; })) {
      fail<FormatError>("{}: the example {} does not fit the shape {}", input.name, *input.example,
                        symbol::shape_text(*input.shape, input.axis_names));
    }
  } else if (input.axis_names.empty()) {
    input.example = input.shape;
  }
  return input;
}

std::optional<Json> write_size_operation(const symbol::Operation& operation) {
  Json::Object attributes;
  if (const auto* read = dynamic_cast<const SizeOf*>(&operation)) {
    attributes.push_back({"axis", std::int64_t{read->axis()}});
  } else if (const auto* check = dynamic_cast<const SizeCheck*>(&operation)) {
    attributes = {{"relation", check->sign()}, {"condition", check->condition()}};
  } else if (dynamic_cast<const SizeArithmetic*>(&operation) == nullptr &&
             dynamic_cast<const AsSize*>(&operation) == nullptr) {
    return std::nullopt;
  }
  return Json(std::move(attributes));
}

SizeOperation read_size_operation(std::string_view name, const Json& attributes,
                                  Unsupported& unsupported) {
  if (name == SizeOf::op_name) {
    unsupported.add_other_members(attributes, {"axis"});
    const std::int64_t axis = attributes.at("axis").integer();
    if (axis < 0 || axis >= max_rank) {
      fail<FormatError>("{}: the axis must be from 0 to {}, not {}", name, max_rank - 1, axis);
    }
    return {std::make_shared<SizeOf>(static_cast<int>(axis)), 1};
  }
  if (name == SizeCheck::op_name) {
    unsupported.add_other_members(attributes, {"relation", "condition"});
    return {read_check(attributes), 2};
  }
  const auto& names = SizeArithmetic::op_names;
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end() && name != AsSize::op_name) {
    return {};
  }
  unsupported.add_other_members(attributes, {});
  if (found == names.end()) {
    return {std::make_shared<AsSize>(), 1};
  }
  return {std::make_shared<SizeArithmetic>(static_cast<SizeOp>(found - names.begin())), 2};
}

}  // namespace glueball::native
