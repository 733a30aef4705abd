#include "glueball/interop/saved_model.h"

#include "glueball/base/fail.h"
#include "glueball/symbol/cut.h"
#include "glueball/symbol/invoke.h"
#include "glueball/symbol/type_inference.h"

namespace glueball {
namespace {

using symbol::Definition;
using symbol::Variable;

/// The inputs of a graph that marks none. Converters often saved an array for "data" too.
std::vector<Variable> likely_inputs(const Definition& definition, const ParameterStore& saved) {
  const std::vector<bool> needed = needed_parameters(definition);
  std::vector<Variable> inputs;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Variable& variable = definition.parameters[i];
    if (needed[i] && !variable.settings.init &&
        (variable.name == "data" || !saved.get(variable.name))) {
      inputs.push_back(symbol::var(variable.name));
    }
  }
  return inputs;
}

/// The part of the model's graph that `options` asks for, with its inputs.
Definition chosen_part(const SavedModel& model, const ImportOptions& options) {
  const Definition& whole = model.symbol.definition();
  Definition part = options.outputs.empty() ? whole : select(whole, options.outputs);
  std::vector<Variable> inputs;
  for (const std::string& name : options.inputs) {
    check_variable(whole, name, "inputs");
    if (has_variable(part, name)) {
      inputs.push_back(symbol::var(name));
    }
  }
  if (options.inputs.empty()) {
    if (whole.fully_typed || !whole.inputs.empty()) {
      return part;
    }
    inputs = likely_inputs(part, model.parameters);
  }
  return with_inputs(part, inputs);
}

symbol::DTypes asked_types(const Definition& whole, const Definition& part,
                           const ImportOptions& options) {
  symbol::DTypes asked = options.dtype ? converted_types(part, *options.dtype) : symbol::DTypes();
  for (const auto& [name, dtype] : options.input_dtypes) {
    check_variable(whole, name, "input_dtypes");
    asked[name] = dtype;
  }
  return asked;
}

/// `store`, or a copy of it if any parameter must be cast to its dtype in `definition`.
ParameterStore in_dtypes(const ParameterStore& store, const Definition& definition) {
  std::optional<ParameterStore> copy;
  for (const Variable& variable : definition.parameters) {
    const std::optional<Parameter> saved = store.get(variable.name);
    if (!saved || saved->dtype() == variable.dtype) {
      continue;
    }
    if (!is_floating(saved->dtype())) {
      fail<TypeError>("the parameter '{}' is {}, but would have to be {}", variable.name,
                      saved->dtype(), *variable.dtype);
    }
    if (!copy) {
      copy = store.clone();
    }
    (*copy)[variable.name].cast(*variable.dtype);
  }
  return copy.value_or(store);
}

void check_weights(const SavedModel& model, const ImportOptions& options) {
  std::vector<std::string> missing;
  for (const Variable& variable : model.symbol.parameters()) {
    if (!model.parameters.get(variable.name)) {
      missing.push_back(variable.name);
    }
  }
  if (missing.empty() || options.fresh_weights) {
    return;
  }
  if (model.parameters_source.empty()) {
    fail("found no file of weights for this graph; name it with params, or ask for fresh_weights");
  }
  if (missing.size() == model.symbol.parameters().size()) {
    fail<KeyError>(
        "{} has none of the graph's parameters, such as '{}'; it belongs to another model, or came "
        "from save_parameters instead of export",
        model.parameters_source, missing[0]);
  }
  if (!options.allow_missing) {
    fail<KeyError>("{} lacks '{}'{}; list it among the inputs if it is one, or use allow_missing",
                   model.parameters_source, missing[0],
                   missing.size() == 1 ? "" : fmt::format(" and {} more", missing.size() - 1));
  }
}

}  // namespace

SavedModel resolve(const SavedModel& model, const ImportOptions& options) try {
  Definition part = chosen_part(model, options);
  for (Variable& variable : part.parameters) {
    if (const std::optional<Parameter> saved = model.parameters.get(variable.name)) {
      variable.dtype = saved->dtype();
      variable.shape = saved->shape();
    }
  }
  const symbol::Typing typing =
      infer_types(part, asked_types(model.symbol.definition(), part, options));
  SavedModel resolved = model;
  resolved.symbol = Symbol(with_types(std::move(part), typing));
  const Definition& definition = resolved.symbol.definition();
  // A whole export keeps the parameters that its graph never reads, as the original had them.
  const bool keeps_all =
      definition.fully_typed && options.outputs.empty() && options.inputs.empty();
  resolved.parameters = in_dtypes(
      keeps_all ? model.parameters : parameters_of(definition, model.parameters), definition);
  return resolved;
} catch (const Error&) {
  symbol::rethrow_in(model.source);
}

nn::SymbolBlock make_block(const SavedModel& model, const ImportOptions& options) {
  const SavedModel resolved = resolve(model, options);
  try {
    if (resolved.symbol.list_unsupported().empty()) {
      check_weights(resolved, options);
    }
    return nn::SymbolBlock(resolved.symbol, resolved.parameters);
  } catch (const Error&) {
    symbol::rethrow_in(model.source);
  }
}

}  // namespace glueball
