#include "glueball/kernels/gemm/dots.h"

#include <algorithm>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/gemm/dots.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/gemm/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::gemm::HWY_NAMESPACE {
namespace {

using namespace kernels::HWY_NAMESPACE;

constexpr int lanes = lanes_of<float>;

/// One chain over `depth` for each of a vector's worth of lines.
HWY_INLINE VectorOf<float> chain_over(const Dots& dots, const float* const* lines, Range depth) {
  const hn::ScalableTag<float> d;
  VectorOf<float> sum = hn::Zero(d);
  const float* const vector = dots.vector;
  const std::int64_t stride = dots.vector_stride;
  const std::int64_t end = depth.first + depth.count;
  std::int64_t k = depth.first;
  const auto add_step = [&](int j, VectorOf<float> column) HWY_ATTR {
    sum = hn::MulAdd(splat(vector[(k + j) * stride]), column, sum);
  };
  if constexpr (lanes >= square_side<float>) {
    const auto line = [&](int i) HWY_ATTR { return lines[i] + k; };
    for (; k + lanes <= end; k += lanes) {
      for_each_column<lanes>(d, line, add_step);
    }
    for (; k + square_side<float> <= end; k += square_side<float>) {
      for_each_column<square_side<float>>(d, line, add_step);
    }
  }
  for (; k < end; ++k) {
    HWY_ALIGN float column[lanes];
    std::transform(lines, lines + lanes, column, [&](const float* line) { return line[k]; });
    add_step(0, hn::Load(d, column));
  }
  return sum;
}

}  // namespace

HWY_FLATTEN void compute_dots(const Dots& dots) {
  for_each_vector<float>(dots.lines.extent, [&](std::int64_t first, auto part) HWY_ATTR {
    // The spare lanes repeat the last line.
    const float* lines[lanes];
    for (int i = 0; i < lanes; ++i) {
      lines[i] = dots.first_line + std::min(first + i, dots.lines.extent - 1) * dots.lines.stride;
    }
    VectorOf<float> total = splat(0.0F);
    for (std::int64_t i = 0; i < dots.depth.count; ++i) {
      const VectorOf<float> sum = chain_over(dots, lines, dots.depth[i]);
      total = i == 0 ? sum : hn::Add(total, sum);
    }
    part.store(total, dots.out + first);
  });
}

}  // namespace glueball::kernels::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels::gemm {

HWY_EXPORT(compute_dots);

void compute_dots(const Dots& dots) { HWY_DYNAMIC_DISPATCH(compute_dots)(dots); }

}  // namespace glueball::kernels::gemm
#endif
