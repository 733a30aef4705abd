#include "glueball/train/rank_state.h"

#include "glueball/base/fail.h"
#include "glueball/io/file.h"
#include "glueball/ops/random_stream.h"

namespace glueball {
namespace {

using io::Json;
using Generators = std::map<std::string, random::Generator*>;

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

const std::map<std::string, io::Resumable*>& resumables_of(const CheckpointOptions& options) {
  for (const auto& [name, resumable] : options.resumables) {
    if (resumable == nullptr) {
      fail("checkpoint: the resumable '{}' is null", name);
    }
  }
  return options.resumables;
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

/// Raises unless the file and the program have the same names for things of this `kind`.
void check_names(const auto& saved, const auto& given, std::string_view kind,
                 std::string_view path) {
  for (const auto& [name, object] : given) {
    if (!saved.contains(name)) {
      fail<KeyError>("{}: it lacks the {} '{}'; nothing was loaded", path, kind, name);
    }
  }
  for (const auto& [name, state] : saved) {
    if (!given.contains(name)) {
      fail<KeyError>("{0}: it has the {1} '{2}', so pass one in {1}s; nothing was loaded", path,
                     kind, name);
    }
  }
}

/// Raises unless the ranks that were saved agree in all that is the program's own. Otherwise there
/// is no telling what the ranks of a group of another size should get.
void check_uniform(const std::vector<RankState>& saved, const CheckpointOptions& options, int size,
                   std::string_view path) {
  const auto check = [&](const auto& given, auto member) {
    for (const auto& [name, object] : given) {
      for (const RankState& state : saved) {
        const auto found = (state.*member).find(name);
        if (found == (state.*member).end() || found->second != (saved[0].*member).at(name)) {
          fail("{}: each of {} ranks had its own '{}', so {} cannot resume; nothing was loaded",
               path, saved.size(), name, size);
        }
      }
    }
  };
  check(options.generators, &RankState::generators);
  check(options.resumables, &RankState::resumables);
}

}  // namespace

RankState RankState::capture(const CheckpointOptions& options) {
  RankState state;
  for (const auto& [name, generator] : generators_of(options)) {
    state.generators[name] = generator->state();
  }
  for (const auto& [name, resumable] : resumables_of(options)) {
    state.resumables[name] = resumable->save_state();
  }
  return state;
}

RankState RankState::parse(const Json& record) {
  RankState state;
  for (const auto& [name, entry] : record.at("generators").object()) {
    state.generators[name] = {.seed = parse_unsigned(entry.at("seed")),
                              .draws = parse_unsigned(entry.at("draws"))};
  }
  if (const Json* resumables = record.find("resumables")) {
    for (const auto& [name, text] : resumables->object()) {
      state.resumables[name] = text.string();
    }
  }
  return state;
}

Json::Object RankState::to_json() const {
  Json::Object states;
  for (const auto& [name, state] : generators) {
    states.push_back({name, Json::Object{{"seed", state.seed}, {"draws", state.draws}}});
  }
  Json::Object record = {{"generators", std::move(states)}};
  if (!resumables.empty()) {
    Json::Object texts;
    for (const auto& [name, text] : resumables) {
      texts.push_back({name, text});
    }
    record.push_back({"resumables", std::move(texts)});
  }
  return record;
}

std::function<void()> prepare_restore(const std::vector<RankState>& saved,
                                      const CheckpointOptions& options,
                                      const distributed::Group& group, const std::string& path) {
  const bool resized = std::ssize(saved) != group.size();
  const RankState& own = saved[resized ? 0 : group.rank()];
  const Generators generators = generators_of(options);
  check_names(own.generators, generators, "generator", path);
  check_names(own.resumables, resumables_of(options), "resumable", path);
  if (resized) {
    check_uniform(saved, options, group.size(), path);
  }
  std::vector<std::function<void()>> restorers;
  for (const auto& entry : options.resumables) {
    io::locate_errors(fmt::format("{}: {}", path, entry.first), [&] {
      restorers.push_back(entry.second->prepare_restore(own.resumables.at(entry.first)));
    });
  }
  return [=, states = own.generators] {
    for (const auto& [name, generator] : generators) {
      generator->set_state(states.at(name));
    }
    if (resized && group.size() > 1) {
      random::use_stream(group.rank());
    }
    for (const auto& restore : restorers) {
      restore();
    }
  };
}

}  // namespace glueball
