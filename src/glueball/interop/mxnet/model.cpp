#include "glueball/interop/mxnet/model.h"

#include <charconv>
#include <filesystem>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/array_file.h"
#include "glueball/interop/mxnet/graph_reader.h"
#include "glueball/io/contents.h"
#include "glueball/symbol/invoke.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

constexpr std::string_view weights_suffix = ".params";

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0));
}

/// A saved array, and whether its key marks it as an auxiliary state.
struct Saved {
  Tensor value;
  bool is_state;
};

std::map<std::string, Saved> by_variable(const std::vector<io::NamedTensor>& arrays) {
  std::map<std::string, Saved> saved;
  for (const auto& [key, value] : arrays) {
    if (key.empty()) {
      fail<FormatError>("its arrays have no names, so they cannot be matched with a graph's");
    }
    const bool is_state = key.starts_with("aux:");
    if (value.defined()) {
      saved[key.substr(is_state || key.starts_with("arg:") ? 4 : 0)] = {value, is_state};
    }
  }
  return saved;
}

}  // namespace

SavedModel read_model(OpenFile& file, const GraphOptions& options) try {
  io::check_text_size(file.remaining());
  const io::Json json = parse_graph_json(file.read(file.remaining()));
  return {.format = "mxnet", .source = file.name(), .symbol = Symbol(read_graph(json, options))};
} catch (const Error&) {
  symbol::rethrow_in(file.name());
}

void add_weights(SavedModel& model, OpenFile& file) {
  const std::vector<io::NamedTensor> arrays = read_arrays(file);
  try {
    const std::map<std::string, Saved> saved = by_variable(arrays);
    symbol::Definition definition = model.symbol.definition();
    for (symbol::Variable& variable : definition.parameters) {
      if (const auto found = saved.find(variable.name); found != saved.end()) {
        // Only the key says so where the operator is the user's own.
        if (found->second.is_state) {
          variable.settings.kind = ParameterKind::state;
        }
        model.parameters.root().share(variable.name, make_parameter(variable, found->second.value));
      }
    }
    model.symbol = Symbol(std::move(definition));
    model.parameters_source = file.name();
  } catch (const Error&) {
    symbol::rethrow_in(file.name());
  }
}

std::optional<std::string> weights_beside(const std::string& path) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(path).parent_path();
  const std::string graph = fs::path(path).filename();
  const std::string_view prefix = without_suffix(without_suffix(graph, ".json"), "-symbol");
  // The name breaks a tie between "x-7" and "x-0007", whatever order the folder lists them in.
  std::optional<std::pair<int, std::string>> last;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::optional<int> epoch = epoch_in(name);
    const std::string_view stem = without_suffix(name, weights_suffix);
    if (name.ends_with(weights_suffix) &&
        (stem == prefix || (epoch && stem.substr(0, stem.rfind('-')) == prefix))) {
      last = std::max(last, std::optional(std::pair(stem == prefix ? -1 : *epoch, name)));
    }
  }
  return last ? std::optional((folder / last->second).string()) : std::nullopt;
}

std::optional<int> epoch_in(std::string_view path) {
  const std::size_t dash = path.rfind('-');
  if (dash == std::string_view::npos) {
    return std::nullopt;
  }
  int epoch = 0;
  const char* const end = path.data() + path.size();
  const auto [rest, error] = std::from_chars(path.data() + dash + 1, end, epoch);
  return error == std::errc() && std::string_view(rest, end) == weights_suffix
             ? std::optional(epoch)
             : std::nullopt;
}

}  // namespace glueball::mxnet
