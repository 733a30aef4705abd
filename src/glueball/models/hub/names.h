#pragma once

#include "glueball/nn/block.h"
#include "glueball/params/archive.h"

namespace glueball::models::hub {

/// Whether `slots` include a BERT's pooler.
bool has_pooler(const std::vector<SavedSlot>& slots);

/// Sets the parameters of one of our models, all or none, from `slots` in the names and layouts of
/// timm, torchvision or transformers. Errors call them `source`.
void load(const nn::Block& model, std::vector<SavedSlot> slots, std::string_view source);

}  // namespace glueball::models::hub
