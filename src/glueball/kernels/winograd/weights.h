#pragma once

#include <cstdint>

#include "glueball/base/memory.h"
#include "glueball/kernels/gemm/convolution.h"
#include "glueball/kernels/winograd/products.h"
#include "glueball/kernels/winograd/transforms.h"

namespace glueball::kernels::winograd {

/// The weights as the right operand of the products, in blocks: one for each panel of output
/// channels and chain of input channels.
///
/// Transformed weights are four times as large. Where few tiles share them, reading them would take
/// longer than the products, so they are transformed at each use instead, to the same bits.
class Weights {
 public:
  /// Prepares `weight`, with its taps reversed if `flipped`. A `cache` may keep the result.
  Weights(const gemm::Convolution& sizes, const gemm::Strided<const float>& weight, bool flipped,
          PackCache* cache);

  /// When they are transformed: all before the first product, a block at a time just before its
  /// products, or in the micro-kernel. `thin` is ahead too, in panels of one vector.
  enum class Way { ahead, thin, in_cache, in_registers };
  Way way() const { return way_; }

  /// The output channels of a panel.
  std::int64_t width() const { return width_; }

  /// Sets `sums` to the product of `rows` rows of `inputs` with one panel.
  void multiply(const Matrices& inputs, std::int64_t rows, std::int64_t panel, const Matrices& sums,
                Lookahead& lookahead) const;

 private:
  Filters<const float> filters(std::int64_t block, const float* data) const;
  void pack(std::int64_t block, float* to) const;
  Buffer prepare() const;
  bool is_ahead() const { return way_ == Way::ahead || way_ == Way::thin; }
  std::int64_t lead() const;

  const gemm::Convolution& sizes_;
  const gemm::Strided<const float>& weight_;
  bool flipped_;
  Way way_;
  std::int64_t width_;
  std::int64_t chains_;
  std::int64_t block_stride_;
  float* data_ = nullptr;
  Buffer uncached_;
};

}  // namespace glueball::kernels::winograd
