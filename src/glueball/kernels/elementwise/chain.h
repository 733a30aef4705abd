#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "glueball/base/small_vector.h"
#include "glueball/kernels/epilogue.h"

namespace glueball::kernels {

/// One step of a chain, which maps the running value `x`. Each gives the bits of the evaluator's
/// instructions that it stands for.
struct Link {
  enum class Kind : std::uint8_t {
    add,            // x + a
    multiply,       // x * a
    leak,           // x > 0 ? x : x * a
    rescale,        // multiply_add(x - a, b, c), with three arrays
    relu,           // maximum(x, +0)
    clip,           // minimum(maximum(x, a), b), with two numbers: a < b, a is not -0, b is not 0
    add_elements,   // x + elements
    keep_positive,  // elements > 0 ? x : 0
    store,          // target = x
  };

  /// A value for each channel or, if there is no array, one number for all.
  struct Operand {
    const float* array = nullptr;
    float number = 0;
  };

  Kind kind = Kind::store;
  std::array<Operand, 3> operands = {};
  /// These have a value for each element.
  const float* elements = nullptr;
  float* target = nullptr;
};

/// A float32 program in which each step changes one running value, as a bias, a normalization, a
/// residual and an activation do. The value can then stay in a register from first to last.
struct Chain {
  /// The chain that only stores.
  static Chain storing(float* target) { return {.links = {{.target = target}}}; }

  /// Whether running it twice on an element is harmless. An array that it reads may be one that it
  /// writes.
  bool is_repeatable() const {
    return std::none_of(links.begin(), links.end(),
                        [](const Link& link) { return link.elements != nullptr; });
  }

  /// The first array with a value for each element that it reads or writes. Every chain stores.
  const float* first_array() const {
    const Link* link = std::find_if(links.begin(), links.end(), [](const Link& each) {
      return each.elements != nullptr || each.target != nullptr;
    });
    return link->elements != nullptr ? link->elements : link->target;
  }

  SmallVector<Link, 8> links;
  /// Element `i` is in channel `i % channels`. It is 0 if no operand varies by channel.
  std::int64_t channels = 0;
};

/// Where a corner of a result stands among a chain's elements and channels.
struct ChainPosition {
  const Chain* chain = nullptr;
  std::int64_t element = 0;
  std::int64_t channel = 0;

  /// The position `columns` further along the row.
  ChainPosition operator+(std::int64_t columns) const {
    return {chain, element + columns, channel + columns};
  }
};

/// Runs `chain` on a patch of `values`.
void run_chain(const Chain& chain, const float* values, const Patch& patch);

}  // namespace glueball::kernels
