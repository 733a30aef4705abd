#pragma once

#include <cstdint>

#include "glueball/base/dims.h"
#include "glueball/kernels/epilogue.h"
#include "glueball/kernels/pack_cache.h"

namespace glueball::kernels::gemm {

/// One spatial axis of a convolution. At tap `t`, output `o` reads the input at
/// `o * stride + t * dilation - padding`, or zero where that is outside it.
struct Window {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding = 0;
};

/// The sizes of a convolution, which its gradients share. The channels count all groups.
struct Convolution {
  std::int64_t batch = 1;
  std::int64_t input_channels = 1;
  std::int64_t output_channels = 1;
  std::int64_t groups = 1;
  /// At least one.
  SmallVector<Window, 3> windows;
};

/// An array with any strides. Activations are (sample, channel, spatial...) and are read fastest
/// channels-last; weights are (output channel, input channel in the group, taps...).
template <class T>
struct Strided {
  T* data = nullptr;
  Dims strides;
};

/// Computes the output, dense and channels-last. `cache` may keep the packed weight. This and the
/// gradients exist for `float` and `double`.
template <class T>
void convolve(const Convolution& sizes, const Strided<const T>& input,
              const Strided<const T>& weight, T* output, Epilogue epilogue = {},
              PackCache* cache = nullptr);

/// The same as a plain sum of products, whatever the shape.
template <class T>
void convolve_directly(const Convolution& sizes, const Strided<const T>& input,
                       const Strided<const T>& weight, T* output, Epilogue epilogue,
                       PackCache* cache);

/// The time that the plain sum takes, in multiply-adds at full speed.
double cost_of(const Convolution& sizes);

/// Computes the input's gradient from the output's, dense and channels-last. It is also the
/// transposed convolution.
template <class T>
void convolve_input_gradient(const Convolution& sizes, const Strided<const T>& output_gradient,
                             const Strided<const T>& weight, T* input_gradient,
                             Epilogue epilogue = {}, PackCache* cache = nullptr);

/// Computes the weight's gradient, which is dense with its axes in any order.
template <class T>
void convolve_weight_gradient(const Convolution& sizes, const Strided<const T>& input,
                              const Strided<const T>& output_gradient,
                              const Strided<T>& weight_gradient, Epilogue epilogue = {});

}  // namespace glueball::kernels::gemm
