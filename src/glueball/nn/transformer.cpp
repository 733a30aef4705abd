#include "glueball/nn/transformer.h"

#include "glueball/base/fail.h"
#include "glueball/nn/activation.h"
#include "glueball/nn/argument_names.h"
#include "glueball/nn/attention.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/layer_support.h"
#include "glueball/nn/sample_norms.h"
#include "glueball/nn/sequence_support.h"
#include "glueball/ops/operators.h"

namespace glueball::nn {
namespace {

void add_norm(Block& parent, std::string_view name, std::int64_t units,
              const TransformerOptions& options) {
  add_in_place<LayerNorm>(parent, name,
                          {.epsilon = options.epsilon,
                           .center = options.use_bias,
                           .in_channels = units,
                           .dtype = options.dtype});
}

template <class Layer>
auto cache_of(const Block& parent, std::string_view name, Size batch_size) {
  const auto* layer = dynamic_cast<const Layer*>(&child(parent, name));
  if (layer == nullptr) {
    fail<TypeError>("{}: it cannot begin a cache, as '{}' was replaced by another kind of block",
                    parent.type_name(), name);
  }
  return layer->begin_cache(batch_size);
}

}  // namespace

TransformerLayer::TransformerLayer(Role role, std::int64_t units, std::int64_t heads,
                                   const Options& options)
    : Block(options.params),
      role_(role),
      units_(positive("Transformer: units", units)),
      norm_first_(options.norm_first),
      dropout_(dropout_rate("Transformer: dropout", options.dropout)) {
  const auto activation = std::make_shared<Activation>(options.activation);
  const std::int64_t hidden_units =
      positive("Transformer: hidden_units",
               options.hidden_units.value_or(4 * std::min(units, max_elements)));

  MultiHeadAttentionOptions attention = {.causal = options.causal.value_or(role == Role::decoder),
                                         .dropout = options.dropout,
                                         .in_units = units,
                                         .use_bias = options.use_bias,
                                         .weight_init = options.weight_init,
                                         .dtype = options.dtype};
  add_in_place<MultiHeadAttention>(*this, "attention", attention, units, heads);
  add_norm(*this, "attention_norm", units, options);
  if (role == Role::decoder) {
    attention.causal = false;
    add_in_place<MultiHeadAttention>(*this, "cross_attention", attention, units, heads);
    add_norm(*this, "cross_attention_norm", units, options);
  }
  DenseOptions dense = {.in_units = units,
                        .use_bias = options.use_bias,
                        .weight_init = options.weight_init,
                        .dtype = options.dtype};
  add_in_place<Dense>(*this, "hidden", dense, hidden_units);
  add("activation", activation);
  dense.in_units = hidden_units;
  add_in_place<Dense>(*this, "output", dense, units);
  add_norm(*this, "feed_forward_norm", units, options);
}

Tensors TransformerLayer::begin_cache(Size batch_size) const {
  return cache_of<MultiHeadAttention>(*this, "attention", batch_size);
}

std::string TransformerLayer::settings() const {
  return fmt::format("{}{}{}", units_, norm_first_ ? ", norm_first" : "",
                     dropout_setting(dropout_));
}

std::vector<Tree> TransformerLayer::bind(const Block& block, Role role,
                                         const Arguments& arguments) {
  if (role == Role::encoder) {
    return arguments.bind(block.label(), signature::encoder(), 3);
  }
  return arguments.bind(block.label(), signature::decoder(), 5);
}

Tree TransformerLayer::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = bind(*this, role_, arguments);
  const Tree* masks = &given[role_ == Role::encoder ? 1 : 2];
  Tree cache = given.back();
  Tensor x = tensor_argument(*this, "x", given[0]);
  if (x.rank() != 3 || dims_of(x)[2] != units_) {
    fail("{}: it takes (batch, steps, {}), but the input has shape {}", label(), units_,
         dims_of(x));
  }
  x = residual(x, "attention_norm", [&](const Tensor& y) -> Tensor {
    const Tree result = child(*this, "attention")(y, y, y, masks[0], masks[1], cache);
    if (cache.is_none()) {
      return result;
    }
    cache = result[1];
    return result[0];
  });
  if (role_ == Role::decoder) {
    const Tensor& memory = tensor_argument(*this, "memory", given[1]);
    x = residual(x, "cross_attention_norm", [&](const Tensor& y) -> Tensor {
      return child(*this, "cross_attention")(y, memory, memory, masks[2], masks[3]);
    });
  }
  x = residual(x, "feed_forward_norm", [&](const Tensor& y) {
    return child(*this, "output")(child(*this, "activation")(child(*this, "hidden")(y)));
  });
  return cache.is_none() ? Tree(x) : Tree::tuple({x, cache});
}

Tensor TransformerLayer::residual(const Tensor& x, std::string_view norm,
                                  FunctionRef<Tensor(const Tensor&)> branch) const {
  Block& normalize = child(*this, norm);
  Tensor sum = x + dropout_in_training(branch(norm_first_ ? normalize(x) : x), dropout_);
  return norm_first_ ? std::move(sum) : normalize(sum);
}

TransformerStack::TransformerStack(Role role, std::int64_t units, std::int64_t heads,
                                   std::int64_t layers, const Options& options)
    : Block(options.params),
      role_(role),
      layers_(positive("Transformer: layers", layers)),
      ends_in_norm_(options.norm_first) {
  for (std::int64_t i = 0; i < layers; ++i) {
    if (role == Role::encoder) {
      add_in_place<TransformerEncoderLayer>(*this, std::to_string(i), options, units, heads);
    } else {
      add_in_place<TransformerDecoderLayer>(*this, std::to_string(i), options, units, heads);
    }
  }
  if (ends_in_norm_) {
    add_norm(*this, "norm", units, options);
  }
}

Tree TransformerStack::begin_cache(Size batch_size) const {
  std::vector<Tree> caches(layers_);
  for (std::int64_t i = 0; i < layers_; ++i) {
    caches[i] = cache_of<TransformerLayer>(*this, std::to_string(i), batch_size);
  }
  return Tree::list(std::move(caches));
}

Tree TransformerStack::forward_tree(const Arguments& arguments) {
  std::vector<Tree> given = TransformerLayer::bind(*this, role_, arguments);
  const Tree cache = given.back();
  const bool is_sequence = cache.kind() == Tree::Kind::list || cache.kind() == Tree::Kind::tuple;
  if (!cache.is_none() && !(is_sequence && std::ssize(cache.items()) == layers_)) {
    fail<TypeError>(
        "{}: 'cache' must have an item for each of {} layers, as from begin_cache, but "
        "is {}",
        label(), layers_, to_string(cache));
  }
  std::vector<Tree> caches;
  for (std::int64_t i = 0; i < layers_; ++i) {
    Block& layer = child(*this, std::to_string(i));
    if (cache.is_none()) {
      given[0] = layer.call({.positional = given});
    } else {
      given.back() = cache[caches.size()];
      const Tree result = layer.call({.positional = given});
      given[0] = result[0];
      caches.push_back(result[1]);
    }
  }
  const Tensor y = ends_in_norm_ ? child(*this, "norm")(given[0].tensor()) : given[0].tensor();
  return cache.is_none() ? Tree(y) : Tree::tuple({y, Tree::list(std::move(caches))});
}

}  // namespace glueball::nn
