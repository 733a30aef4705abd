#include "glueball/symbol/primitive.h"

#include "glueball/ops/creation.h"

namespace glueball::symbol {
namespace {

/// Finds the dtypes among an operator's encoded attributes.
class DTypeFinder final : public engine::FieldVisitor {
 public:
  std::vector<int> words;

  void operator()(std::string_view, bool&) override { ++next_; }
  void operator()(std::string_view, std::int64_t&) override { ++next_; }
  void operator()(std::string_view, double&) override { ++next_; }
  void operator()(std::string_view, DType&) override { words.push_back(next_++); }
  void operator()(std::string_view, Dims& value) override { next_ += 1 + std::ssize(value); }
  void operator()(std::string_view, Size&) override { ++next_; }
  void operator()(std::string_view, Shape& value) override { next_ += 1 + std::ssize(value); }

 private:
  int next_ = 0;
};

}  // namespace

Primitive::Primitive(const engine::Op& op, engine::Words attributes)
    : op_(op), attributes_(attributes.begin(), attributes.end()), is_cast_(op.name == "astype") {
  DTypeFinder finder;
  op.read_fields(attributes, finder);
  dtype_words_ = std::move(finder.words);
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
  return engine::apply(op_, words, invocation.operands, invocation.first);
}

engine::Results Update::run(const Invocation& invocation) const {
  return {invocation.update(1, *invocation.operands[0])};
}

}  // namespace glueball::symbol
