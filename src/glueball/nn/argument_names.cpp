#include "glueball/nn/argument_names.h"

#include "glueball/nn/attention.h"
#include "glueball/nn/loss.h"
#include "glueball/nn/recurrent.h"
#include "glueball/nn/transformer.h"

namespace glueball::nn {
namespace signature {

const Names& recurrent_cell() {
  static const Names names = {"x", "state"};
  return names;
}

const Names& recurrent() {
  static const Names names = {"x", "state", "lengths"};
  return names;
}

const Names& attention() {
  static const Names names = {"query", "key", "value", "key_mask", "mask", "cache"};
  return names;
}

const Names& encoder() {
  static const Names names = {"x", "key_mask", "mask", "cache"};
  return names;
}

const Names& decoder() {
  static const Names names = {"x",           "memory", "key_mask", "mask", "memory_key_mask",
                              "memory_mask", "cache"};
  return names;
}

const Names& loss() {
  static const Names names = {"prediction", "label", "sample_weight"};
  return names;
}

const Names& triplet() {
  static const Names names = {"anchor", "positive", "negative", "sample_weight"};
  return names;
}

const Names& cosine_embedding() {
  static const Names names = {"first", "second", "label", "sample_weight"};
  return names;
}

const Names& ctc() {
  static const Names names = {"prediction", "label", "input_lengths", "label_lengths",
                              "sample_weight"};
  return names;
}

}  // namespace signature

namespace {

template <class... Layers>
bool is_one_of(const Block& block) {
  return (... || (dynamic_cast<const Layers*>(&block) != nullptr));
}

}  // namespace

std::vector<std::string> argument_names(const Block& block) {
  const std::initializer_list<std::pair<bool, const signature::Names&>> kinds = {
      {is_one_of<RecurrentCell>(block), signature::recurrent_cell()},
      {is_one_of<Recurrent>(block), signature::recurrent()},
      {is_one_of<MultiHeadAttention>(block), signature::attention()},
      {is_one_of<TransformerEncoderLayer, TransformerEncoder>(block), signature::encoder()},
      {is_one_of<TransformerDecoderLayer, TransformerDecoder>(block), signature::decoder()},
      {is_one_of<loss::Loss>(block), signature::loss()},
      {is_one_of<loss::Triplet>(block), signature::triplet()},
      {is_one_of<loss::CosineEmbedding>(block), signature::cosine_embedding()},
      {is_one_of<loss::CTC>(block), signature::ctc()},
  };
  for (const auto& [matches, names] : kinds) {
    if (matches) {
      return names;
    }
  }
  return {};
}

}  // namespace glueball::nn
