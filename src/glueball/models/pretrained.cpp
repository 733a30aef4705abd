#include "glueball/models/pretrained.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/io/contents.h"
#include "glueball/io/file.h"
#include "glueball/models/hub/config.h"
#include "glueball/models/hub/names.h"
#include "glueball/params/observer.h"

namespace glueball::models {
namespace {

io::Json read_json(const std::string& path) {
  const std::string text = io::read_text(path);
  io::Json json;
  io::locate_errors(path, [&] { json = io::Json::parse(text); });
  return json;
}

std::vector<SavedSlot> read_slots(const std::string& path) {
  return saved_slots(io::load_safetensors(path), path);
}

std::set<std::string> shard_names(const std::string& index_path) {
  const io::Json index = read_json(index_path);
  std::set<std::string> names;
  io::locate_errors(index_path, [&] {
    for (const auto& [tensor, shard] : index.at("weight_map").object()) {
      if (shard.string().find_first_of("/\\") != std::string::npos) {
        fail<FormatError>("the shard {} is not a file of this folder", shard.excerpt());
      }
      names.insert(shard.string());
    }
  });
  return names;
}

std::vector<SavedSlot> read_weights(const std::filesystem::path& folder) {
  const std::filesystem::path whole = folder / "model.safetensors";
  const std::filesystem::path index = folder / "model.safetensors.index.json";
  if (std::error_code unused; exists(whole, unused) || !exists(index, unused)) {
    return read_slots(whole.string());
  }
  std::vector<SavedSlot> slots;
  for (const std::string& name : shard_names(index.string())) {
    std::ranges::move(read_slots((folder / name).string()), std::back_inserter(slots));
  }
  return slots;
}

}  // namespace

std::shared_ptr<nn::Block> load_pretrained(const std::string& folder) {
  const std::string config_path = (std::filesystem::path(folder) / "config.json").string();
  const io::Json config = read_json(config_path);
  std::vector<SavedSlot> slots = read_weights(folder);
  std::shared_ptr<nn::Block> model;
  io::locate_errors(config_path, [&] {
    // No size of the config is allocated, then, before the weights have confirmed it.
    const engine::Override suspended(initializers_suspended, true);
    model = hub::build(config, hub::has_pooler(slots));
  });
  hub::load(*model, std::move(slots), folder);
  return model;
}

void load_weights(const nn::Block& model, const std::string& path) {
  hub::load(model, read_slots(path), path);
}

}  // namespace glueball::models
