#pragma once

#include <string>
#include <vector>

#include "glueball/params/store.h"
#include "glueball/symbol/graph.h"

// New definitions from old ones: fewer nodes, or other variables as the inputs.

namespace glueball::symbol {

/// What the outputs, inner values or variables called `names` need, with those as its outputs.
Definition select(const Definition& definition, const std::vector<std::string>& names);

/// `definition` with each of its named values as an output.
Definition all_internals(const Definition& definition);

/// Whether the outputs need each parameter. They do not need a label that only loss heads take.
std::vector<bool> needed_parameters(const Definition& definition);

/// `definition` with `inputs` as its inputs, in that order, and without the labels that are not
/// among them. Only their names and examples count.
Definition with_inputs(const Definition& definition, const std::vector<Variable>& inputs);

/// The slots of `store` that `definition` uses, under all of their names.
ParameterStore parameters_of(const Definition& definition, const ParameterStore& store);

/// Whether `definition` has an input or a parameter called `name`.
bool has_variable(const Definition& definition, const std::string& name);

/// Raises `KeyError` unless it has.
void check_variable(const Definition& definition, const std::string& name, std::string_view who);

}  // namespace glueball::symbol
