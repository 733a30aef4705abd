#pragma once

#include <memory>
#include <string>
#include <vector>

#include "glueball/base/dtype.h"
#include "glueball/base/size.h"

namespace glueball {
namespace symbol {
struct Definition;
}  // namespace symbol

/// What a model computes, without its weights: an immutable graph from named inputs, parameters and
/// constants to outputs. Copies are cheap. `nn::SymbolBlock` runs one.
class Symbol {
 public:
  /// An input or a parameter.
  struct Variable {
    std::string name;
    DType dtype = DType::float32;
    Shape shape;
  };

  /// The names of the arguments of a call, in order.
  std::vector<std::string> argument_names() const;
  /// The tensors among the arguments, depth first. A nested one has a name like "state.0".
  const std::vector<Variable>& inputs() const;
  /// The parameters that the graph uses, each under one of its names.
  const std::vector<Variable>& parameters() const;
  /// The names of the tensors in a prediction: "output", or "output.0" and so on if it is nested.
  std::vector<std::string> output_names() const;

  /// The parts of a symbol, for the library's own use. A malformed graph raises `FormatError`.
  explicit Symbol(symbol::Definition definition);
  const symbol::Definition& definition() const { return *definition_; }

  // With no move operations, no handle is ever left without a graph.
  Symbol(const Symbol&) = default;
  Symbol& operator=(const Symbol&) = default;

 private:
  std::shared_ptr<const symbol::Definition> definition_;
};

}  // namespace glueball
