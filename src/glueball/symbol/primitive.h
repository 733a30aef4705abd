#pragma once

#include "glueball/symbol/operation.h"

// The operations that a trace is made of.

namespace glueball::symbol {

/// One of the library's primitive operators, with its attributes.
class Primitive final : public Operation {
 public:
  Primitive(const engine::Op& op, engine::Words attributes);

  const engine::Op& op() const { return op_; }
  engine::Words attributes() const { return attributes_; }
  std::string_view name() const override { return op_.name; }
  engine::Results run(const Invocation& invocation) const override;

 private:
  const engine::Op& op_;
  std::vector<std::int64_t> attributes_;
  /// Which of those words are dtypes.
  std::vector<int> dtype_words_;
  bool is_cast_;
};

/// Stores operand 0 in the parameter that is operand 1. Its output is what the parameter holds
/// afterwards, which for frozen state is the old value.
class Update final : public Operation {
 public:
  static constexpr std::string_view op_name = "update_parameter";

  std::string_view name() const override { return op_name; }
  Purpose purpose() const override { return Purpose::update; }
  engine::Results run(const Invocation& invocation) const override;
};

}  // namespace glueball::symbol
