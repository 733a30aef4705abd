#include "glueball/models/bert.h"

#include <algorithm>

#include "glueball/base/fail.h"
#include "glueball/models/support.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/embedding.h"
#include "glueball/nn/sample_norms.h"
#include "glueball/nn/transformer.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/sequence.h"

namespace glueball::models {

BERT::BERT(const Options& options)
    : position_table(params().create("position_table",
                                     {checked_size("BERT: max_positions", options.max_positions),
                                      checked_size("BERT: units", options.units)},
                                     {.init = init::Normal(0.02)})),
      type_table(params().create(
          "type_table", {checked_size("BERT: token_types", options.token_types), options.units},
          {.init = init::Normal(0.02)})),
      options_(options) {
  const std::int64_t units = options.units;
  add<nn::Embedding>("tokens", checked_size("BERT: vocabulary", options.vocabulary), units,
                     {.padding_index = options.padding_index});
  add<nn::LayerNorm>("norm", {.epsilon = options.epsilon, .in_channels = units});
  add<nn::TransformerEncoder>("body", units, options.heads, options.layers,
                              nn::TransformerOptions{.hidden_units = options.hidden_units,
                                                     .activation = options.activation,
                                                     .dropout = options.dropout,
                                                     .epsilon = options.epsilon,
                                                     .weight_init = init::Normal(0.02)});
  if (options.pooler) {
    add<nn::Dense>("pooler", units, {.in_units = units, .weight_init = init::Normal(0.02)});
  }
  if (options.classes) {
    add("head", classifier("BERT: classes", units, options.classes));
  }
}

Tree BERT::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = arguments.bind(label(), {"ids", "mask", "types"}, 2);
  const Tensor x =
      embed(ids_argument(*this, given[0]), optional_tensor_argument(*this, "types", given[2]));
  const Tensor states = child(*this, "body")(x, optional_tensor_argument(*this, "mask", given[1]));
  const Tensor last = options_.pooler ? tanh(child(*this, "pooler")(states[{Slice(), 0}])) : states;
  if (std::ranges::count(children(), "head", &Child::name) > 0) {
    return child(*this, "head")(nn::dropout_in_training(last, options_.dropout));
  }
  return options_.pooler ? Tree::tuple({states, last}) : Tree(states);
}

Tensor BERT::embed(const Tensor& ids, const Tensor& type_ids) const {
  if (type_ids.defined() && type_ids.shape() != ids.shape()) {
    fail("{}: types must have the shape of ids, {}, but have {}", label(), ids.shape(),
         type_ids.shape());
  }
  const Tensor by_type =
      type_ids.defined() ? embedding(type_ids, type_table.data()) : type_table.data()[0];
  Tensor x = child(*this, "tokens")(ids) + by_type;
  x += position_rows(*this, position_table, 0, ids.size(1));
  return nn::dropout_in_training(child(*this, "norm")(x), options_.dropout);
}

}  // namespace glueball::models
