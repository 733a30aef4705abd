#pragma once

#include "glueball/engine/op.h"

namespace glueball {

/// Applies `definition` to `inputs`, followed by `last` if that is defined.
template <class Definition>
engine::Results apply_with_optional(Definition definition, const Tensor& last,
                                    const auto&... inputs) {
  return last.defined() ? engine::apply_all(definition, inputs..., last)
                        : engine::apply_all(definition, inputs...);
}

}  // namespace glueball
