#pragma once

#include <functional>

#include "glueball/symbol/trace.h"

namespace glueball::testing {

/// A block whose `forward` is a function.
class FunctionBlock : public nn::Block {
 public:
  explicit FunctionBlock(std::function<Tree(const Arguments&)> function)
      : function_(std::move(function)) {}

 protected:
  Tree forward_tree(const Arguments& arguments) override { return function_(arguments); }

 private:
  std::function<Tree(const Arguments&)> function_;
};

/// A block for a function of one tensor.
FunctionBlock block_of(std::function<Tensor(const Tensor&)> function);

/// `block`, imported from the bytes of its export.
nn::SymbolBlock round_trip(nn::Block& block, const Arguments& example,
                           const TraceOptions& options = {});

/// From the seed 7 and in train mode: the block's outputs for `inputs`, and then the gradients
/// of the first output for each input that has one.
Tensors outputs_and_gradients(nn::Block& block, Tensors inputs);

}  // namespace glueball::testing
