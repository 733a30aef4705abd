#include "glueball/symbol/primitive.h"

#include "glueball/ops/creation.h"
#include "glueball/symbol/attribute_list.h"

namespace glueball::symbol {

Primitive::Primitive(const engine::Op& op, engine::Words attributes)
    : op_(op), is_cast_(op.name == "astype") {
  const AttributeList list(op, attributes);
  attributes_.assign(list.words().begin(), list.words().end());
  for (const AttributeList::Field& field : list.fields()) {
    if (field.is_dtype) {
      dtype_words_.push_back(field.first);
    }
    for (int i = 0; i < field.count; ++i) {
      if (const int word = field.first + i; list.term(word) != 0) {
        size_slots_.push_back({field.name, field.is_list ? std::optional(i) : std::nullopt, word});
        attributes_[word] = 0;
      }
    }
  }
}

engine::Results Primitive::run(const Invocation& invocation) const {
  engine::WordBuffer words(attributes_.begin(), attributes_.end());
  for (const int word : dtype_words_) {
    words[word] = static_cast<int>(invocation.dtypes(static_cast<DType>(words[word])));
  }
  // Only a trace keeps a cast that changes nothing. As a step on the tape it would regroup the sum
  // of its operand's gradients, so it has to vanish here as it did in the original.
  if (is_cast_) {
    return {astype(*invocation.operands[0], static_cast<DType>(words[0]))};
  }
  const std::size_t own_count = invocation.operands.size() - size_slots_.size();
  for (std::size_t i = 0; i < size_slots_.size(); ++i) {
    const Size size = as_size(*invocation.operands[own_count + i]);
    words[size_slots_[i].word] = size.untraced();
    if (size.term() != 0) {
      words.push_back(size_slots_[i].word);
      words.push_back(size.term());
    }
  }
  return engine::apply(op_, words, invocation.operands.first(own_count), invocation.first);
}

engine::Results Update::run(const Invocation& invocation) const {
  return {invocation.update(1, *invocation.operands[0])};
}

}  // namespace glueball::symbol
