#pragma once

#include <algorithm>
#include <cstdint>

#include "glueball/base/small_vector.h"
#include "glueball/kernels/winograd/tiles.h"

namespace glueball::kernels::winograd {

/// The pixels that the next transforms will touch. A transform does too little arithmetic to hide
/// the wait for memory, so the products before it fetch them, a few with each strip.
class Lookahead {
 public:
  /// Adds the whole lines that hold the selected tiles, which have `side` pixels each way.
  template <class T>
  void add(const Images<T>& images, const Selection& selection, int side) {
    const Range tiles = selection.tiles;
    // Long lines would be mostly another task's, and the hardware follows them by itself.
    if (tiles.count < selection.tiling.across ||
        images.line_stride != images.width * images.pixel_stride ||
        images.sample_stride != images.height * images.line_stride) {
      return;
    }
    const auto pixel_at = [&](Corner corner, int down) {
      const std::int64_t y =
          std::clamp<std::int64_t>(corner.y - images.top + down, 0, images.height);
      return (corner.sample * images.height + y) * images.width;
    };
    const std::int64_t first = pixel_at(selection.tiling[tiles.first], 0);
    const std::int64_t end = pixel_at(selection.tiling[tiles.first + tiles.count - 1], side);
    constexpr std::int64_t size = sizeof(float);
    regions_.push_back({.address = reinterpret_cast<std::uintptr_t>(images.data) +
                                   (first * images.pixel_stride + selection.channels.first) * size,
                        .stride = images.pixel_stride * size,
                        .pixels = end - first,
                        .bytes = selection.channels.count * size});
  }

  /// Fetches the next few cache lines.
  void advance() {
    if (current_ == regions_.size()) {
      return;
    }
    Region& region = regions_[current_];
    for (int i = 0; i < lines_per_strip; ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end, unlike a pointer.
      __builtin_prefetch(reinterpret_cast<const void*>(region.address + offset_), 0, /*to L2*/ 2);
      offset_ += block_alignment;
      if (offset_ >= region.bytes) {
        offset_ = 0;
        region.address += region.stride;
        if (--region.pixels <= 0) {
          ++current_;
          return;
        }
      }
    }
  }

 private:
  // More would hold up the loads of the strip that follows.
  static constexpr int lines_per_strip = 6;

  struct Region {
    std::uintptr_t address;
    std::int64_t stride;
    std::int64_t pixels;
    std::int64_t bytes;
  };

  SmallVector<Region, 2> regions_;
  std::size_t current_ = 0;
  std::int64_t offset_ = 0;
};

}  // namespace glueball::kernels::winograd
