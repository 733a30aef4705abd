#pragma once

#include <optional>
#include <span>

#include "glueball/symbol/attribute_list.h"

// Which axes of an operator's outputs may differ from call to call. No result depends on a rule
// being there: without one every axis counts as dynamic, and the graph reads more sizes and checks
// more than it had to.

namespace glueball::symbol {

/// What a trace knows of one size.
struct Extent {
  /// `identity` for a size that is the same in every call.
  static constexpr std::int64_t fixed = 0;
  /// `identity` for one that may vary, and is not known to equal any other.
  static constexpr std::int64_t unrelated = -1;

  /// Sizes with the same positive identity are equal in every call.
  std::int64_t identity = fixed;
  /// Its value in the example. A rule need not give that of an output.
  std::int64_t value = 0;
};

using Extents = SmallVector<Extent, 6>;

/// One application of an operator.
struct SizeQuery {
  const engine::Op& op;
  const AttributeList& attributes;
  /// One for each word of the attributes.
  std::span<const Extent> words;
  std::span<const Extents> inputs;
  int output_rank;
};

/// The axes of each output, if there is a rule for the operator.
std::optional<Extents> output_extents(const SizeQuery& query);

}  // namespace glueball::symbol
