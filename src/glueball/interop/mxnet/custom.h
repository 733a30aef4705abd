#pragma once

#include "glueball/interop/import_options.h"
#include "glueball/interop/mxnet/attributes.h"
#include "glueball/symbol/operation.h"

namespace glueball::mxnet {

/// For a node that has no row: the user's operator for it, or else a refusal that names it.
std::shared_ptr<const symbol::Operation> custom_or_refused(const std::string& name,
                                                           const AttributeMap& attributes,
                                                           const GraphOptions& options);

}  // namespace glueball::mxnet
