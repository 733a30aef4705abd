#include "glueball/kernels/winograd/weights.h"

#include <algorithm>

#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/rearrange.h"

namespace glueball::kernels::winograd {
namespace {

Weights::Way choose_way(const gemm::Convolution& sizes) {
  // Storing pays for 64 x 64 filters and 196 tiles, but not for 128 x 128 and 49.
  constexpr std::int64_t filters_per_tile = 128;
  const std::int64_t tiles = Tiling(sizes).count;
  if (tiles * filters_per_tile >= sizes.input_channels * sizes.output_channels) {
    const ProductKernels& kernels = product_kernels();
    // Half a panel leaves the usual micro-kernel too little arithmetic for each value it stores.
    const bool thin =
        kernels.multiply_thin != nullptr && 2 * sizes.output_channels <= kernels.panel_width;
    return thin ? Weights::Way::thin : Weights::Way::ahead;
  }
  return tiles <= few_rows && product_kernels().multiply_filters != nullptr
             ? Weights::Way::in_registers
             : Weights::Way::in_cache;
}

}  // namespace

Weights::Weights(const gemm::Convolution& sizes, const gemm::Strided<const float>& weight,
                 bool flipped, PackCache* cache)
    : sizes_(sizes),
      weight_(weight),
      flipped_(flipped),
      way_(choose_way(sizes)),
      width_(way_ == Way::thin ? product_kernels().lanes : product_kernels().panel_width),
      chains_(ceil_div(sizes.input_channels, chain_length)),
      block_stride_(is_ahead() ? Matrices(chain_length, width_).block_stride()
                               : Filters<float>::size(width_)) {
  // No other kind of pack has a negative number in second place.
  PackCache::Key key = {reinterpret_cast<std::intptr_t>(weight.data), -block_stride_,
                        flipped ? 1 : 0, sizes.output_channels, sizes.input_channels};
  key.append(weight.strides.begin(), weight.strides.end());
  const Buffer* buffer =
      cache != nullptr ? cache->find_or_pack(key, [&] { return prepare(); }) : nullptr;
  if (buffer == nullptr) {
    uncached_ = prepare();
    buffer = &uncached_;
  }
  data_ = buffer->data<float>();
}

Filters<const float> Weights::filters(std::int64_t block, const float* data) const {
  return {.data = data,
          .count = std::min(chain_length, sizes_.input_channels - block % chains_ * chain_length),
          .columns = std::min(width_, sizes_.output_channels - block / chains_ * width_)};
}

void Weights::pack(std::int64_t block, float* to) const {
  const Filters<const float> shape = filters(block, to);
  const Dims& strides = weight_.strides;
  const float* from = weight_.data + block / chains_ * width_ * strides[0] +
                      block % chains_ * chain_length * strides[1];
  const std::int64_t lanes = product_kernels().lanes;
  const std::int64_t step = flipped_ ? -lanes : lanes;
  for (std::int64_t i = 0; i < shape.columns; i += lanes, to += Filters<float>::size(lanes)) {
    if (shape.columns - i < lanes) {
      // The spare lanes are thrown away, but a stray subnormal there would slow the others.
      std::fill_n(to, Filters<float>::size(lanes), 0.0F);
    }
    gemm::rearrange(from + i * strides[0], to + (flipped_ ? (taps - 1) * lanes : 0),
                    {{std::min(lanes, shape.columns - i), strides[0], 1},
                     {shape.count, strides[1], taps * lanes},
                     {filter_side, strides[2], filter_side * step},
                     {filter_side, strides[3], step}});
  }
}

Buffer Weights::prepare() const {
  const std::int64_t blocks = ceil_div(sizes_.output_channels, width_) * chains_;
  Buffer buffer(blocks * block_stride_ * sizeof(float));
  const auto transform = transforms().transform_filters;
  parallel_ranges(blocks, 1, [&](std::int64_t first, std::int64_t last) {
    const Buffer packed(Filters<float>::size(width_) * sizeof(float));
    for (std::int64_t block = first; block < last; ++block) {
      float* to = buffer.data<float>() + block * block_stride_;
      pack(block, is_ahead() ? packed.data<float>() : to);
      if (is_ahead()) {
        transform(filters(block, packed.data<float>()), {chain_length, width_, to});
      }
    }
  });
  return buffer;
}

/// How many elements ahead of the products the weights are fetched.
std::int64_t Weights::lead() const {
  if (way_ == Way::in_cache) {
    // The transform reads a whole block at once.
    return block_stride_;
  }
  return is_ahead() ? 2 * Matrices(chain_length, width_).point_stride
                    : Filters<float>::size(2 * product_kernels().lanes);
}

void Weights::multiply(const Matrices& inputs, std::int64_t rows, std::int64_t panel,
                       const Matrices& sums, Lookahead& lookahead) const {
  const ProductKernels& kernels = product_kernels();
  const auto by_points = way_ == Way::thin ? kernels.multiply_thin : kernels.multiply;
  const auto multiply = way_ == Way::in_registers ? kernels.multiply_filters : by_points;
  Matrices right(chain_length, width_);
  const Scratch memory = way_ == Way::in_cache ? right.allocate(1) : Scratch();
  for (std::int64_t chain = 0; chain < chains_; ++chain) {
    const std::int64_t block = panel * chains_ + chain;
    float* const data = data_ + block * block_stride_;
    const Filters<const float> shape = filters(block, data);
    if (way_ == Way::in_cache) {
      transforms().transform_filters(shape, right);
    } else {
      right.data = data;
    }
    multiply({.left = inputs.from(chain),
              .right = right,
              .sums = sums,
              .rows = rows,
              .depth = shape.count,
              .columns = shape.columns,
              .accumulate = chain > 0,
              .upcoming = reinterpret_cast<std::uintptr_t>(data) + lead() * sizeof(float),
              .upcoming_bytes = block_stride_ * std::int64_t{sizeof(float)},
              .lookahead = lookahead});
  }
}

}  // namespace glueball::kernels::winograd
