#include "glueball/ops/sequence.h"

#include "bindings/define.h"
#include "glueball/ops/sample_norms.h"

namespace glueball::python {
namespace {

using MaybeTensor = std::optional<Tensor>;

constexpr auto attention_documentation = R"(`softmax(query @ key.mT * scale + mask) @ value`.

The leading axes broadcast. A query that sees no key gives zeros.

Args:
    query: Of shape (..., queries, size).
    key: Of shape (..., keys, size).
    value: Of shape (..., keys, value_size).
    mask: Broadcasts to (..., queries, keys). Bools are true where a query may see a key. Floats
        are added to the scores.
    causal: Hides from each query the keys after its own. The last query goes with the last key.
    dropout: The rate at which weights are dropped, in every mode.
    scale: By default, 1 over the square root of `size`.)";

Tensor attended(const Tensor& query, const Tensor& key, const Tensor& value,
                const MaybeTensor& mask, bool causal, double dropout, std::optional<double> scale) {
  return scaled_dot_product_attention(query, key, value,
                                      {mask.value_or(Tensor()), causal, dropout, scale});
}

Tensor by_layer(const Tensor& x, const MaybeTensor& gamma, const MaybeTensor& beta,
                const Dims& axis, double epsilon) {
  return layer_norm(x, gamma.value_or(Tensor()), beta.value_or(Tensor()), {axis, epsilon});
}

Tensor by_rms(const Tensor& x, const MaybeTensor& gamma, const Dims& axis, double epsilon) {
  return rms_norm(x, gamma.value_or(Tensor()), {axis, epsilon});
}

Tensor by_group(const Tensor& x, std::int64_t groups, const MaybeTensor& gamma,
                const MaybeTensor& beta, double epsilon) {
  return group_norm(x, groups, gamma.value_or(Tensor()), beta.value_or(Tensor()), epsilon);
}

Tensor by_instance(const Tensor& x, const MaybeTensor& gamma, const MaybeTensor& beta,
                   double epsilon) {
  return instance_norm(x, gamma.value_or(Tensor()), beta.value_or(Tensor()), epsilon);
}

void bind_norms(nb::module_& module) {
  const auto gamma = "gamma"_a = nb::none();
  const auto beta = "beta"_a = nb::none();
  const auto axis = "axis"_a = -1;
  const auto epsilon = "epsilon"_a = NormOptions().epsilon;
  define(module, "layer_norm",
         "`(x - mean) / sqrt(variance + epsilon) * gamma + beta`, over one axis or several.\n\n"
         "`gamma` and `beta` have the sizes of those axes.",
         by_layer, "x"_a, gamma, beta, nb::kw_only(), axis, epsilon);
  define(module, "rms_norm", "`x / sqrt(mean(x * x) + epsilon) * gamma`, over one axis or several.",
         by_rms, "x"_a, gamma, nb::kw_only(), axis, epsilon);
  define(module, "group_norm",
         "`layer_norm` over each of `groups` runs of channels of (batch, channels, ...).\n\n"
         "`gamma` and `beta` have one value for each channel.",
         by_group, "x"_a, "groups"_a, gamma, beta, nb::kw_only(), epsilon);
  define(module, "instance_norm", "`group_norm` with each channel in a group of its own.",
         by_instance, "x"_a, gamma, beta, nb::kw_only(), epsilon);
}

}  // namespace

void bind_sequence(nb::module_& module) {
  bind_norms(module);
  define(module, "embedding",
         "The rows of `weight` at `ids`, on a new last axis.\n\n"
         "A negative id raises, as one past the end does. The row at `padding_index` gets no "
         "gradient.",
         embedding, "ids"_a, "weight"_a, nb::kw_only(), "padding_index"_a = nb::none());
  define(module, "sequence_mask",
         "Bools on a new last axis of size `steps`, of which the first `lengths` are true.",
         sequence_mask, "lengths"_a, "steps"_a);
  define(module, "scaled_dot_product_attention", attention_documentation, attended, "query"_a,
         "key"_a, "value"_a, nb::kw_only(), "mask"_a = nb::none(), "causal"_a = false,
         "dropout"_a = 0.0, "scale"_a = nb::none());
}

}  // namespace glueball::python
