#pragma once

namespace glueball {

/// Divides the default number of threads among `processes` that run on the same CPUs. A number
/// that `OMP_NUM_THREADS` or `set_num_threads` has given stays.
void share_default_threads(int processes);

}  // namespace glueball
