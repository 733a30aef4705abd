#pragma once

#include "glueball/engine/tensor.h"

// Eagerly, running out of memory raises before state is replaced. In a region the state has been
// replaced by then, with a result that cannot be computed. These put that right.

namespace glueball::hybrid {

/// Notes that `fresh` replaces `old` as state. If there proves to be no memory to compute `fresh`,
/// it gets the elements of `old` as the error is raised.
void note_replacement(const Tensor& fresh, const Tensor& old);

/// Whether that error was raised for the graph of `result`, and there was nothing to go back to.
bool is_abandoned(const Tensor& result);

}  // namespace glueball::hybrid
