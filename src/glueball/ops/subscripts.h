#pragma once

#include "glueball/ops/indexing.h"
#include "glueball/ops/selection.h"

namespace glueball::selection {

/// NumPy's rule for the entries between brackets. It holds them as they were given, so that they
/// mean the same at any size.
struct Subscripts {
  static constexpr int index_inputs = engine::variadic;
  static constexpr auto gather_name = "index_by_tensors";
  static constexpr auto add_name = "add_by_tensors";

  /// What an entry is, with what it takes from `numbers`. Files store these values.
  enum Kind : std::uint8_t {
    position,       // The position.
    slice_all,      // The step.
    slice_from,     // The start and the step.
    slice_to,       // The stop and the step.
    slice_between,  // The start, the stop and the step.
    other_axes,
    unit_axis,
    // Each of the following has an index tensor.
    positions,
    mask_axis,    // The size of the mask on this axis.
    scalar_mask,  // A new axis of size 1, indexed once or not at all.
  };

  Dims kinds;
  Shape numbers;
  void fields(auto& field) {
    field("kinds", kinds);
    field("numbers", numbers);
  }

  /// Adds an entry, and to `tensors` the index tensors that it stands for.
  void append(const Index& index, Tensors& tensors);

  Places select(std::string_view who, const Layout& x, const Layouts& indices) const;

  /// Whether a place may be selected twice.
  bool may_repeat() const { return std::count(kinds.begin(), kinds.end(), positions) > 0; }

  /// The same index tensors, for a tensor whose other axes have size 1.
  Subscripts only_tensors() const;
};

}  // namespace glueball::selection
