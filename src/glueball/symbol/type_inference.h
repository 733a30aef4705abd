#pragma once

#include <optional>
#include <vector>

#include "glueball/symbol/graph.h"

namespace glueball::symbol {

/// The dtypes of a graph's variables and outputs. One is empty if nothing decides it.
struct Typing {
  std::vector<std::optional<DType>> inputs;
  std::vector<std::optional<DType>> parameters;
  /// Only for a graph that is not fully typed: no rule says what a primitive returns.
  std::vector<std::optional<DType>> outputs;
  /// Whether each input is float32 only because nothing states or implies another dtype.
  std::vector<bool> assumed;
  /// What the dtypes in nodes and constants stand for.
  DTypeMap dtypes;
};

/// Takes dtypes from `given`, then from what the parameters state, from what the inputs state, and
/// from the operations' defaults. Each source fills only what the earlier ones left open, and a
/// conflict within one raises a `TypeError` that names the variable and both dtypes.
Typing infer_types(const Definition& definition, const DTypes& given);

/// `definition` with the dtypes of `typing` stated, except for those that were assumed.
Definition with_types(Definition definition, const Typing& typing);

/// One of a graph's constants, in the dtype that `dtypes` gives it. A weak scalar stays as it is.
Tensor converted_constant(const Tensor& constant, const DTypeMap& dtypes);

/// The dtypes that the variables get when the whole model changes to the float `dtype`: the float
/// inputs, and the weights of the first weight's dtype. An input that decides no other dtype, such
/// as one of indices, is not narrowed to 16 bits.
DTypes converted_types(const Definition& definition, DType dtype);

}  // namespace glueball::symbol
