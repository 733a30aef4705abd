#pragma once

#include "glueball/kernels/gemm/block.h"
#include "glueball/kernels/gemm/convolution.h"

namespace glueball::kernels::gemm {

/// Whether `slide_depthwise` can compute this depthwise convolution. It gives the bits of the
/// general code, so the answer may depend on strides and on the target.
bool can_slide(const Convolution& sizes, const Dims& input_strides);

/// A depthwise convolution that loads each input once for all the windows of a row that cover it,
/// and copies nothing. `weight` has a row for each tap. With an epilogue, the output is dense.
void slide_depthwise(const Convolution& sizes, const Strided<const float>& input,
                     const Panels<float>& weight, const Strided<float>& output, Epilogue epilogue);

}  // namespace glueball::kernels::gemm
