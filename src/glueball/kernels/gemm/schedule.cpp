#include "glueball/kernels/gemm/schedule.h"

#include "glueball/base/memory.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/block.h"

namespace glueball::kernels::gemm {
namespace {

// About five microseconds: a thread that is given less costs more than it saves.
constexpr double least_cost_per_thread = 1 << 18;

// The least that a thread is given of a pass over memory, in elements.
constexpr std::int64_t pass_grain = 1 << 14;

}  // namespace

int threads_for(double cost) {
  if (cost < 2 * least_cost_per_thread) {
    return 1;
  }
  return static_cast<int>(std::min<double>(num_threads(), cost / least_cost_per_thread));
}

void for_each_part(std::int64_t count, double cost, FunctionRef<void(std::int64_t, int)> part) {
  const int threads = threads_for(cost);
  const bool large = cost >= 8 * least_cost_per_thread * threads * static_cast<double>(count);
  if (threads == 1 || count == 1 || (large && !balanced(count, threads))) {
    for (std::int64_t i = 0; i < count; ++i) {
      part(i, threads);
    }
    return;
  }
  parallel_for(count, [&](std::int64_t i) { part(i, 1); });
}

template <class T>
void sum_parts(std::int64_t count, double cost, T* total, std::int64_t size,
               FunctionRef<void(std::int64_t, T*, int)> part) {
  // Parts are computed a wave at a time to bound the memory. A wave's length shapes no sum.
  constexpr std::int64_t elements_per_thread = 1 << 17;
  const std::int64_t wave =
      std::clamp<std::int64_t>(elements_per_thread / size * threads_for(cost), 1, count);
  const std::int64_t pitch = round_up(size, block_alignment / sizeof(T));
  const Buffer arrays = count > 1 ? Buffer(wave * pitch * sizeof(T)) : Buffer();
  const auto add = block_kernels<T>().add;
  for (std::int64_t first = 0; first < count; first += wave) {
    const std::int64_t parts = std::min(wave, count - first);
    const double wave_cost = cost * static_cast<double>(parts) / static_cast<double>(count);
    for_each_part(parts, wave_cost, [&](std::int64_t i, int threads) {
      part(first + i, first + i == 0 ? total : arrays.data<T>() + i * pitch, threads);
    });
    const std::int64_t grain = round_up(ceil_div(pass_grain, parts), block_alignment);
    parallel_ranges(count > 1 ? size : 0, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = first == 0 ? 1 : 0; i < parts; ++i) {
        add(arrays.data<T>() + i * pitch + begin, total + begin, end - begin);
      }
    });
  }
}

void run_epilogue(Epilogue epilogue, Range elements) {
  if (epilogue) {
    parallel_ranges(elements.count, pass_grain, [&](std::int64_t first, std::int64_t last) {
      epilogue({.first = elements.first + first, .columns = last - first, .pitch = last - first});
    });
  }
}

template void sum_parts(std::int64_t, double, float*, std::int64_t,
                        FunctionRef<void(std::int64_t, float*, int)>);
template void sum_parts(std::int64_t, double, double*, std::int64_t,
                        FunctionRef<void(std::int64_t, double*, int)>);

}  // namespace glueball::kernels::gemm
