#pragma once

#include "glueball/engine/op.h"

// Some code runs only to show what it would do, on values that it was not meant for or on none.

namespace glueball::engine {

/// Set while this thread runs a body that the program would skip, such as the branch not taken.
/// No parameter changes, a loop stops after one round, and an index out of range counts as 0.
inline constinit thread_local bool rehearsing = false;

/// Set while this thread infers shapes. A pending tensor then never gets its values.
inline constinit thread_local bool dry_running = false;

/// What `apply` does in a rehearsal.
Results rehearse(const Op& op, Words attributes, std::span<const Tensor* const> inputs);

}  // namespace glueball::engine
