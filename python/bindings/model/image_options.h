#pragma once

#include "bindings/casters.h"
#include "glueball/data/image.h"
#include "glueball/data/image_transforms.h"

// Python's arguments as the options of images. A wrong name raises in the name of `who`.
namespace glueball::python {

data::ImageOptions image_options(std::string_view who, std::string_view mode,
                                 std::optional<DType> dtype, bool upright, std::int64_t max_pixels);

data::ResizeOptions resize_options(std::string_view who, std::string_view filter);

}  // namespace glueball::python
