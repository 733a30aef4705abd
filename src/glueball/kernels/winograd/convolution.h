#pragma once

#include "glueball/kernels/gemm/convolution.h"

// Winograd's F(4x4, 3x3) computes a tile of 4x4 outputs from 6x6 inputs with 36 multiplications for
// each pair of channels, where the definition takes 144. Inputs and weights are transformed to 36
// points, each point is a matrix product over the channels, and the results are transformed back.

namespace glueball::kernels::winograd {

using gemm::Convolution;
using gemm::Strided;

/// Whether a float32 convolution and its gradients are computed here. One sample's shape decides.
bool suits(const Convolution& sizes);

/// As `gemm::convolve`, for sizes that suit.
void convolve(const Convolution& sizes, const Strided<const float>& input,
              const Strided<const float>& weight, float* output, Epilogue epilogue,
              PackCache* cache);

/// As `gemm::convolve_input_gradient`, for sizes that suit.
void convolve_input_gradient(const Convolution& sizes, const Strided<const float>& output_gradient,
                             const Strided<const float>& weight, float* input_gradient,
                             Epilogue epilogue, PackCache* cache);

/// As `gemm::convolve_weight_gradient`, for sizes that suit.
void convolve_weight_gradient(const Convolution& sizes, const Strided<const float>& input,
                              const Strided<const float>& output_gradient,
                              const Strided<float>& weight_gradient, Epilogue epilogue);

}  // namespace glueball::kernels::winograd
