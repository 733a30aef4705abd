#pragma once

#include "glueball/base/error.h"
#include "glueball/nn/block.h"

// Weights as timm, torchvision and transformers save them.

namespace glueball::models {

/// The `ResNet`, `MobileNetV2`, `BERT` or `GPT2` that config.json in `folder` describes, with the
/// weights of model.safetensors, or of its shards, as float32. An unsupported setting raises.
std::shared_ptr<nn::Block> load_pretrained(const std::string& folder);

/// The same for a folder that must hold a `Model`: `load_pretrained<GPT2>(folder)->generate(...)`.
template <std::derived_from<nn::Block> Model>
std::shared_ptr<Model> load_pretrained(const std::string& folder) {
  const std::shared_ptr<nn::Block> block = load_pretrained(folder);
  std::shared_ptr<Model> model = std::dynamic_pointer_cast<Model>(block);
  if (!model) {
    throw TypeError(folder + ": it holds a " + block->type_name() + "; ask for that class");
  }
  return model;
}

/// Sets all the parameters of one of those models, or none, from a safetensors file in the names of
/// another library. It serves where there is no config.json, as with torchvision.
void load_weights(const nn::Block& model, const std::string& path);

}  // namespace glueball::models
