#pragma once

#include "glueball/symbol/operation.h"

namespace glueball::symbol {

/// An operation that is skipped when nothing uses its outputs. So a graph can keep, at no cost to a
/// call, values that are only there to be cut at.
class OnDemand : public Operation {};

}  // namespace glueball::symbol
