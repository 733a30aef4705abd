#pragma once

#include <cstddef>
#include <cstdint>

#include "glueball/base/dims.h"

namespace glueball::kernels {

/// Where each element of a flat iteration lies in a strided array, in the fewest axes that say it.
class Access {
 public:
  /// The same element everywhere.
  Access() = default;

  /// Adds the next axis inwards. Strides count elements.
  void add_axis(std::int64_t extent, std::int64_t stride) {
    if (extent == 1 || (stride == 0 && axes_.empty())) {
      return;
    }
    period_ *= extent;
    if (!axes_.empty() && axes_.back().stride == stride * extent) {
      axes_.back() = {axes_.back().extent * extent, stride};
    } else {
      axes_.push_back({extent, stride});
    }
  }

  /// The number of elements after which the pattern repeats.
  std::int64_t period() const { return period_; }

  /// Whether element `i` of an iteration of `count` lies at `i`.
  bool is_identity(std::int64_t count) const {
    return period_ == count && (axes_.empty() || (axes_.size() == 1 && axes_[0].stride == 1));
  }

  /// Copies elements `[first, first + count)` of the iteration from `array` to `dense`.
  void gather(std::byte* dense, const std::byte* array, std::int64_t element_size,
              std::int64_t first, std::int64_t count) const;

  /// Copies `dense` to elements `[first, first + count)` of the iteration in `array`.
  void scatter(std::byte* array, const std::byte* dense, std::int64_t element_size,
               std::int64_t first, std::int64_t count) const;

  bool operator==(const Access&) const = default;

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
    bool operator==(const Axis&) const = default;
  };

  template <class Visit>
  void for_each_run(std::int64_t first, std::int64_t count, const Visit& visit) const;

  SmallVector<Axis, 4> axes_;
  std::int64_t period_ = 1;
};

}  // namespace glueball::kernels
