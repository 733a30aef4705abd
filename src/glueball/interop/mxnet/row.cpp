#include "glueball/interop/mxnet/row.h"

#include "glueball/base/fail.h"

namespace glueball::mxnet {
namespace {

/// It bounds the memory that one attribute can claim.
constexpr std::int64_t most_ports = 1 << 16;

}  // namespace

Input::Input(const char* called) : name(called) {}

Input::Input(std::string called, symbol::ParameterSettings role)
    : name(std::move(called)), settings(std::move(role)) {}

Input weight_input(std::string name) {
  const Initializer random = [](const Shape& shape, DType dtype) {
    return shape.size() < 2 ? init::Uniform()(shape, dtype) : init::Xavier()(shape, dtype);
  };
  return {std::move(name), {.init = random}};
}

Input filled_input(std::string name, double value) {
  return {std::move(name), {.init = init::Constant(value)}};
}

Input optional_input(std::string name) {
  Input input(std::move(name));
  input.is_optional = true;
  return input;
}

Op::Op(std::string called, AttributeMap attributes, const NodeContext& node)
    : Attributes(called, std::move(attributes)),
      name(std::move(called)),
      context(node),
      inputs{"data"},
      outputs{"output"} {}

int Op::variadic(Key key) {
  const std::int64_t count = integer(key, context.operand_count);
  check(count >= 1 && count <= most_ports &&
            (context.operand_count < 0 || count == context.operand_count),
        key, "the number of inputs");
  inputs.clear();
  for (std::int64_t i = 0; i < count; ++i) {
    inputs.emplace_back(fmt::format("arg{}", i));
  }
  return static_cast<int>(count);
}

void Op::numbered_outputs(std::int64_t count) {
  if (count < 1 || count > most_ports) {
    fail<FormatError>("it has {} outputs, but must have from 1 to {}", count, most_ports);
  }
  outputs.clear();
  for (std::int64_t i = 0; i < count; ++i) {
    outputs.push_back(fmt::format("output{}", i));
  }
}

Row::Row(std::string_view called, Define definition) : names(called), define(definition) {}
Row::Row(const Row&) = default;
Row::~Row() = default;

}  // namespace glueball::mxnet
