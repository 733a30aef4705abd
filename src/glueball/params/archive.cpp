#include "glueball/params/archive.h"

#include <unordered_map>
#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/io/json.h"
#include "glueball/io/npy.h"
#include "glueball/ops/creation.h"
#include "glueball/params/renaming.h"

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

/// The terms of one load.
struct Request {
  std::string_view source;
  const LoadOptions& options;
  /// Takes the place of each hint at an option.
  std::optional<std::string_view> advice;
};

[[noreturn]] void fail_unmatched(const LoadReport& report, const Request& request) {
  const std::optional<PrefixChange> change = likely_prefix_change(report.extra, report.missing);
  if (!change) {
    fail<KeyError>(
        "{}: no name matches the model: the file has [{}] and the model [{}]; nothing was loaded",
        request.source, excerpt(report.extra), excerpt(report.missing));
  }
  const auto& [from, to] = *change;
  const std::string cause =
      to.empty()     ? fmt::format("the file's names have the further prefix '{}.'", from)
      : from.empty() ? fmt::format("the model's names have the further prefix '{}.'", to)
                     : fmt::format("the file has the prefix '{}.' and the model '{}.'", from, to);
  const std::string hint = fmt::format(R"(Pass replace_prefix("{}", "{}") as rename)", from, to);
  fail<KeyError>("{}: no name matches the model: {}; nothing was loaded. {}", request.source, cause,
                 request.advice.value_or(hint));
}

void check_names(const LoadReport& report, const Request& request) {
  const auto& [source, options, advice] = request;
  if (report.loaded.empty() && !(report.missing.empty() && report.extra.empty())) {
    fail_unmatched(report, request);
  }
  if (!report.missing.empty() && !options.allow_missing) {
    fail<KeyError>("{}: the file lacks {}; nothing was loaded. {}", source, excerpt(report.missing),
                   advice.value_or("Pass allow_missing to load the rest"));
  }
  if (!report.extra.empty() && !options.ignore_extra) {
    fail<KeyError>("{}: the model lacks {}; nothing was loaded. {}", source, excerpt(report.extra),
                   advice.value_or("Pass ignore_extra to load the rest"));
  }
}

std::vector<std::byte> bytes_of(const Tensor& tensor) {
  std::vector<std::byte> bytes(tensor.size() * size_of(tensor.dtype()));
  tensor.copy_to(bytes.data(), tensor.dtype());
  return bytes;
}

bool identical(const Tensor& a, const Tensor& b) {
  return a.value() == b.value() ||
         (a.dtype() == b.dtype() && a.shape() == b.shape() && bytes_of(a) == bytes_of(b));
}

/// A value for one name of the model.
struct Assignment {
  const NamedParameter* target;
  Tensor value;
};

/// The dtype that `target` has once it is loaded from a tensor of the dtype `given`.
DType loaded_dtype(const NamedParameter& target, DType given, const Request& request) {
  constexpr auto hint = "Pass dtype_from to keep that of the model or of the file";
  const DTypeFrom winner = request.options.dtype_from;
  const DType own = target.parameter.dtype();
  const bool convertible = is_floating(given) && is_floating(own);
  if (given != own && (!convertible || winner == DTypeFrom::both)) {
    fail<TypeError>("{}: {} has {} but the model has {}; nothing was loaded. {}", target.name,
                    request.source, given, own,
                    convertible ? request.advice.value_or(hint) : "Only floats are converted");
  }
  if (winner != DTypeFrom::file) {
    return own;
  }
  return target.parameter.full_precision() ? compute_dtype(given) : given;
}

void check_values(const std::vector<Assignment>& assignments, std::string_view source) {
  std::unordered_map<const void*, const Assignment*> first_of_slot;
  for (const Assignment& assignment : assignments) {
    const auto& [name, parameter] = *assignment.target;
    const Tensor& value = assignment.value;
    if (!parameter.fits(value.shape().dims())) {
      fail("{}: {} has shape {} but the model has {}; nothing was loaded", name, source,
           value.shape(), to_string(parameter));
    }
    const Assignment& first = *first_of_slot.emplace(parameter.id(), &assignment).first->second;
    if (!identical(first.value, value)) {
      fail("{} and {} are one parameter, but {} has two different values; nothing was loaded",
           first.target->name, name, source);
    }
  }
}

void assign(const std::vector<Assignment>& assignments, const Request& request) {
  // Every conversion comes before the first change, as any of them may raise.
  std::vector<Assignment> converted;
  converted.reserve(assignments.size());
  for (const auto& [target, value] : assignments) {
    const DType dtype = loaded_dtype(*target, value.dtype(), request);
    converted.push_back({target, astype(value, dtype)});
  }
  for (const auto& [target, value] : converted) {
    if (target->parameter.dtype() != value.dtype()) {
      target->parameter.cast(value.dtype());
    }
    target->parameter.set_data(value);
  }
}

/// `slots` under the names that `rename` gives.
std::vector<SavedSlot> renamed(std::vector<SavedSlot> slots, const Renaming& rename,
                               std::string_view source) {
  if (!rename) {
    return slots;
  }
  std::unordered_map<std::string, std::pair<const SavedSlot*, std::string>> origins;
  for (SavedSlot& slot : slots) {
    for (std::string& name : slot.names) {
      const std::string original = std::exchange(name, rename(name));
      const auto& [owner, first] = origins.try_emplace(name, &slot, original).first->second;
      if (owner != &slot) {
        fail<KeyError>("{}: both {} and {} are renamed to '{}'; nothing was loaded", source, first,
                       original, name);
      }
    }
  }
  return slots;
}

Tensor value_to_save(const NamedParameter& item) {
  if (!item.parameter.initialized()) {
    fail<Error>("{}: the parameter, {}, has no value to save or copy; call the model once first",
                item.name, to_string(item.parameter));
  }
  return item.parameter.stored();
}

}  // namespace

bool is_npz(std::string_view path) { return path.ends_with(".npz"); }

io::Safetensors to_safetensors(const ParameterStore& store) {
  io::Safetensors contents;
  io::Json::Object aliases;
  std::unordered_map<const void*, std::string> stored_names;
  for (const auto& [name, parameter] : store.items()) {
    const auto [stored, is_first] = stored_names.emplace(parameter.id(), name);
    if (is_first) {
      contents.tensors.push_back({name, value_to_save({name, parameter})});
    } else {
      aliases.push_back({name, stored->second});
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
                      std::string_view source, const LoadOptions& options,
                      std::optional<std::string_view> advice) {
  const std::vector<SavedSlot> offered = renamed(saved, options.rename, source);
  std::unordered_map<std::string_view, const SavedSlot*> by_name;
  for (const SavedSlot& slot : offered) {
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
  for (const SavedSlot& slot : offered) {
    if (!matched.contains(&slot)) {
      report.extra.insert(report.extra.end(), slot.names.begin(), slot.names.end());
    }
  }
  const Request request{.source = source, .options = options, .advice = advice};
  check_names(report, request);
  check_values(assignments, source);
  assign(assignments, request);
  return report;
}

void ParameterStore::save(const std::string& path) const {
  if (!is_npz(path)) {
    io::save_safetensors(path, to_safetensors(*this));
    return;
  }
  std::vector<io::NamedTensor> arrays;
  for (const NamedParameter& item : items()) {
    arrays.push_back({item.name, value_to_save(item)});
  }
  io::save_npz(path, arrays);
}

void ParameterStore::save(std::ostream& stream) const {
  io::save_safetensors(stream, to_safetensors(*this));
}

LoadReport ParameterStore::load(const std::string& path, const LoadOptions& options) const {
  const io::Safetensors contents =
      is_npz(path) ? io::Safetensors{.tensors = io::load_npz(path)} : io::load_safetensors(path);
  return load_slots(*this, saved_slots(contents, path), path, options);
}

LoadReport ParameterStore::load(std::istream& stream, const LoadOptions& options) const {
  const std::string source = "the stream";
  return load_slots(*this, saved_slots(io::load_safetensors(stream, source), source), source,
                    options);
}

LoadReport ParameterStore::copy_from(const ParameterStore& other,
                                     const LoadOptions& options) const {
  constexpr std::string_view source = "the other store";
  return load_slots(*this, saved_slots(to_safetensors(other), source), source, options);
}

}  // namespace glueball
