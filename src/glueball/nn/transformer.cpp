#include "glueball/nn/transformer.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/nn/sequence_support.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/operators.h"

namespace glueball::nn {
namespace {

auto* activation_called(std::string_view name) {
  using Named = std::pair<std::string_view, Tensor (*)(const Tensor&)>;
  for (const Named& named : {Named("relu", relu), Named("gelu", gelu),
                             Named("gelu_tanh", gelu_tanh), Named("silu", silu)}) {
    if (named.first == name) {
      return named.second;
    }
  }
  fail("Transformer: activation must be 'relu', 'gelu', 'gelu_tanh' or 'silu', but is '{}'", name);
}

// Building a child at its place, rather than tying it afterwards, lets reuse run no initialiser.
template <class Layer, class... Sizes>
std::shared_ptr<Layer> add_in_place(Block& parent, std::string_view name,
                                    typename Layer::Options options, Sizes... sizes) {
  options.params = parent.params() / name;
  auto child = std::make_shared<Layer>(sizes..., options);
  parent.add(name, child);
  return child;
}

std::shared_ptr<LayerNorm> add_norm(Block& parent, std::string_view name, std::int64_t units,
                                    const TransformerOptions& options) {
  return add_in_place<LayerNorm>(parent, name,
                                 {.epsilon = options.epsilon,
                                  .center = options.use_bias,
                                  .in_channels = units,
                                  .dtype = options.dtype});
}

}  // namespace

TransformerLayer::TransformerLayer(Role role, std::int64_t units, std::int64_t heads,
                                   const Options& options)
    : Block(options.params),
      role_(role),
      units_(positive("Transformer: units", units)),
      activation_name_(options.activation),
      activation_(activation_called(options.activation)),
      norm_first_(options.norm_first),
      dropout_(dropout_rate("Transformer: dropout", options.dropout)) {
  const std::int64_t hidden_units =
      positive("Transformer: hidden_units",
               options.hidden_units.value_or(4 * std::min(units, max_elements)));
  const auto attending = [&](const std::string& name, bool causal) {
    return Attending{add_in_place<MultiHeadAttention>(*this, name,
                                                      {.causal = causal,
                                                       .dropout = options.dropout,
                                                       .in_units = units,
                                                       .use_bias = options.use_bias,
                                                       .weight_init = options.weight_init,
                                                       .dtype = options.dtype},
                                                      units, heads),
                     add_norm(*this, name + "_norm", units, options)};
  };
  self_ = attending("attention", options.causal.value_or(role == Role::decoder));
  if (role == Role::decoder) {
    cross_ = attending("cross_attention", false);
  }
  DenseOptions dense = {.in_units = units,
                        .use_bias = options.use_bias,
                        .weight_init = options.weight_init,
                        .dtype = options.dtype};
  hidden_ = add_in_place<Dense>(*this, "hidden", dense, hidden_units);
  dense.in_units = hidden_units;
  output_ = add_in_place<Dense>(*this, "output", dense, units);
  feed_forward_norm_ = add_norm(*this, "feed_forward_norm", units, options);
}

std::string TransformerLayer::settings() const {
  return fmt::format("{}, activation={}{}{}", units_, activation_name_,
                     norm_first_ ? ", norm_first" : "", dropout_setting(dropout_));
}

std::vector<Tree> TransformerLayer::bind(const Block& block, Role role,
                                         const Arguments& arguments) {
  if (role == Role::encoder) {
    return arguments.bind(block.label(), {"x", "key_mask", "mask", "cache"}, 3);
  }
  return arguments.bind(
      block.label(), {"x", "memory", "key_mask", "mask", "memory_key_mask", "memory_mask", "cache"},
      5);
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
  x = residual(x, *self_.norm, [&](const Tensor& y) -> Tensor {
    const Tree result = (*self_.attention)(y, y, y, masks[0], masks[1], cache);
    if (cache.is_none()) {
      return result;
    }
    cache = result[1];
    return result[0];
  });
  if (role_ == Role::decoder) {
    const Tensor& memory = tensor_argument(*this, "memory", given[1]);
    x = residual(x, *cross_.norm, [&](const Tensor& y) -> Tensor {
      return (*cross_.attention)(y, memory, memory, masks[2], masks[3]);
    });
  }
  x = residual(x, *feed_forward_norm_,
               [&](const Tensor& y) { return (*output_)(activation_((*hidden_)(y))); });
  return cache.is_none() ? Tree(x) : Tree::tuple({x, cache});
}

Tensor TransformerLayer::residual(const Tensor& x, LayerNorm& norm,
                                  FunctionRef<Tensor(const Tensor&)> branch) const {
  Tensor sum = x + dropout_in_training(branch(norm_first_ ? norm(x) : x), dropout_);
  return norm_first_ ? std::move(sum) : norm(sum);
}

TransformerStack::TransformerStack(Role role, std::int64_t units, std::int64_t heads,
                                   std::int64_t layers, const Options& options)
    : Block(options.params), role_(role) {
  positive("Transformer: layers", layers);
  for (std::int64_t i = 0; i < layers; ++i) {
    const std::string name = std::to_string(i);
    if (role == Role::encoder) {
      layers_.push_back(add_in_place<TransformerEncoderLayer>(*this, name, options, units, heads));
    } else {
      layers_.push_back(add_in_place<TransformerDecoderLayer>(*this, name, options, units, heads));
    }
  }
  if (options.norm_first) {
    norm_ = add_norm(*this, "norm", units, options);
  }
}

Tree TransformerStack::begin_cache(Size batch_size) const {
  std::vector<Tree> caches;
  for (const auto& layer : layers_) {
    caches.emplace_back(layer->begin_cache(batch_size));
  }
  return Tree::list(std::move(caches));
}

Tree TransformerStack::forward_tree(const Arguments& arguments) {
  std::vector<Tree> given = TransformerLayer::bind(*this, role_, arguments);
  const Tree cache = given.back();
  const bool is_sequence = cache.kind() == Tree::Kind::list || cache.kind() == Tree::Kind::tuple;
  if (!cache.is_none() && !(is_sequence && cache.items().size() == layers_.size())) {
    fail<TypeError>(
        "{}: 'cache' must have an item for each of {} layers, as from begin_cache, but "
        "is {}",
        label(), layers_.size(), to_string(cache));
  }
  std::vector<Tree> caches;
  for (const auto& layer : layers_) {
    if (cache.is_none()) {
      given[0] = layer->call({.positional = given});
    } else {
      given.back() = cache[caches.size()];
      const Tree result = layer->call({.positional = given});
      given[0] = result[0];
      caches.push_back(result[1]);
    }
  }
  const Tensor y = norm_ ? (*norm_)(given[0].tensor()) : given[0].tensor();
  return cache.is_none() ? Tree(y) : Tree::tuple({y, Tree::list(std::move(caches))});
}

}  // namespace glueball::nn
