#include "glueball/nn/transformer.h"

#include <nanobind/stl/vector.h>

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "glueball/nn/attention.h"
#include "glueball/nn/embedding.h"

namespace glueball::python {
namespace {

using Count = std::optional<std::int64_t>;

constexpr auto embedding_documentation = R"(Maps integer ids to learnt vectors, on a new last axis.

Args:
    count: The number of ids, which start at 0.
    units: The size of each vector.
    padding_index: The id whose row starts as zeros and gets no gradient from this layer.
    weight_init: Makes the first `weight`.
    dtype: That of the result.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

constexpr auto attention_documentation = R"(Attention in `heads` parts, on (batch, steps, features).

A call takes `(query, key=query, value=key, key_mask=None, mask=None, cache=None)`:

- `key_mask` is (batch, keys), of bools or integers: nonzero for a real key and 0 for padding.
- `mask` is (queries, keys), (batch, queries, keys) or (batch, heads, queries, keys). Bools are true
  where a query may see a key, and floats are added to the scores.
- `cache`, from `begin_cache` or an earlier call, holds keys that come before the new ones. With it
  the result is `(output, cache)`.

The projections are the `Dense` children `query`, `key`, `value` and `output`.

Args:
    units: The size of the result's last axis, which the heads share equally.
    heads: The number of parts.
    causal: Hides from each query the keys after its own.
    dropout: The rate at which attention weights are dropped in training.
    in_units: The size of the query's last axis. By default the first input gives it.
    memory_units: The same for the key and the value. By default it is `in_units`.
    use_bias: Whether the projections have a bias.
    weight_init: Makes their first weights.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

constexpr auto encoder_call = "`(x, key_mask=None, mask=None, cache=None)`";
constexpr auto decoder_call =
    "`(x, memory, key_mask=None, mask=None, memory_key_mask=None,\nmemory_mask=None, cache=None)`";

constexpr auto transformer_arguments = R"(
Masks and the cache are as for `MultiHeadAttention`.

Args:
    units: The size of the last axis of the input, (batch, steps, units), and of the result.
    heads: The number of attention heads.
    hidden_units: The width of the feed-forward network. By default 4 times `units`.
    activation: Any name that `Activation` takes, such as "gelu".
    norm_first: Normalises the input of each branch, instead of the sum after it. A stack then ends
        in a norm.
    causal: Whether the self-attention is. By default it is in a decoder, and not in an encoder.
    dropout: The rate for the attention weights, and for each branch before it is added.
    epsilon: That of the norms.
    use_bias: Whether the projections have a bias, and the norms a `beta`.
    weight_init: Makes the first weights of the projections.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

template <class Layer>
void def_begin_cache(BlockClass<Layer>& type) {
  type.def(
      "begin_cache",
      [](nb::handle self, Size batch_size) {
        return from_tree(dynamic_cast<Layer&>(block_in(self)).begin_cache(batch_size));
      },
      "batch_size"_a,
      nb::sig("def begin_cache(self, batch_size: typing.SupportsIndex) -> list[typing.Any]"),
      "A cache of no steps, to pass to the first call.");
}

void bind_embedding(nb::module_& module) {
  BlockClass<nn::Embedding>(module, "Embedding", embedding_documentation)
      .constructor(
          [](std::int64_t count, std::int64_t units, Count padding_index,
             const Initializer& weight_init, DType dtype, const std::optional<Path>& params) {
            return nn::Embedding(count, units, {padding_index, weight_init, dtype, params});
          },
          "count"_a, "units"_a, nb::kw_only(), "padding_index"_a = nb::none(),
          "weight_init"_a = nn::EmbeddingOptions().weight_init, "dtype"_a = "float32",
          "params"_a = nb::none())
      .parameter("weight", &nn::Embedding::weight,
                 "Of shape (count, units). `head.weight = embedding.weight` ties a `Dense` to it.");
}

void bind_attention(nb::module_& module) {
  BlockClass<nn::MultiHeadAttention> type(module, "MultiHeadAttention", attention_documentation);
  type.constructor(
      [](std::int64_t units, std::int64_t heads, bool causal, double dropout, Count in_units,
         Count memory_units, bool use_bias, const Initializer& weight_init, DType dtype,
         const std::optional<Path>& params) {
        return nn::MultiHeadAttention(
            units, heads,
            {causal, dropout, in_units, memory_units, use_bias, weight_init, dtype, params});
      },
      "units"_a, "heads"_a, nb::kw_only(), "causal"_a = false, "dropout"_a = 0.0,
      "in_units"_a = nb::none(), "memory_units"_a = nb::none(), "use_bias"_a = true,
      "weight_init"_a = nn::MultiHeadAttentionOptions().weight_init, "dtype"_a = "float32",
      "params"_a = nb::none());
  def_begin_cache(type);
}

// `Depth` is the type of a stack's number of layers, and `depth` its name.
template <class Layer, class... Depth>
void bind_transformer(nb::module_& module, const char* name, const std::string& summary,
                      const char* call, const auto&... depth) {
  const nn::TransformerOptions defaults;
  const std::string doc = summary + "\n\nA call takes " + call + "." + transformer_arguments;
  BlockClass<Layer> type(module, name, doc.c_str());
  type.constructor(
      [](std::int64_t units, std::int64_t heads, Depth... layers, Count hidden_units,
         const std::string& activation, bool norm_first, std::optional<bool> causal, double dropout,
         double epsilon, bool use_bias, const Initializer& weight_init, DType dtype,
         const std::optional<Path>& params) {
        return Layer(units, heads, layers...,
                     {hidden_units, activation, norm_first, causal, dropout, epsilon, use_bias,
                      weight_init, dtype, params});
      },
      "units"_a, "heads"_a, depth..., nb::kw_only(), "hidden_units"_a = nb::none(),
      "activation"_a = defaults.activation, "norm_first"_a = defaults.norm_first,
      "causal"_a = nb::none(), "dropout"_a = defaults.dropout, "epsilon"_a = defaults.epsilon,
      "use_bias"_a = defaults.use_bias, "weight_init"_a = defaults.weight_init,
      "dtype"_a = "float32", "params"_a = nb::none());
  def_begin_cache(type);
}

}  // namespace

void bind_transformer_layers(nb::module_& module) {
  bind_embedding(module);
  bind_attention(module);
  bind_transformer<nn::TransformerEncoderLayer>(module, "TransformerEncoderLayer",
                                                "Self-attention and a feed-forward network.",
                                                encoder_call);
  bind_transformer<nn::TransformerDecoderLayer>(
      module, "TransformerDecoderLayer",
      "Self-attention, attention to a memory and a feed-forward network.", decoder_call);
  bind_transformer<nn::TransformerEncoder, std::int64_t>(
      module, "TransformerEncoder",
      "A stack of `layers` encoder layers, each with its own weights.", encoder_call, "layers"_a);
  bind_transformer<nn::TransformerDecoder, std::int64_t>(
      module, "TransformerDecoder",
      "A stack of `layers` decoder layers, each with its own weights.", decoder_call, "layers"_a);
}

}  // namespace glueball::python
