#include "glueball/symbol/attribute_list.h"

#include "glueball/base/fail.h"

namespace glueball::symbol {
namespace {

class Locator final : public engine::FieldVisitor {
 public:
  std::vector<AttributeList::Field> fields;
  int next = 0;

  void operator()(std::string_view name, bool&) override { add(name); }
  void operator()(std::string_view name, std::int64_t&) override { add(name); }
  void operator()(std::string_view name, double&) override { add(name); }
  void operator()(std::string_view name, DType&) override { add(name).is_dtype = true; }
  void operator()(std::string_view name, Dims& value) override { add_list(name, value.size()); }
  void operator()(std::string_view name, Size&) override { add(name); }
  void operator()(std::string_view name, Shape& value) override { add_list(name, value.size()); }

 private:
  AttributeList::Field& add(std::string_view name) {
    fields.push_back({.name = name, .first = next++});
    return fields.back();
  }
  void add_list(std::string_view name, std::size_t length) {
    const int count = static_cast<int>(length);
    fields.push_back({.name = name, .first = next + 1, .count = count, .is_list = true});
    next += 1 + count;
  }
};

}  // namespace

AttributeList::AttributeList(const engine::Op& op, engine::Words words) {
  Locator locator;
  op.read_fields(words, locator);
  fields_ = std::move(locator.fields);
  words_ = words.first(locator.next);
  terms_ = words.subspan(locator.next);
}

std::int64_t AttributeList::term(int word) const {
  for (std::size_t i = 0; i < terms_.size(); i += 2) {
    if (terms_[i] == word) {
      return terms_[i + 1];
    }
  }
  return 0;
}

const AttributeList::Field& AttributeList::at(std::string_view name) const {
  const auto found = std::find_if(fields_.begin(), fields_.end(),
                                  [&](const Field& field) { return field.name == name; });
  if (found == fields_.end()) {
    fail<KeyError>("the operator has no attribute '{}'", name);
  }
  return *found;
}

}  // namespace glueball::symbol
