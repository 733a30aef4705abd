#pragma once

#include <span>

#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/gemm/convolution.h"

namespace glueball::kernels::gemm {

/// One of several convolutions, each of which reads only the result of the one before.
struct Stage {
  Convolution sizes;
  Strided<const float> weight;
  PackCache* cache = nullptr;
  /// Its epilogue. In all stages but the last, the final link is the only one that stores.
  Chain chain;
};

/// Whether a convolution can be a stage: bands of its lines have the bits of the whole.
bool can_be_stage(const Convolution& sizes);

/// Whether `run_pipeline` takes these chains, and gains with the current number of threads.
bool suits_pipeline(std::span<const Stage> stages);

/// Takes a few lines at a time through all the stages, so that the results between them never leave
/// L2. Only the last chain's targets are written, and `scratch`, which is as large as one of them.
void run_pipeline(std::span<const Stage> stages, const Strided<const float>& input, float* scratch);

}  // namespace glueball::kernels::gemm
