#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace glueball {

/// An instruction set that the kernels are compiled for.
struct SimdTarget {
  /// Highway's name for it, such as "AVX2".
  std::string name;
  /// Whether it has fused multiply-add. All targets that do give the same bits.
  bool fused_multiply_add = false;
};

/// The targets that this CPU can run, best first.
std::vector<SimdTarget> simd_targets();

/// The target in use, which starts as the best.
SimdTarget simd_target();

/// Switches the process to one of `simd_targets()`. No other thread may be using the library.
void set_simd_target(std::string_view name);

}  // namespace glueball
