#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "glueball/symbol/symbol.h"

namespace glueball {

/// What an operator of the user's own computes, from its operands and its attributes.
using CustomOperator =
    std::function<Tensors(const Tensors&, const std::map<std::string, std::string>&)>;

/// How to read the nodes of an MXNet graph.
struct GraphOptions {
  /// By the `op_type` of a `Custom` node, or by the name of any operator that we lack.
  std::map<std::string, CustomOperator> custom_operators;
  /// Rounds pooling's output sizes up where the node does not say, as MXNet did before July 2016.
  bool legacy_pooling = false;
};

/// Options of `import_model`.
struct ImportOptions {
  /// The inputs, in the order of a call. For MXNet they are by default the variables that are
  /// neither saved nor a layer's weights, except for labels.
  std::vector<std::string> inputs;
  /// The file of an MXNet model's weights. By default it is the last epoch beside `x-symbol.json`.
  std::string params;
  /// Gives an MXNet model fresh weights, and looks for no file.
  bool fresh_weights = false;
  /// Makes the model's floats this dtype: its inputs, the weights of the first one's dtype, and
  /// what follows from those. An input that only holds indices is not narrowed to 16 bits.
  std::optional<DType> dtype;
  /// The dtypes of single inputs. Only the weights that those decide are cast.
  symbol::DTypes input_dtypes;
  /// Inner values to cut the model at. Only the inputs and the weights that they need are kept.
  std::vector<std::string> outputs;
  /// Gives fresh values to the parameters that the file of weights lacks, instead of raising.
  bool allow_missing = false;
  GraphOptions graph;
};

}  // namespace glueball
