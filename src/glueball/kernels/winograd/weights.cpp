#include "glueball/kernels/winograd/weights.h"

#include <algorithm>

#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/rearrange.h"

namespace glueball::kernels::winograd {
namespace {

constexpr std::int64_t taps = filter_side * filter_side;

/// Whether the transformed weights are small beside the tiles that share them.
bool worth_transforming(const gemm::Convolution& sizes) {
  constexpr std::int64_t filters_per_tile = 64;
  return Tiling(sizes).count * filters_per_tile >= sizes.input_channels * sizes.output_channels;
}

}  // namespace

Weights::Weights(const gemm::Convolution& sizes, const gemm::Strided<const float>& weight,
                 bool flipped, PackCache* cache)
    : sizes_(sizes),
      weight_(weight),
      flipped_(flipped),
      transformed_(worth_transforming(sizes)),
      width_(product_kernels().panel_width),
      chains_(ceil_div(sizes.input_channels, chain_length)),
      block_stride_(transformed_ ? Matrices(chain_length, width_).block_stride()
                                 : chain_length * taps * width_) {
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
          .columns = std::min(width_, sizes_.output_channels - block / chains_ * width_),
          .pitch = width_,
          .flipped = flipped_};
}

void Weights::pack(std::int64_t block, float* to) const {
  const Filters<const float> shape = filters(block, to);
  if (shape.columns < width_) {
    // The spare lanes are thrown away, but a stray subnormal there would slow the others.
    std::fill_n(to, shape.count * taps * width_, 0.0F);
  }
  const Dims& strides = weight_.strides;
  gemm::rearrange(weight_.data + block / chains_ * width_ * strides[0] +
                      block % chains_ * chain_length * strides[1],
                  to,
                  {{shape.columns, strides[0], 1},
                   {shape.count, strides[1], taps * width_},
                   {filter_side, strides[2], filter_side * width_},
                   {filter_side, strides[3], width_}});
}

Buffer Weights::prepare() const {
  const std::int64_t blocks = ceil_div(sizes_.output_channels, width_) * chains_;
  Buffer buffer(blocks * block_stride_ * sizeof(float));
  const auto transform = transforms().transform_filters;
  parallel_ranges(blocks, 1, [&](std::int64_t first, std::int64_t last) {
    const Buffer packed(chain_length * taps * width_ * sizeof(float));
    for (std::int64_t block = first; block < last; ++block) {
      float* to = buffer.data<float>() + block * block_stride_;
      pack(block, transformed_ ? packed.data<float>() : to);
      for (int line = 0; transformed_ && line < input_side; ++line) {
        transform(filters(block, packed.data<float>()), line,
                  Matrices(chain_length, width_, to).from(0, line * input_side));
      }
    }
  });
  return buffer;
}

void Weights::multiply(const Matrices& inputs, std::int64_t rows, std::int64_t panel,
                       const Matrices& sums) const {
  const auto multiply = product_kernels().multiply;
  const auto transform = transforms().transform_filters;
  const std::int64_t block_bytes = block_stride_ * std::int64_t{sizeof(float)};
  Matrices right(chain_length, width_);
  const Buffer line_memory =
      transformed_ ? Buffer() : Buffer(input_side * right.point_stride * sizeof(float));
  for (std::int64_t chain = 0; chain < chains_; ++chain) {
    const std::int64_t block = panel * chains_ + chain;
    float* const data = data_ + block * block_stride_;
    const Filters<const float> shape = filters(block, data);
    right.data = transformed_ ? data : line_memory.data<float>();
    Products products = {.left = inputs.from(chain),
                         .right = right,
                         .sums = sums,
                         .rows = rows,
                         .depth = shape.count,
                         .columns = shape.columns,
                         .accumulate = chain > 0,
                         .upcoming = reinterpret_cast<std::uintptr_t>(data)};
    if (transformed_) {
      products.upcoming += 2 * right.point_stride * sizeof(float);
      products.upcoming_bytes = block_bytes;
      multiply(products);
      continue;
    }
    // A line of points at a time stays in L1. Each fetches its share of the next block.
    products.count = input_side;
    products.upcoming += block_bytes;
    products.upcoming_bytes = block_bytes / input_side;
    for (int line = 0; line < input_side; ++line) {
      transform(shape, line, right);
      multiply(products);
      products.left = products.left.from(0, input_side);
      products.sums = products.sums.from(0, input_side);
      products.upcoming += products.upcoming_bytes;
    }
  }
}

}  // namespace glueball::kernels::winograd
