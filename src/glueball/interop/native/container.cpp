#include "glueball/interop/native/container.h"

#include <unordered_map>

#include "glueball/base/fail.h"
#include "glueball/interop/native/symbol_reader.h"
#include "glueball/interop/native/symbol_writer.h"
#include "glueball/interop/native/unsupported.h"
#include "glueball/io/file.h"
#include "glueball/params/archive.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::native {
namespace {

using io::Json;

constexpr const char* graph_key = "glueball.graph";
constexpr const char* parameters_key = "glueball.parameters";

std::string constant_name(std::size_t index) {
  return fmt::format("{}constant.{}", reserved_prefix, index);
}

/// What sets `parameter` apart from an ordinary weight.
Json flags_of(const Parameter& parameter) {
  const bool is_weight = parameter.kind() == ParameterKind::weight;
  Json::Array flags;
  const auto flag_if = [&](bool condition, const char* flag) {
    if (condition) {
      flags.emplace_back(flag);
    }
  };
  flag_if(!is_weight, "state");
  flag_if(parameter.frozen(), "frozen");
  flag_if(parameter.full_precision(), "full_precision");
  flag_if(is_weight && parameter.grad_req() == GradReq::null, "no_gradient");
  flag_if(parameter.grad_req() == GradReq::add, "add_gradient");
  Json::Object multipliers;
  if (parameter.learning_rate_multiplier() != 1) {
    multipliers.push_back({"learning_rate_multiplier", parameter.learning_rate_multiplier()});
  }
  if (parameter.weight_decay_multiplier() != 1) {
    multipliers.push_back({"weight_decay_multiplier", parameter.weight_decay_multiplier()});
  }
  if (!multipliers.empty()) {
    flags.emplace_back(std::move(multipliers));
  }
  return flags;
}

Parameter make_parameter(const SavedSlot& slot, const Json& flags, Unsupported& unsupported) {
  ParameterOptions options{.name = slot.names[0]};
  bool frozen = false;
  Json multipliers = Json::Object();
  for (const Json& flag : flags.array()) {
    if (flag.get_if<Json::Object>() != nullptr) {
      unsupported.add_other_members(flag, {"learning_rate_multiplier", "weight_decay_multiplier"});
      multipliers = flag;
    } else if (flag.string() == "state") {
      options.kind = ParameterKind::state;
    } else if (flag.string() == "frozen") {
      frozen = true;
    } else if (flag.string() == "full_precision") {
      options.full_precision = true;
    } else if (flag.string() == "no_gradient") {
      options.grad_req = GradReq::null;
    } else if (flag.string() == "add_gradient") {
      options.grad_req = GradReq::add;
    } else {
      unsupported.add("the parameter flag " + flag.excerpt());
    }
  }
  Parameter parameter = Parameter::holding(slot.value, std::move(options));
  parameter.set_frozen(frozen);
  if (const Json* multiplier = multipliers.find("learning_rate_multiplier")) {
    parameter.set_learning_rate_multiplier(multiplier->number());
  }
  if (const Json* multiplier = multipliers.find("weight_decay_multiplier")) {
    parameter.set_weight_decay_multiplier(multiplier->number());
  }
  return parameter;
}

ParameterStore make_store(const std::vector<SavedSlot>& slots, const Json& listed,
                          Unsupported& unsupported) {
  std::unordered_map<std::string_view, std::size_t> slot_of;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    for (const std::string& name : slots[i].names) {
      slot_of.emplace(name, i);
    }
  }
  const ParameterStore store;
  std::vector<Parameter> parameters(slots.size());
  for (const auto& [name, flags] : listed.object()) {
    const auto slot = slot_of.extract(name);
    if (slot.empty()) {
      fail<FormatError>("the parameter '{}' has no tensor", name);
    }
    Parameter& parameter = parameters[slot.mapped()];
    if (!parameter.defined()) {
      parameter = make_parameter(slots[slot.mapped()], flags, unsupported);
    }
    store.root().share(name, parameter);
  }
  if (!slot_of.empty()) {
    fail<FormatError>("the tensor '{}' is not a listed parameter", slot_of.begin()->first);
  }
  return store;
}

Tensors stored_constants(const io::Safetensors& contents) {
  std::unordered_map<std::string_view, Tensor> by_name;
  for (const auto& [name, tensor] : contents.tensors) {
    by_name.emplace(name, tensor);
  }
  Tensors constants;
  while (const auto found = by_name.extract(constant_name(constants.size()))) {
    constants.push_back(found.mapped());
  }
  return constants;
}

Json parse_metadata(const io::Safetensors& contents, const char* key) {
  const auto text = contents.metadata.find(key);
  if (text == contents.metadata.end()) {
    fail<FormatError>(
        "it is no exported model, for its metadata lacks {}; if it holds only weights, build the "
        "block and call load_parameters",
        key);
  }
  Json json;
  io::locate_errors(key, [&] { json = Json::parse(text->second); });
  return json;
}

}  // namespace

io::Safetensors pack(const nn::SymbolBlock& model) {
  io::Safetensors contents = to_safetensors(model.collect_params());
  Json::Object parameters;
  for (const auto& [name, parameter] : model.collect_params().items()) {
    parameters.push_back({name, flags_of(parameter)});
  }
  contents.metadata[parameters_key] = Json(std::move(parameters)).dump();

  const WrittenSymbol written = write_symbol(model.symbol());
  contents.metadata[graph_key] = written.json.dump();
  parse_metadata(contents, graph_key);  // A graph past the reader's limits must not be written.
  for (std::size_t i = 0; i < written.constants.size(); ++i) {
    contents.tensors.push_back({constant_name(i), written.constants[i]});
  }
  return contents;
}

bool has_graph(const io::Safetensors& contents) { return contents.metadata.contains(graph_key); }

SavedModel unpack(const io::Safetensors& contents, std::string_view source) {
  const std::vector<SavedSlot> slots = saved_slots(contents, source);
  try {
    const Json graph = parse_metadata(contents, graph_key);
    Unsupported unsupported;
    const ParameterStore store =
        make_store(slots, parse_metadata(contents, parameters_key), unsupported);
    return {.format = "glueball",
            .source = std::string(source),
            .symbol = read_symbol(graph, store, stored_constants(contents), unsupported),
            .parameters = store};
  } catch (const Error& error) {
    // A bad name or dtype is the caller's mistake elsewhere, but here it is damage to the file.
    fail<FormatError>("{}: {}", source, error.what());
  }
}

}  // namespace glueball::native
