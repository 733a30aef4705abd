#include "glueball/nn/attention.h"

#include <limits>

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/nn/argument_names.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/layer_support.h"
#include "glueball/nn/sequence_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/shape.h"

namespace glueball::nn {
namespace {

const MultiHeadAttentionOptions& checked(std::int64_t units, std::int64_t heads,
                                         const MultiHeadAttentionOptions& options) {
  positive("MultiHeadAttention: units", units);
  if (units % positive("MultiHeadAttention: heads", heads) != 0) {
    fail("MultiHeadAttention: cannot share {} units equally among {} heads", units, heads);
  }
  positive_or_unknown("MultiHeadAttention: in_units", options.in_units);
  positive_or_unknown("MultiHeadAttention: memory_units", options.memory_units);
  dropout_rate("MultiHeadAttention: dropout", options.dropout);
  return options;
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t units, std::int64_t heads,
                                       const Options& options)
    : Block(checked(units, heads, options).params),
      units_(units),
      heads_(heads),
      causal_(options.causal),
      dropout_(options.dropout) {
  DenseOptions dense = {.in_units = options.in_units,
                        .use_bias = options.use_bias,
                        .weight_init = options.weight_init,
                        .dtype = options.dtype};
  add_in_place<Dense>(*this, "query", dense, units);
  dense.in_units = options.memory_units ? options.memory_units : options.in_units;
  add_in_place<Dense>(*this, "key", dense, units);
  add_in_place<Dense>(*this, "value", dense, units);
  dense.in_units = units;
  add_in_place<Dense>(*this, "output", dense, units);
}

std::string MultiHeadAttention::settings() const {
  return fmt::format("{}, heads={}{}{}", units_, heads_, causal_ ? ", causal" : "",
                     dropout_setting(dropout_));
}

Tensors MultiHeadAttention::begin_cache(Size batch_size) const {
  const std::vector<NamedParameter> slots = collect_params().slots();
  const DType dtype = slots.empty() ? DType::float32 : slots[0].parameter.dtype();
  const Tensor empty = zeros({batch_size, heads_, 0, units_ / heads_}, dtype);
  return {empty, empty};
}

Tree MultiHeadAttention::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = arguments.bind(label(), signature::attention(), 5);
  const Tensor& query_input = tensor_argument(*this, "query", given[0]);
  const Tensor& key_input =
      given[1].is_none() ? query_input : tensor_argument(*this, "key", given[1]);
  const Tensor& value_input =
      given[2].is_none() ? key_input : tensor_argument(*this, "value", given[2]);
  const Tensor key_mask = optional_tensor_argument(*this, "key_mask", given[3]);
  const Tensor mask = optional_tensor_argument(*this, "mask", given[4]);
  const Tree& cache = given[5];
  check_sequences(query_input, key_input, value_input);

  const Tensor queries = by_head("query", query_input);
  Tensor keys = by_head("key", key_input);
  Tensor values = by_head("value", value_input);
  if (!cache.is_none()) {
    const Tensors cached = tensors_argument(*this, "cache", cache, 2);
    keys = appended(cached[0], keys);
    values = appended(cached[1], values);
  }
  Shape scores = queries.shape();
  scores.back() = keys.size(2);
  const Tensor mixed =
      scaled_dot_product_attention(queries, keys, values,
                                   {.mask = combined_mask(key_mask, mask, scores),
                                    .causal = causal_,
                                    .dropout = autograd::is_training() ? dropout_ : 0});
  const Tensor result = child(*this, "output")(flatten(swapaxes(mixed, 1, 2), 2, 3));
  return cache.is_none() ? Tree(result) : Tree::tuple({result, Tensors{keys, values}});
}

void MultiHeadAttention::check_sequences(const Tensor& queries, const Tensor& keys,
                                         const Tensor& values) const {
  const Shape q = queries.shape();
  const Shape k = keys.shape();
  const Shape v = values.shape();
  if (q.size() != 3 || k.size() != 3 || v.size() != 3 || q[0] != k[0] || k[0] != v[0] ||
      k[1] != v[1]) {
    fail(
        "{}: it takes a query of (batch, queries, features), and a key and a value of (batch, "
        "keys, features), but their shapes are {}, {} and {}",
        label(), q, k, v);
  }
}

Tensor MultiHeadAttention::by_head(std::string_view projection, const Tensor& x) const {
  const Tensor y = child(*this, projection)(x);
  return swapaxes(reshape(y, {x.size(0), x.size(1), heads_, units_ / heads_}), 1, 2);
}

Tensor MultiHeadAttention::appended(const Tensor& cached, const Tensor& fresh) const {
  Dims wanted = dims_of(fresh);
  wanted[2] = cached.rank() == 4 ? dims_of(cached)[2] : 0;
  if (dims_of(cached) != wanted || cached.dtype() != fresh.dtype()) {
    fail("{}: the cache must hold {} ({}, {}, steps, {}), but holds {}; start from begin_cache",
         label(), fresh.dtype(), wanted[0], wanted[1], wanted[3], to_string(Tree(cached)));
  }
  return concat({cached, fresh}, 2);
}

Tensor MultiHeadAttention::combined_mask(const Tensor& key_mask, const Tensor& mask,
                                         const Shape& scores) const {
  Tensor by_pair = mask.defined() && mask.rank() == 3 ? expand_dims(mask, 1) : mask;
  if (mask.defined()) {
    const Dims& dims = dims_of(by_pair);
    // A trace gets this condition from the attention itself.
    const auto fits = [](std::int64_t size, Size to) { return size == to.untraced() || size == 1; };
    if ((dims.size() != 2 && dims.size() != 4) ||
        !std::equal(dims.begin(), dims.end(), scores.end() - dims.size(), fits)) {
      fail("{}: the mask must broadcast to {}, {} or {}, but has the shape {}", label(),
           Shape{scores[2], scores[3]}, Shape{scores[0], scores[2], scores[3]}, scores,
           dims_of(mask));
    }
  }
  if (!key_mask.defined()) {
    return by_pair;
  }
  if (is_floating(key_mask.dtype())) {
    fail<TypeError>("{}: key_mask must hold bools or integers, not {}; pass floats to add as mask",
                    label(), key_mask.dtype());
  }
  if (const Shape wanted = {scores[0], scores[3]}; key_mask.shape() != wanted) {
    fail("{}: key_mask must be (batch, keys), which is {}, but has the shape {}", label(), wanted,
         dims_of(key_mask));
  }
  Tensor by_key = expand_dims(expand_dims(astype(key_mask, DType::boolean), 1), 1);
  if (!mask.defined()) {
    return by_key;
  }
  return is_floating(mask.dtype())
             ? where(by_key, by_pair, -std::numeric_limits<double>::infinity())
             : where(by_key, by_pair, false);
}

}  // namespace glueball::nn
