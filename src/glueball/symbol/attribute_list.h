#pragma once

#include <string_view>
#include <vector>

#include "glueball/engine/op.h"

namespace glueball::symbol {

/// Finds one's way among an operator's encoded attributes.
class AttributeList {
 public:
  /// One attribute, whose values are `count` words from `first` on.
  struct Field {
    std::string_view name;
    int first = 0;
    int count = 1;
    bool is_list = false;
    bool is_dtype = false;
  };

  /// It borrows `words`.
  AttributeList(const engine::Op& op, engine::Words words);

  const std::vector<Field>& fields() const { return fields_; }
  /// The words without the terms that trail them.
  engine::Words words() const { return words_; }
  /// The term of the size in that word, or 0.
  std::int64_t term(int word) const;
  /// The attribute called `name`, which the operator must have.
  const Field& at(std::string_view name) const;

 private:
  std::vector<Field> fields_;
  engine::Words words_;
  engine::Words terms_;
};

}  // namespace glueball::symbol
