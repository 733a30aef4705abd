#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/io/file.h"
#include "glueball/io/json.h"
#include "glueball/ops/random.h"
#include "glueball/params/archive.h"
#include "glueball/train/trainer.h"

namespace glueball {
namespace {

using io::Json;
using Generators = std::map<std::string, random::Generator*>;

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

Generators generators_of(const CheckpointOptions& options) {
  Generators generators = {{"default", &random::default_generator()},
                           {"initializer", &random::initializer_generator()}};
  for (const auto& [name, generator] : options.generators) {
    if (generator == nullptr) {
      fail("checkpoint: the generator '{}' is null", name);
    }
    if (!generators.emplace(name, generator).second) {
      fail("checkpoint: '{}' names a generator of the library's; choose another name", name);
    }
  }
  return generators;
}

std::int64_t parse_count(const Json& json) {
  // Counting on from it must not overflow.
  constexpr std::int64_t max_count = std::int64_t{1} << 62;
  if (json.integer() < 0 || json.integer() > max_count) {
    fail<FormatError>("{} is not a count of steps", json.integer());
  }
  return json.integer();
}

std::uint64_t parse_unsigned(const Json& json) {
  if (const auto* large = json.get_if<std::uint64_t>()) {
    return *large;
  }
  if (json.integer() < 0) {
    fail<FormatError>("a generator's state cannot be {}", json.integer());
  }
  return json.integer();
}

/// What a checkpoint holds besides the parameters.
struct Progress {
  std::string optimizer;
  std::int64_t steps = 0;
  /// Under the names that the parameters are stored under.
  std::map<std::string, optim::State> states;
  std::map<std::string, random::Generator::State> generators;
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
  Json::Object generators;
  for (const auto& [name, state] : progress.generators) {
    generators.push_back({name, Json::Object{{"seed", state.seed}, {"draws", state.draws}}});
  }
  const Json record = Json::Object{{"optimizer", progress.optimizer},
                                   {"steps", progress.steps},
                                   {"state", std::move(states)},
                                   {"generators", std::move(generators)}};
  contents.metadata.emplace(trainer_key, record.dump());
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
  for (const auto& [name, state] : record.at("generators").object()) {
    progress.generators[name] = {.seed = parse_unsigned(state.at("seed")),
                                 .draws = parse_unsigned(state.at("draws"))};
  }
  return progress;
}

/// Raises unless `progress` is that of such an optimizer and of just these generators.
void check_belongs(const Progress& progress, const std::string& optimizer,
                   const Generators& generators, std::string_view path) {
  if (progress.optimizer != optimizer) {
    fail(
        "{}: it has the state of {}, but the optimizer is {}; nothing was loaded. To take only the "
        "weights, load it as parameters",
        path, progress.optimizer, optimizer);
  }
  for (const auto& [name, generator] : generators) {
    if (!progress.generators.contains(name)) {
      fail<KeyError>("{}: it lacks the generator '{}'; nothing was loaded", path, name);
    }
  }
  for (const auto& [name, state] : progress.generators) {
    if (!generators.contains(name)) {
      fail<KeyError>("{}: it has the generator '{}', so pass one in generators; nothing was loaded",
                     path, name);
    }
  }
}

}  // namespace

void Trainer::save_checkpoint(const std::string& path, const CheckpointOptions& options) const {
  if (is_npz(path)) {
    fail("{}: a checkpoint is a safetensors file, so its name cannot end in .npz", path);
  }
  const ParameterStore model = model_of(*this, options);
  Progress progress{.optimizer = optimizer_->name(), .steps = steps_};
  for (const auto& [name, parameter] : model.slots()) {
    if (tracked_.contains(parameter.id())) {
      progress.states[name] = state_of(parameter);
    }
  }
  for (const auto& [name, generator] : generators_of(options)) {
    progress.generators[name] = generator->state();
  }
  io::Safetensors contents = to_safetensors(model);
  add_progress(contents, progress);
  io::save_safetensors(path, contents);
}

void Trainer::load_checkpoint(const std::string& path, const CheckpointOptions& options) {
  const ParameterStore model = model_of(*this, options);
  const Generators generators = generators_of(options);
  const io::Safetensors contents = io::load_safetensors(path);
  const std::vector<SavedSlot> saved = saved_slots(contents, path);
  Progress progress;
  io::locate_errors(path, [&] { progress = parse_progress(contents); });
  check_belongs(progress, optimizer_->name(), generators, path);

  std::unordered_map<const void*, Tracked> tracked;
  for (const SavedSlot& slot : saved) {
    const auto state = progress.states.find(slot.names[0]);
    for (const std::string& name : slot.names) {
      if (const auto parameter = model.get(name); parameter && state != progress.states.end()) {
        tracked[parameter->id()] = {*parameter, state->second};
      }
    }
  }
  // This is the last thing that can fail, and it changes all or nothing.
  load_slots(model, saved, path, {}, mismatch_advice);
  for (const NamedParameter& slot : model.slots()) {
    slot.parameter.set_grad({});
  }
  tracked_ = std::move(tracked);
  steps_ = progress.steps;
  gradient_norm_ = Tensor();
  for (const auto& [name, generator] : generators) {
    generator->set_state(progress.generators[name]);
  }
}

}  // namespace glueball
