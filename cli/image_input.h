#pragma once

#include "cli/commands.h"
#include "glueball/symbol/symbol.h"

namespace glueball::cli {

/// The image at `path` as a batch of one for `input`. The size, the channels and their place are
/// those of `flags`, or else those that `model` calls for.
Tensor image_input(const std::string& path, const ImageFlags& flags, const symbol::Variable& input,
                   const Symbol& model);

}  // namespace glueball::cli
