#pragma once

#include "glueball/io/json.h"
#include "glueball/nn/block.h"

namespace glueball::models::hub {

/// The model that a config.json of timm or transformers describes. Only the weights tell whether a
/// BERT `has_pooler`. A setting that the model cannot follow raises `FormatError`.
std::shared_ptr<nn::Block> build(const io::Json& config, bool has_pooler);

}  // namespace glueball::models::hub
