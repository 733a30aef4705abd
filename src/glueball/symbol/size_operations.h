#pragma once

#include <array>

#include "glueball/symbol/operation.h"

// The operations by which a graph computes with sizes. Each size is a weak int64 of rank 0 that the
// host makes at once, so none cuts a hybrid graph. They work on `Size`s, so a trace of them keeps
// what was dynamic.

namespace glueball::symbol {

/// The size of one axis of operand 0.
class SizeOf final : public Operation {
 public:
  static constexpr std::string_view op_name = "size_of";

  explicit SizeOf(int axis) : axis_(axis) {}

  int axis() const { return axis_; }
  std::string_view name() const override { return op_name; }
  Purpose purpose() const override { return Purpose::size; }
  engine::Results run(const Invocation& invocation) const override;
  std::string settings() const override;

 private:
  int axis_;
};

/// The only element of operand 0, an integer tensor, as a size.
class AsSize final : public Operation {
 public:
  static constexpr std::string_view op_name = "as_size";

  std::string_view name() const override { return op_name; }
  Purpose purpose() const override { return Purpose::size; }
  engine::Results run(const Invocation& invocation) const override;
};

/// Integer arithmetic on two sizes.
class SizeArithmetic final : public Operation {
 public:
  /// In the order of `SizeOp`.
  static constexpr std::array<std::string_view, 7> op_names = {
      "size_add",       "size_subtract", "size_multiply", "size_divide",
      "size_remainder", "size_minimum",  "size_maximum"};

  explicit SizeArithmetic(SizeOp op) : op_(op) {}

  SizeOp op() const { return op_; }
  std::string_view name() const override { return op_names[static_cast<int>(op_)]; }
  Purpose purpose() const override { return Purpose::size; }
  engine::Results run(const Invocation& invocation) const override;

 private:
  SizeOp op_;
};

/// Raises unless two sizes compare as they did in the trace. It has no outputs.
class SizeCheck final : public Operation {
 public:
  static constexpr std::string_view op_name = "size_check";
  /// In the order of `SizeRelation`.
  static constexpr std::array<std::string_view, 4> signs = {"==", "!=", "<", "<="};

  /// `condition` is for the error, as in "batch % 2 == 0".
  SizeCheck(SizeRelation relation, std::string condition)
      : relation_(relation), condition_(std::move(condition)) {}

  SizeRelation relation() const { return relation_; }
  std::string_view sign() const { return signs[static_cast<int>(relation_)]; }
  const std::string& condition() const { return condition_; }
  std::string_view name() const override { return op_name; }
  Purpose purpose() const override { return Purpose::check; }
  engine::Results run(const Invocation& invocation) const override;
  std::string settings() const override { return condition_; }

 private:
  SizeRelation relation_;
  std::string condition_;
};

}  // namespace glueball::symbol
