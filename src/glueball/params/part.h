#pragma once

#include "glueball/base/function_ref.h"
#include "glueball/params/store.h"

namespace glueball {

/// A store with those of the names of `store` that `wanted` accepts, for the same slots.
inline ParameterStore part_of(const ParameterStore& store,
                              FunctionRef<bool(const NamedParameter&)> wanted) {
  const ParameterStore part;
  for (const NamedParameter& item : store.items()) {
    if (wanted(item)) {
      part.root().share(item.name, item.parameter);
    }
  }
  return part;
}

/// `store` without the deferred parameters of layers that have not run.
inline ParameterStore initialized_part(const ParameterStore& store) {
  return part_of(store, [](const NamedParameter& item) { return item.parameter.initialized(); });
}

}  // namespace glueball
