#pragma once

#include <vector>

#include "glueball/engine/tensor.h"

namespace glueball {

/// How many slices to add at each end of an axis.
struct PadWidth {
  Size before;
  Size after;
};

/// What stands beyond the ends of `a b c`. Files store these values.
enum class PadMode : std::uint8_t {
  constant,  // 0 0 | a b c | 0 0
  edge,      // a a | a b c | c c
  reflect,   // c b | a b c | b a
  wrap,      // b c | a b c | a b
};

/// `x` within a border of the scalar `value`. There is a width for each axis, or one for all.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const Operand& value = 0);

/// `x` within a border that `mode` fills, which may be wider than `x` is.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, PadMode mode);

}  // namespace glueball
