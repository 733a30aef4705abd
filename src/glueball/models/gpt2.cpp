#include "glueball/models/gpt2.h"

#include "glueball/base/fail.h"
#include "glueball/models/support.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/embedding.h"
#include "glueball/nn/transformer.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/sequence.h"

namespace glueball::models {

GPT2::GPT2(const Options& options)
    : position_table(params().create("position_table",
                                     {checked_size("GPT2: max_positions", options.max_positions),
                                      checked_size("GPT2: units", options.units)},
                                     {.init = init::Normal(0.02)})),
      options_(options) {
  const auto& tokens = add<nn::Embedding>(
      "tokens", checked_size("GPT2: vocabulary", options.vocabulary), options.units);
  add<nn::TransformerEncoder>("body", options.units, options.heads, options.layers,
                              nn::TransformerOptions{.hidden_units = options.hidden_units,
                                                     .activation = options.activation,
                                                     .norm_first = true,
                                                     .causal = true,
                                                     .dropout = options.dropout,
                                                     .epsilon = options.epsilon,
                                                     .weight_init = init::Normal(0.02)});
  const auto& head =
      add<nn::Dense>("head", options.vocabulary,
                     {.in_units = options.units,
                      .use_bias = false,
                      .weight_init = options.tie_head ? Initializer() : init::Normal(0.02)});
  if (options.tie_head) {
    head.weight.tie_to(tokens.weight);
  }
}

Tree GPT2::begin_cache(Size batch_size) const {
  const auto* body = dynamic_cast<const nn::TransformerStack*>(&child(*this, "body"));
  if (body == nullptr) {
    fail<TypeError>("GPT2: it cannot begin a cache, as 'body' is now another kind of block");
  }
  return body->begin_cache(batch_size);
}

Tree GPT2::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = arguments.bind(label(), {"ids", "cache", "mask", "last_only"}, 3);
  const Tensor& ids = ids_argument(*this, given[0]);
  const Tree& cache = given[1];
  const Tensor mask = optional_tensor_argument(*this, "mask", given[2]);
  const bool last_only = !given[3].is_none() && given[3].boolean();

  const Tensor by_position = embed_positions(ids, cache, mask);
  const Tensor x =
      nn::dropout_in_training(child(*this, "tokens")(ids) + by_position, options_.dropout);
  const Tree result = child(*this, "body")(x, mask, Tree(), cache);
  const Tensor& states = (cache.is_none() ? result : result[0]).tensor();
  const Tensor logits = child(*this, "head")(last_only ? states[{Slice(), Slice(-1, {})}] : states);
  return cache.is_none() ? Tree(logits) : Tree::tuple({logits, result[1]});
}

Tensor GPT2::embed_positions(const Tensor& ids, const Tree& cache, const Tensor& mask) const {
  // The body says what is wrong with a cache of any other form.
  const Tensors cached = cache.flatten();
  const Size past = !cached.empty() && cached[0].rank() == 4 ? cached[0].size(2) : Size(0);
  Tensor in_order = position_rows(*this, position_table, past, ids.size(1));
  if (!mask.defined()) {
    return in_order;
  }
  if (const Shape wanted = {ids.size(0), past + ids.size(1)}; mask.shape() != wanted) {
    fail("{}: mask must be (batch, cached steps + steps), which is {}, but has the shape {}",
         label(), wanted, mask.shape());
  }
  const Tensor counts = cumulative_sum(astype(astype(mask, DType::boolean), DType::int64), 1);
  return embedding(maximum(counts[{Slice(), Slice(past, {})}] - 1, 0), position_table.data());
}

}  // namespace glueball::models
