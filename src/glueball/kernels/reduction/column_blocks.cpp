#include "glueball/kernels/reduction/column_blocks.h"

#include "glueball/base/parallel.h"

namespace glueball::kernels {

void for_each_column_block(const ReductionExtents& extents, std::size_t element_bytes,
                           FunctionRef<void(const ColumnBlock&, void*)> task) {
  const std::int64_t inner = extents.inner;
  const std::int64_t blocks = count_blocks(extents.length);
  const std::int64_t tiles = ceil_div(inner, longest_run);
  const std::int64_t width = std::min(inner, longest_run);
  const std::int64_t elements =
      std::clamp<std::int64_t>(extents.length, 1, reduction_block) * width;
  const auto run_range = [&](std::int64_t first, std::int64_t last) {
    const Buffer scratch((width + 2) * reduction_lanes * element_bytes);
    for (std::int64_t i = first; i < last; ++i) {
      const std::int64_t strip = i / tiles;
      const std::int64_t column = i % tiles * longest_run;
      const std::int64_t row = strip % blocks * reduction_block;
      task({.offset = (strip / blocks * extents.length + row) * inner + column,
            .rows = std::min(reduction_block, extents.length - row),
            .row_stride = inner,
            .column = column,
            .width = std::min(width, inner - column),
            .result = strip * inner + column},
           scratch.data());
    }
  };
  parallel_ranges(extents.outer * blocks * tiles, ceil_div(reduction_grain, elements), run_range);
}

BlockResults::BlockResults(DType dtype, const ReductionExtents& extents,
                           std::span<void* const> outputs)
    : dtype_(dtype),
      extents_{extents.outer, count_blocks(extents.length), extents.inner},
      outputs_(outputs) {
  if (extents_.length > 1) {
    buffer_ =
        Buffer(outputs.size() * extents_.outer * extents_.length * extents_.inner * size_of(dtype));
  }
}

void* BlockResults::data(std::size_t n) const {
  return extents_.length > 1 ? buffer_.data() + buffer_.size() / outputs_.size() * n : outputs_[n];
}

void BlockResults::finish(Reduction reduction) const {
  if (extents_.length > 1) {
    for (std::size_t n = 0; n < outputs_.size(); ++n) {
      reduce_floats(reduction, dtype_, data(n), extents_, outputs_[n]);
    }
  }
}

}  // namespace glueball::kernels
