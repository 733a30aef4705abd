#pragma once

#include <memory>
#include <string>
#include <vector>

#include "glueball/nn/block.h"
#include "glueball/symbol/symbol.h"

namespace glueball::nn {

/// A block whose `forward` is a `Symbol`. It hybridizes, trains, casts, nests and exports like any
/// other. Several outputs return as a tuple, unless a trace gave them a nesting of their own.
class SymbolBlock : public Block {
 public:
  /// Computes `outputs` from `inputs`. The other variables are its parameters: those in `shared`,
  /// and else new ones, whose dtypes follow from the inputs' and whose shapes may wait for a call.
  SymbolBlock(const Symbol& outputs, const std::vector<symbol::Variable>& inputs,
              const ParameterStore& shared = {});
  /// Takes the symbol's own inputs, and shares all of `parameters`, used or not. It makes any
  /// that are lacking.
  explicit SymbolBlock(const Symbol& symbol, const ParameterStore& parameters);

  /// A block for the inner values called `outputs`. It shares the weights that those need, and
  /// takes only the inputs that they need.
  SymbolBlock cut(const std::vector<std::string>& outputs) const;

  /// What the block computes.
  const Symbol& symbol() const { return symbol_; }
  /// The inputs, with the dtypes that the parameters now call for. Where any will do it is empty.
  std::vector<symbol::Variable> inputs() const;
  /// The inputs with their dtypes and shapes.
  std::string settings() const override;

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  struct Program;

  void set_up(const ParameterStore& shared);
  void complete_parameters(const symbol::Shapes& input_shapes, bool always = false) const;
  Tensors bind_inputs(const Arguments& arguments) const;
  void check_inputs(const Tensors& inputs, const std::vector<std::optional<DType>>& dtypes) const;

  Symbol symbol_;
  std::vector<Parameter> parameters_;
  std::shared_ptr<Program> program_;
};

}  // namespace glueball::nn
