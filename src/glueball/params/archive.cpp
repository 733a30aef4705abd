#include "glueball/params/archive.h"

#include <unordered_map>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/io/json.h"

namespace glueball {
namespace {

constexpr const char* version_key = "glueball.version";
constexpr const char* aliases_key = "glueball.aliases";
constexpr std::string_view format_version = "1";

/// The first few of `names`.
std::string excerpt(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 5;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), shown); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ", ", names[i]);
  }
  return names.size() > shown ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

void add_aliases(std::vector<SavedSlot>& slots, std::string_view text) {
  std::unordered_map<std::string, SavedSlot*> by_name;
  for (SavedSlot& slot : slots) {
    by_name.emplace(slot.names[0], &slot);
  }
  const io::Json aliases = io::Json::parse(text);
  for (const auto& [alias, target] : aliases.object()) {
    const auto found = by_name.find(target.string());
    if (found == by_name.end()) {
      fail<FormatError>("{} stands for {}, which is not in the file", alias, target.string());
    }
    SavedSlot* slot = found->second;
    if (!by_name.emplace(alias, slot).second) {
      fail<FormatError>("{} is also the name of a tensor", alias);
    }
    slot->names.push_back(alias);
  }
}

/// The components that `whole` has before `tail`, or nothing if it does not end with those.
std::string_view prefix_before(std::string_view whole, const std::string& tail) {
  return whole.ends_with(fmt::format(".{}", tail)) ? whole.substr(0, whole.size() - tail.size() - 1)
                                                   : "";
}

/// The likely reason that no name matched.
std::string prefix_hint(const LoadReport& report) {
  for (const std::string& wanted : report.missing) {
    for (const std::string& given : report.extra) {
      if (const std::string_view prefix = prefix_before(given, wanted); !prefix.empty()) {
        return fmt::format("the file's names have the further prefix '{}.'", prefix);
      }
      if (const std::string_view prefix = prefix_before(wanted, given); !prefix.empty()) {
        return fmt::format("the model's names have the further prefix '{}.'", prefix);
      }
    }
  }
  return fmt::format("the file has [{}] and the model [{}]", excerpt(report.extra),
                     excerpt(report.missing));
}

void check_names(const LoadReport& report, std::string_view source, const LoadOptions& options) {
  if (report.loaded.empty() && !(report.missing.empty() && report.extra.empty())) {
    fail<KeyError>("{}: no name matches the model: {}; nothing was loaded", source,
                   prefix_hint(report));
  }
  if (!report.missing.empty() && !options.allow_missing) {
    fail<KeyError>("{}: the file lacks {}; nothing was loaded. Pass allow_missing to load the rest",
                   source, excerpt(report.missing));
  }
  if (!report.extra.empty() && !options.ignore_extra) {
    fail<KeyError>("{}: the model lacks {}; nothing was loaded. Pass ignore_extra to load the rest",
                   source, excerpt(report.extra));
  }
}

std::vector<std::byte> bytes_of(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.size() * size_of(tensor.dtype()));
  tensor.copy_to(bytes.data(), tensor.dtype());
  return bytes;
}

bool identical(const Tensor& a, const Tensor& b) {
  return a.value() == b.value() || (a.shape() == b.shape() && bytes_of(a) == bytes_of(b));
}

/// A value for one name of the model.
struct Assignment {
  const NamedParameter* target;
  Tensor value;
};

void check_values(const std::vector<Assignment>& assignments, std::string_view source) {
  std::unordered_map<const void*, const Assignment*> first_of_slot;
  for (const Assignment& assignment : assignments) {
    const auto& [name, parameter] = *assignment.target;
    const Tensor& value = assignment.value;
    if (!parameter.fits(value.shape().dims())) {
      fail("{}: {} has shape {} but the model has {}; nothing was loaded", name, source,
           value.shape(), to_string(parameter));
    }
    if (value.dtype() != parameter.dtype()) {
      fail<TypeError>(
          "{}: {} has {} but the model has {}; nothing was loaded. Cast the model first", name,
          source, value.dtype(), parameter.dtype());
    }
    const Assignment& first = *first_of_slot.emplace(parameter.id(), &assignment).first->second;
    if (!identical(first.value, value)) {
      fail("{} and {} are one parameter, but {} has two different values; nothing was loaded",
           first.target->name, name, source);
    }
  }
}

}  // namespace

io::Safetensors to_safetensors(const ParameterStore& store) {
  io::Safetensors contents;
  io::Json::Object aliases;
  std::unordered_map<const void*, std::string> stored_names;
  for (const auto& [name, parameter] : store.items()) {
    const auto [stored, is_first] = stored_names.emplace(parameter.id(), name);
    if (!is_first) {
      aliases.push_back({name, stored->second});
    } else if (parameter.initialized()) {
      contents.tensors.push_back({name, parameter.stored()});
    } else {
      fail<Error>("{}: the parameter, {}, has no value to save; call the model once first", name,
                  to_string(parameter));
    }
  }
  contents.metadata.emplace(version_key, format_version);
  contents.metadata.emplace(aliases_key, io::Json(std::move(aliases)).dump());
  return contents;
}

std::vector<SavedSlot> saved_slots(const io::Safetensors& contents, std::string_view source) {
  const auto& metadata = contents.metadata;
  if (const auto version = metadata.find(version_key);
      version != metadata.end() && version->second != format_version) {
    fail<FormatError>("{}: its format version is {}, and this release reads {}; upgrade Glueball",
                      source, version->second, format_version);
  }
  std::vector<SavedSlot> slots;
  slots.reserve(contents.tensors.size());
  for (const auto& [name, tensor] : contents.tensors) {
    if (!name.starts_with(reserved_prefix)) {
      slots.push_back({{name}, tensor});
    }
  }
  if (const auto aliases = metadata.find(aliases_key); aliases != metadata.end()) {
    try {
      add_aliases(slots, aliases->second);
    } catch (const FormatError& error) {
      fail<FormatError>("{}: its aliases are damaged: {}", source, error.what());
    }
  }
  return slots;
}

// A slot counts as matched, in the model and in the file, when any one of its names is.
LoadReport load_slots(const ParameterStore& store, const std::vector<SavedSlot>& saved,
                      std::string_view source, const LoadOptions& options) {
  std::unordered_map<std::string_view, const SavedSlot*> by_name;
  for (const SavedSlot& slot : saved) {
    for (const std::string& name : slot.names) {
      by_name.emplace(name, &slot);
    }
  }
  const std::vector<NamedParameter> items = store.items();
  std::vector<Assignment> assignments;
  std::unordered_set<const void*> matched;
  for (const NamedParameter& item : items) {
    if (const auto found = by_name.find(item.name); found != by_name.end()) {
      assignments.push_back({&item, found->second->value});
      matched.insert({item.parameter.id(), found->second});
    }
  }

  LoadReport report;
  for (const auto& [name, parameter] : items) {
    (matched.contains(parameter.id()) ? report.loaded : report.missing).push_back(name);
  }
  for (const SavedSlot& slot : saved) {
    if (!matched.contains(&slot)) {
      report.extra.insert(report.extra.end(), slot.names.begin(), slot.names.end());
    }
  }
  check_names(report, source, options);
  check_values(assignments, source);
  for (const Assignment& assignment : assignments) {
    assignment.target->parameter.set_data(assignment.value);
  }
  return report;
}

void ParameterStore::save(const std::string& path) const {
  io::save_safetensors(path, to_safetensors(*this));
}

LoadReport ParameterStore::load(const std::string& path, const LoadOptions& options) const {
  return load_slots(*this, saved_slots(io::load_safetensors(path), path), path, options);
}

}  // namespace glueball
