#pragma once

#include "ops/cases.h"

// For the references of operators that only move elements.

namespace glueball::testing {

/// A reference's `index` on an axis of `size`, where a negative one counts from the end.
inline std::int64_t from_front(double index, std::int64_t size) {
  return static_cast<std::int64_t>(index < 0 ? index + static_cast<double>(size) : index);
}

/// A row whose result, of shape `to`, has at each index the element of its input at `source`.
inline Case moving_case(std::string name, const Dims& from, Tensor (*function)(const Tensor&),
                        const Dims& to, Dims (*source)(const Dims&)) {
  return {std::move(name),
          {{from}},
          [function](const Tensors& x) { return function(x[0]); },
          [to, source](const References& x) {
            return Reference::generate(to, [&](const Dims& i) { return x[0].at(source(i)); });
          }};
}

}  // namespace glueball::testing
