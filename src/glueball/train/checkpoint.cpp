#include <algorithm>
#include <set>
#include <span>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/io/file.h"
#include "glueball/io/json.h"
#include "glueball/params/archive.h"
#include "glueball/params/part.h"
#include "glueball/train/rank_state.h"
#include "glueball/train/replicas.h"
#include "glueball/train/trainer.h"

namespace glueball {
namespace {

using io::Json;

constexpr const char* trainer_key = "glueball.trainer";
constexpr const char* mismatch_advice =
    "Build the model as it was saved, and pass it as model if the trainer has only a part of it. "
    "To take only weights, load the file as parameters";

std::string tensor_name(std::string_view parameter, std::string_view state) {
  return fmt::format("{}optimizer.{}.{}", reserved_prefix, parameter, state);
}

ParameterStore model_of(const Trainer& trainer, const CheckpointOptions& options) {
  const ParameterStore model = options.model.value_or(trainer.params());
  std::unordered_set<const void*> slots;
  for (const NamedParameter& slot : model.slots()) {
    slots.insert(slot.parameter.id());
  }
  for (const auto& [name, parameter] : trainer.params().slots()) {
    if (!slots.contains(parameter.id())) {
      fail("checkpoint: the trainer has {}, which is not in the model that was given", name);
    }
  }
  return model;
}

std::int64_t parse_count(const Json& json) {
  // Counting on from it must not overflow.
  constexpr std::int64_t max_count = std::int64_t{1} << 62;
  if (json.integer() < 0 || json.integer() > max_count) {
    fail<FormatError>("{} is not a count of steps", json.integer());
  }
  return json.integer();
}

/// What a checkpoint holds besides the parameters.
struct Progress {
  std::string optimizer;
  std::int64_t steps = 0;
  /// Under the names that the parameters are stored under.
  std::map<std::string, optim::State> states;
  /// The names of the parameters that had no value yet.
  std::set<std::string> deferred;
  /// One for each rank.
  std::vector<RankState> ranks;
};

void add_progress(io::Safetensors& contents, const Progress& progress) {
  Json::Object states;
  for (const auto& [parameter, state] : progress.states) {
    Json::Array names;
    for (const auto& [name, tensor] : state.tensors) {
      names.emplace_back(name);
      contents.tensors.push_back({tensor_name(parameter, name), tensor});
    }
    states.push_back({parameter, Json::Object{{"updates", state.updates}, {"tensors", names}}});
  }
  Json::Object record = {
      {"optimizer", progress.optimizer}, {"steps", progress.steps}, {"state", std::move(states)}};
  if (!progress.deferred.empty()) {
    record.push_back({"deferred", Json::Array(progress.deferred.begin(), progress.deferred.end())});
  }
  std::ranges::move(progress.ranks[0].to_json(), std::back_inserter(record));
  if (progress.ranks.size() > 1) {
    Json::Array others;
    for (const RankState& state : std::span(progress.ranks).subspan(1)) {
      others.emplace_back(state.to_json());
    }
    record.push_back({"other_ranks", std::move(others)});
  }
  contents.metadata.emplace(trainer_key, Json(std::move(record)).dump());
}

Progress parse_progress(const io::Safetensors& contents) {
  const auto text = contents.metadata.find(trainer_key);
  if (text == contents.metadata.end()) {
    fail<FormatError>("this is no checkpoint, as it has no trainer's state; load it as parameters");
  }
  std::unordered_map<std::string_view, Tensor> tensors;
  for (const auto& [name, tensor] : contents.tensors) {
    tensors.emplace(name, tensor);
  }
  const auto tensor_called = [&](const std::string& name) {
    if (!tensors.contains(name)) {
      fail<FormatError>("the trainer's state refers to {}, which is not in the file", name);
    }
    return tensors.at(name);
  };
  const Json record = Json::parse(text->second);
  Progress progress{.optimizer = record.at("optimizer").string(),
                    .steps = parse_count(record.at("steps"))};
  for (const auto& [parameter, entry] : record.at("state").object()) {
    tensor_called(parameter);
    optim::State& state = progress.states[parameter];
    state.updates = parse_count(entry.at("updates"));
    for (const Json& name : entry.at("tensors").array()) {
      state.tensors.emplace(name.string(), tensor_called(tensor_name(parameter, name.string())));
    }
  }
  if (const Json* deferred = record.find("deferred")) {
    for (const Json& name : deferred->array()) {
      progress.deferred.insert(name.string());
    }
  }
  progress.ranks.push_back(RankState::parse(record));
  if (const Json* others = record.find("other_ranks")) {
    std::ranges::transform(others->array(), std::back_inserter(progress.ranks), RankState::parse);
  }
  return progress;
}

void check_optimizer(const Progress& progress, const std::string& optimizer,
                     std::string_view path) {
  if (progress.optimizer != optimizer) {
    fail(
        "{}: it has the state of {}, but the optimizer is {}; nothing was loaded. To take only the "
        "weights, load it as parameters",
        path, progress.optimizer, optimizer);
  }
}

/// The file as rank 0 reads it, so that the other hosts need not see it.
io::Safetensors read_for_all(const std::string& path, const distributed::Group& group) {
  io::Safetensors contents;
  group.together("load_checkpoint", [&] {
    if (group.rank() == 0) {
      contents = io::load_safetensors(path);
    }
  });
  if (group.size() == 1) {
    return contents;
  }
  Json::Array names;
  for (const io::NamedTensor& entry : contents.tensors) {
    names.emplace_back(entry.name);
  }
  Json::Object metadata;
  for (const auto& [key, text] : contents.metadata) {
    metadata.push_back({key, text});
  }
  const Json own = Json::Object{{"names", std::move(names)}, {"metadata", std::move(metadata)}};
  const Json header = Json::parse(group.gather(own.dump())[0]);
  for (const auto& [key, text] : header.at("metadata").object()) {
    contents.metadata.emplace(key, text.string());
  }
  contents.tensors.resize(header.at("names").array().size());
  auto entry = contents.tensors.begin();
  for (const Json& name : header.at("names").array()) {
    *entry = {name.string(), group.broadcast(entry->tensor)};
    ++entry;
  }
  return contents;
}

}  // namespace

void Trainer::save_checkpoint(const std::string& path, const CheckpointOptions& options) const {
  const distributed::Group& group = options_.group;
  ParameterStore model;
  std::string own;
  group.together("save_checkpoint", [&] {
    if (is_npz(path)) {
      fail("{}: a checkpoint is a safetensors file, so its name cannot end in .npz", path);
    }
    model = model_of(*this, options);
    own = Json(RankState::capture(options).to_json()).dump();
  });
  Progress progress{.optimizer = optimizer_->name(), .steps = steps_};
  for (const std::string& text : group.gather(own)) {
    progress.ranks.push_back(RankState::parse(Json::parse(text)));
  }
  for (const auto& [name, parameter] : model.slots()) {
    if (tracked_.contains(parameter.id()) && parameter.initialized()) {
      progress.states[name] = state_of(parameter);
    }
  }
  for (const auto& [name, parameter] : model.items()) {
    if (!parameter.initialized()) {
      progress.deferred.insert(name);
    }
  }
  group.together("save_checkpoint", [&] {
    if (group.rank() == 0) {
      io::Safetensors contents = to_safetensors(initialized_part(model));
      add_progress(contents, progress);
      io::save_safetensors(path, contents);
    }
  });
}

void Trainer::load_checkpoint(const std::string& path, const CheckpointOptions& options) {
  const distributed::Group& group = options_.group;
  const io::Safetensors contents = read_for_all(path, group);
  const std::vector<SavedSlot> saved = saved_slots(contents, path);
  Progress progress;
  io::locate_errors(path, [&] { progress = parse_progress(contents); });
  ParameterStore model;
  std::function<void()> restore_rank;
  // Loading into a copy first shows that the load proper will fail on no rank.
  group.together("load_checkpoint", [&] {
    model = part_of(model_of(*this, options), [&](const NamedParameter& item) {
      return item.parameter.initialized() || !progress.deferred.contains(item.name);
    });
    check_optimizer(progress, optimizer_->name(), path);
    restore_rank = prepare_restore(progress.ranks, options, group, path);
    load_slots(model.clone(), saved, path, {}, mismatch_advice);
  });

  std::unordered_map<const void*, Tracked> tracked;
  for (const SavedSlot& slot : saved) {
    const auto state = progress.states.find(slot.names[0]);
    for (const std::string& name : slot.names) {
      if (const auto parameter = model.get(name); parameter && state != progress.states.end()) {
        tracked[parameter->id()] = {*parameter, state->second};
      }
    }
  }
  load_slots(model, saved, path, {}, mismatch_advice);
  for (const NamedParameter& slot : model.slots()) {
    slot.parameter.set_grad({});
  }
  tracked_ = std::move(tracked);
  steps_ = progress.steps;
  gradient_norm_ = Tensor();
  restore_rank();
  if (replicas_) {
    replicas_->mark_settled();
  }
}

}  // namespace glueball
