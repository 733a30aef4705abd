#pragma once

#include <memory>
#include <string>
#include <vector>

#include "glueball/nn/block.h"
#include "glueball/symbol/symbol.h"

namespace glueball {
namespace symbol {
class Interpreter;
}  // namespace symbol

namespace nn {

/// A block whose `forward` is a `Symbol`. It hybridizes, trains, nests and exports like any other,
/// and takes arguments of the symbol's nesting, shapes and dtypes.
class SymbolBlock : public Block {
 public:
  /// Shares all of `parameters`, under the same names. Those of `symbol` must be among them.
  explicit SymbolBlock(const Symbol& symbol, const ParameterStore& parameters = {});

  /// What the block computes.
  const Symbol& symbol() const { return symbol_; }
  /// The inputs with their dtypes and shapes.
  std::string settings() const override;

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  Tensors bind_inputs(const Arguments& arguments) const;
  void check_parameters() const;

  Symbol symbol_;
  std::vector<Parameter> parameters_;
  std::shared_ptr<const symbol::Interpreter> predict_;
  std::shared_ptr<const symbol::Interpreter> train_;
};

}  // namespace nn
}  // namespace glueball
