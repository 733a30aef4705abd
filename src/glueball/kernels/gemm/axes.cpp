#include "glueball/kernels/gemm/axes.h"

#include <algorithm>

#include "glueball/base/dims.h"

namespace glueball::kernels::gemm {
namespace {

void list_run(std::int64_t offset, Axis run, std::int64_t* offsets) {
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < run.extent; ++i) {
    offsets[i] = offset + i * run.stride;
  }
}

}  // namespace

Axes merged(const Axes& axes) {
  Axes result = {Axis{}};
  for (const Axis& axis : axes) {
    Axis& last = result.back();
    if (axis.extent == 1) {
      continue;
    }
    if (last.extent == 1 || last.stride == axis.extent * axis.stride) {
      last = {last.extent * axis.extent, axis.stride};
    } else {
      result.push_back(axis);
    }
  }
  return result;
}

std::int64_t offset_of(const Axes& axes, std::int64_t index) {
  std::int64_t offset = 0;
  for (std::size_t i = axes.size(); i-- > 0 && index > 0; index /= axes[i].extent) {
    offset += index % axes[i].extent * axes[i].stride;
  }
  return offset;
}

void list_offsets(const Axes& axes, Range indices, std::int64_t* offsets) {
  const Axis inner = axes.back();
  if (axes.size() == 1) {
    list_run(indices.first * inner.stride, {indices.count, inner.stride}, offsets);
    return;
  }
  Dims position(axes.size());
  std::int64_t rest = indices.first;
  for (std::size_t i = axes.size(); i-- > 0 && rest > 0; rest /= axes[i].extent) {
    position[i] = rest % axes[i].extent;
  }
  std::int64_t skipped = position.back();
  std::int64_t origin = offset_of(axes, indices.first - skipped);
  for (std::int64_t done = 0; done < indices.count; skipped = 0) {
    const std::int64_t run = std::min(inner.extent - skipped, indices.count - done);
    list_run(origin + skipped * inner.stride, {run, inner.stride}, offsets + done);
    done += run;
    for (std::size_t i = axes.size() - 1; i-- > 0;) {
      origin += axes[i].stride;
      if (++position[i] < axes[i].extent) {
        break;
      }
      origin -= axes[i].extent * axes[i].stride;
      position[i] = 0;
    }
  }
}

}  // namespace glueball::kernels::gemm
