#pragma once

#include "glueball/engine/tensor.h"
#include "glueball/train/transport.h"

namespace glueball::distributed {

/// After a meeting: the sum over the ranks of each of `values`, in which they agree in shape and
/// dtype. Every element is `((rank 0's + rank 1's) + rank 2's) + ...`, wherever its bucket ends.
Tensors sum_in_buckets(Transport& transport, const Tensors& values);

}  // namespace glueball::distributed
