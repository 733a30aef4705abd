#pragma once

#include "glueball/symbol/operation.h"

// The operations that a trace is made of.

namespace glueball::symbol {

/// One of the library's primitive operators, with its attributes. Each size among those that is
/// dynamic comes from an operand, and these follow the operator's own.
class Primitive final : public Operation {
 public:
  /// The place of a dynamic size among the attributes.
  struct SizeSlot {
    std::string_view attribute;
    /// Its index, if the attribute is a list.
    std::optional<int> index;
    int word;
  };

  /// The sizes that have a term in `attributes` are the dynamic ones.
  Primitive(const engine::Op& op, engine::Words attributes);

  const engine::Op& op() const { return op_; }
  /// With 0 for each dynamic size.
  engine::Words attributes() const { return attributes_; }
  /// In the order of their operands.
  const std::vector<SizeSlot>& size_slots() const { return size_slots_; }
  std::string_view name() const override { return op_.name; }
  engine::Results run(const Invocation& invocation) const override;

 private:
  const engine::Op& op_;
  std::vector<std::int64_t> attributes_;
  /// Which of those words are dtypes.
  std::vector<int> dtype_words_;
  std::vector<SizeSlot> size_slots_;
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
