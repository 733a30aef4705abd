#pragma once

#include "glueball/kernels/gemm/convolution.h"

namespace glueball::kernels::gemm {

/// Whether `overlap_add` is the faster way to the input's gradient. It sums in another order than a
/// correlation does, so only the shape of one sample decides.
bool prefers_overlap_add(const Convolution& sizes);

/// Computes the input's gradient in two passes: one product gives what each output pixel sends
/// through each tap, and each input pixel then adds up what it is sent. Unlike a correlation, this
/// multiplies no padding and fills its vectors however few the input channels are.
template <class T>
void overlap_add(const Convolution& sizes, const Strided<const T>& output_gradient,
                 const Strided<const T>& weight, T* input_gradient, Epilogue epilogue);

}  // namespace glueball::kernels::gemm
