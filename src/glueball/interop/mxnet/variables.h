#pragma once

#include "glueball/interop/mxnet/attributes.h"
#include "glueball/symbol/variable.h"

namespace glueball::mxnet {

/// The variable that a node with these attributes declares, in the `role` that operators give it.
/// It has an initialiser only if its role, its `__init__` or its name makes it a weight.
symbol::Variable make_variable(const std::string& name, const AttributeMap& attributes,
                               const symbol::ParameterSettings& role);

}  // namespace glueball::mxnet
