#include "glueball/train/merged_metric.h"

#include "glueball/base/fail.h"
#include "glueball/train/transport.h"

namespace glueball::distributed {

std::unique_ptr<metric::Metric> merged(const metric::Metric& own, const Group& group) {
  const std::vector<std::string> names = group.gather(own.name());
  for (int rank = 1; rank < group.size(); ++rank) {
    if (names[rank] != names[0]) {
      fail("merged: the metric is {} on rank 0 but {} on rank {}", names[0], names[rank], rank);
    }
  }
  std::unique_ptr<metric::Metric> all = own.clone();
  all->reset();
  for (const std::string& note : group.gather(to_note(own.totals()))) {
    all->merge(from_note<double>(note));
  }
  return all;
}

}  // namespace glueball::distributed
