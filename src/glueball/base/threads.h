#pragma once

namespace glueball {

/// How many threads an operator may use. It starts as `OMP_NUM_THREADS` or, without that, as the
/// number of CPUs that the process may run on.
int num_threads();

/// Sets how many threads an operator may use. No result depends on it.
void set_num_threads(int count);

}  // namespace glueball
