#pragma once

// The notation of `einsum`. Users do not include it.

#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/dims.h"

namespace glueball::engine {

/// A label for each axis of each operand and of the result. An axis under an ellipsis is labelled
/// by its distance from the end of that, from 1 to `max_rank`, which is below every letter.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
};

/// Parses `text` for operands of `ranks`, and raises if it is malformed or does not fit them.
Equation parse_equation(std::string_view text, const Dims& ranks);

/// Whether `label` is among `labels`.
inline bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

/// `label` as the equation shows it.
std::string label_text(char label);

}  // namespace glueball::engine
