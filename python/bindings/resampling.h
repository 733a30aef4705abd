#pragma once

#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/casters.h"
#include "glueball/ops/resampling.h"

namespace glueball::python {

/// One factor for all the spatial axes, or one for each.
using Factors = std::variant<double, std::vector<double>>;

/// The options that `interpolate` and `Upsample` take as keywords.
InterpolateOptions interpolate_options(const std::optional<Shape>& size,
                                       const std::optional<Factors>& scale_factor,
                                       std::string_view mode, bool align_corners);

}  // namespace glueball::python
