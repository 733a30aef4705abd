#include "glueball/kernels/gemm/packed.h"

#include <algorithm>

#include "glueball/base/dims.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/rearrange.h"

namespace glueball::kernels::gemm {
namespace {

template <class T>
PackCache::Key key_of(const Matrix<T>& matrix, Axis groups, std::int64_t width) {
  PackCache::Key key = {reinterpret_cast<std::intptr_t>(matrix.data), sizeof(T), width};
  const auto append = [&](Axis axis) {
    key.push_back(axis.extent);
    key.push_back(axis.stride);
  };
  append(groups);
  append(matrix.columns[0]);
  std::for_each(matrix.rows.begin(), matrix.rows.end(), append);
  return key;
}

}  // namespace

template <class T>
Packed<T>::Packed(const Matrix<T>& matrix, Axis groups, std::int64_t width, PackCache* cache) {
  const std::int64_t columns = matrix.columns[0].extent;
  first_.pitch = std::min(width, round_up(columns, block_kernels<T>().lanes));
  first_.stride = extent_of(matrix.rows) * first_.pitch;
  group_stride_ = ceil_div(columns, width) * first_.stride;
  if (group_stride_ == 0) {
    return;
  }
  const auto make = [&] { return pack(matrix, groups); };
  const Buffer* buffer =
      cache != nullptr ? cache->find_or_pack(key_of(matrix, groups, width), make) : nullptr;
  if (buffer == nullptr) {
    uncached_ = make();
    buffer = &uncached_;
  }
  first_.data = buffer->data<T>();
}

template <class T>
bool Packed<T>::is_first_use(const Matrix<T>& matrix, PackCache& cache) {
  // No pack has panels of width zero, so this entry is only a note.
  bool first = false;
  cache.find_or_pack(key_of(matrix, {}, 0), [&] {
    first = true;
    return Buffer();
  });
  return first;
}

template <class T>
Buffer Packed<T>::pack(const Matrix<T>& matrix, Axis groups) const {
  Buffer buffer(groups.extent * group_stride_ * sizeof(T));
  const Axis columns = matrix.columns[0];
  const std::int64_t width = first_.pitch;
  const std::int64_t panels = group_stride_ / first_.stride;
  const auto pack_panel = [&](std::int64_t index) {
    const std::int64_t column = index % panels * width;
    T* panel = buffer.data<T>() + index * first_.stride;
    CopyAxes axes = {{std::min(width, columns.extent - column), columns.stride, 1}};
    if (axes[0].extent < width) {
      // The spare lanes are thrown away, but a stray subnormal there would slow the others.
      std::fill_n(panel, first_.stride, T{0});
    }
    std::int64_t stride = first_.stride;
    for (const Axis& axis : matrix.rows) {
      stride /= axis.extent;
      axes.push_back({axis.extent, axis.stride, stride});
    }
    rearrange(matrix.data + index / panels * groups.stride + column * columns.stride, panel, axes);
  };
  constexpr std::int64_t elements_per_task = 1 << 14;
  parallel_ranges(groups.extent * panels, ceil_div(elements_per_task, first_.stride),
                  [&](std::int64_t first, std::int64_t last) {
                    for (std::int64_t index = first; index < last; ++index) {
                      pack_panel(index);
                    }
                  });
  return buffer;
}

template class Packed<float>;
template class Packed<double>;

}  // namespace glueball::kernels::gemm
