#include "glueball/hybrid/region.h"

#include <new>

#include "glueball/hybrid/graph.h"

namespace glueball::hybrid {
namespace {

using engine::thread_state;

constinit thread_local int eager_scopes = 0;

}  // namespace

Region::Region(bool enabled)
    : outermost_(enabled && thread_state.recorder == nullptr && eager_scopes == 0) {
  if (outermost_) {
    thread_state.recorder = &Graph::current();
  }
}

Region::~Region() {
  if (!outermost_) {
    return;
  }
  thread_state.recorder = nullptr;
  try {
    Graph::current().run({.reason = "the region ended"});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Not even setting the graph aside was possible. It stays open, and a read tries again.
  }
}

ForceEager::ForceEager()
    : was_in_region_(std::exchange(thread_state.recorder, nullptr) != nullptr) {
  ++eager_scopes;
}

ForceEager::~ForceEager() {
  --eager_scopes;
  thread_state.recorder = was_in_region_ ? &Graph::current() : nullptr;
}

Statistics statistics() { return Graph::current().statistics(); }

}  // namespace glueball::hybrid
