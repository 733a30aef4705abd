#pragma once

#include <vector>

#include "glueball/hybrid/steps.h"

namespace glueball::hybrid {

/// Finds the convolutions whose large result only another convolution reads. Each moves down to
/// just before its reader, and is marked with `feeds_next`.
std::vector<Step> join_convolutions(const Dataflow& graph, std::vector<Step> steps);

}  // namespace glueball::hybrid
