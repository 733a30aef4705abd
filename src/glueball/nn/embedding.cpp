#include "glueball/nn/embedding.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/sequence.h"

namespace glueball::nn {
namespace {

Initializer table_init(std::int64_t count, const EmbeddingOptions& options) {
  if (!options.padding_index) {
    return options.weight_init;
  }
  const std::int64_t row = *options.padding_index;
  if (row < 0 || row >= count) {
    fail("Embedding: padding_index must be from 0 to {}, but is {}", count - 1, row);
  }
  if (!options.weight_init) {
    return {};
  }
  return [row, init = options.weight_init](const Shape& shape, DType dtype) {
    Tensor table = init(shape, dtype);
    assign(table, row, 0);
    return table;
  };
}

}  // namespace

Embedding::Embedding(std::int64_t count, std::int64_t units, const Options& options)
    : Block(options.params),
      weight(params().create("weight", {count, positive("Embedding: units", units)},
                             {.init = table_init(positive("Embedding: count", count), options),
                              .dtype = options.dtype})),
      padding_index_(options.padding_index) {}

std::string Embedding::settings() const {
  const Dims dims = *weight.shape();
  return fmt::format("{} -> {}{}", dims[0], dims[1],
                     padding_index_ ? setting("padding_index", {*padding_index_}) : "");
}

Tensor Embedding::forward(const Tensor& x) { return embedding(x, weight.data(), padding_index_); }

}  // namespace glueball::nn
