#pragma once

namespace glueball::kernels {

/// A number that changes with the SIMD target. Whatever caches a resolved kernel or a packed
/// operand includes it in its key.
int target_generation();

}  // namespace glueball::kernels
