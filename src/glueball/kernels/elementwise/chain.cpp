#include "glueball/kernels/elementwise/chain.h"

#include <algorithm>
#include <array>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/chain.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// Eight vectors at a time pay for the choice of each link, and fit the registers of every target.
constexpr int tile_rows = 4;
constexpr int tile_vectors = 2;

template <int rows, int vectors, class Last>
HWY_INLINE void run_tile(ChainPosition corner, const std::int64_t* offsets, const float* values,
                         std::int64_t pitch, Last last) {
  Tile<float, rows, vectors, Last> tile(last);
  tile.map([&](VectorOf<float> /*zero*/, int i, int j)
               HWY_ATTR { return tile.load(values + i * pitch, j); });
  apply_chain(corner, offsets, tile);
}

template <int rows, int vectors>
HWY_FLATTEN void run_row_of_tiles(ChainPosition corner, const std::int64_t* offsets,
                                  const float* values, std::int64_t pitch, std::int64_t columns) {
  constexpr std::int64_t width = vectors * lanes_of<float>;
  std::int64_t done = 0;
  for (; done + width <= columns; done += width) {
    run_tile<rows, vectors>(corner + done, offsets, values + done, pitch, WholeVector<float>());
  }
  for_each_vector<float>(columns - done, [&](std::int64_t i, auto part) HWY_ATTR {
    run_tile<rows, 1>(corner + (done + i), offsets, values + done + i, pitch, part);
  });
}

}  // namespace

void run_chain_on_rows(ChainPosition corner, const std::int64_t* offsets, const float* values,
                       std::int64_t pitch, std::int64_t rows, std::int64_t columns) {
  std::int64_t row = 0;
  for (; row + tile_rows <= rows; row += tile_rows) {
    run_row_of_tiles<tile_rows, tile_vectors>(corner, offsets + row, values + row * pitch, pitch,
                                              columns);
  }
  for (; row < rows; ++row) {
    run_row_of_tiles<1, tile_rows * tile_vectors>(corner, offsets + row, values + row * pitch,
                                                  pitch, columns);
  }
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(run_chain_on_rows);

namespace {

/// Runs a patch whose rows all cover the same channels, without wrapping round.
void run_aligned(const Chain& chain, const float* values, const Patch& patch) {
  constexpr std::int64_t most_rows = 64;
  std::array<std::int64_t, most_rows> offsets;
  for (std::int64_t i = 0; i < std::min(most_rows, patch.rows); ++i) {
    offsets[i] = i * patch.pitch;
  }
  const std::int64_t channel = chain.channels > 0 ? patch.first % chain.channels : 0;
  for (std::int64_t row = 0; row < patch.rows && patch.columns > 0; row += most_rows) {
    const std::int64_t first = patch.first + row * patch.pitch;
    HWY_DYNAMIC_DISPATCH(run_chain_on_rows)
    ({&chain, first, channel}, offsets.data(), values + first, patch.pitch,
     std::min(most_rows, patch.rows - row), patch.columns);
  }
}

/// Cuts adjacent elements into the end of a row of channels, whole rows, and the start of one.
void run_range(const Chain& chain, const float* values, std::int64_t first, std::int64_t count) {
  const std::int64_t channels = chain.channels;
  const std::int64_t head = std::min(count, (channels - first % channels) % channels);
  const std::int64_t rows = (count - head) / channels;
  const std::int64_t done = head + rows * channels;
  run_aligned(chain, values, {first, head});
  run_aligned(chain, values, {first + head, channels, rows, channels});
  run_aligned(chain, values, {first + done, count - done});
}

}  // namespace

void run_chain(const Chain& chain, const float* values, const Patch& patch) {
  const std::int64_t channels = chain.channels;
  const bool adjacent = patch.rows == 1 || patch.columns == patch.pitch;
  if (channels == 0) {
    run_aligned(chain, values, adjacent ? Patch{patch.first, patch.rows * patch.columns} : patch);
  } else if (adjacent) {
    run_range(chain, values, patch.first, patch.rows * patch.columns);
  } else if (patch.pitch % channels == 0 && patch.first % channels + patch.columns <= channels) {
    run_aligned(chain, values, patch);
  } else {
    for (std::int64_t row = 0; row < patch.rows; ++row) {
      run_range(chain, values, patch.first + row * patch.pitch, patch.columns);
    }
  }
}

}  // namespace glueball::kernels
#endif
