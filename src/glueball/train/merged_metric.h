#pragma once

#include <memory>

#include "glueball/train/group.h"
#include "glueball/train/metrics.h"

namespace glueball::distributed {

/// A new metric that has taken in what `own` has on each rank, in the order of the ranks.
std::unique_ptr<metric::Metric> merged(const metric::Metric& own, const Group& group);

}  // namespace glueball::distributed
