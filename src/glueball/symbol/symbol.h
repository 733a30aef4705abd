#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "glueball/symbol/variable.h"

namespace glueball {
namespace symbol {

struct Definition;

/// What an inference found, in the order of the symbol's `list_` functions. An entry is empty if
/// nothing decides it.
template <class T>
struct Inferred {
  std::vector<std::optional<T>> arguments;
  std::vector<std::optional<T>> outputs;
  std::vector<std::optional<T>> auxiliary_states;
};

/// Dtypes, and shapes, by the names of variables.
using DTypes = std::map<std::string, DType>;
using Shapes = std::map<std::string, Dims>;

}  // namespace symbol

/// What a model computes, without its weights: an immutable graph from named variables to named
/// outputs. Copies are cheap. `nn::SymbolBlock` runs one.
class Symbol {
 public:
  /// The inputs, and then the parameters that are trained.
  std::vector<std::string> list_arguments() const;
  /// The parameters that are state, such as running statistics.
  std::vector<std::string> list_auxiliary_states() const;
  /// The tensors in a prediction. In a trace: "output", or "output.0" and so on if it is nested.
  std::vector<std::string> list_outputs() const;
  /// Each operator or attribute that keeps the graph from running, once.
  std::vector<std::string> list_unsupported() const;

  /// The same graph with every value that has a name as an output.
  Symbol get_internals() const;
  /// The part of the graph that computes the outputs or inner values called `names`.
  Symbol select(const std::vector<std::string>& names) const;
  /// The same for one: `graph.get_internals()["fc1_output"]`, or just `graph["fc1_output"]`.
  Symbol operator[](const std::string& name) const { return select({name}); }
  /// The outputs of all of `parts`, which must have been selected from one graph.
  static Symbol group(const std::vector<Symbol>& parts);

  /// The dtypes that follow from `given`, and then from those that the graph states. An input of
  /// which nothing is known is float32. A conflict raises.
  symbol::Inferred<DType> infer_type(const symbol::DTypes& given = {}) const;
  /// The shapes that follow from `given` and from those that the graph states. A conflict raises.
  symbol::Inferred<Dims> infer_shape(const symbol::Shapes& given = {}) const;

  /// A drawing in Graphviz's language. The edges show the shapes that follow from `given`.
  std::string to_dot(const symbol::Shapes& given = {}) const;

  /// The names of the arguments of a call, in order.
  std::vector<std::string> signature() const;
  /// The tensors among those, depth first. A nested one has a name like "state.0". An MXNet graph
  /// has none until a block says which of its variables they are.
  const std::vector<symbol::Variable>& inputs() const;
  /// The other variables, each under one of its names.
  const std::vector<symbol::Variable>& parameters() const;

  /// The parts of a symbol, for the library's own use. A malformed graph raises `FormatError`.
  explicit Symbol(symbol::Definition definition);
  const symbol::Definition& definition() const { return *definition_; }

  // With no move operations, no handle is ever left without a graph.
  Symbol(const Symbol&) = default;
  Symbol& operator=(const Symbol&) = default;

 private:
  Symbol part(symbol::Definition definition) const;

  std::shared_ptr<const symbol::Definition> definition_;
  /// What this was selected from, or else `definition_`.
  std::shared_ptr<const symbol::Definition> whole_;
};

}  // namespace glueball
