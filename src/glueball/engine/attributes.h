#pragma once

#include <bit>
#include <string_view>

#include "glueball/base/size.h"
#include "glueball/engine/layout.h"

namespace glueball::engine {

/// An operator's attributes as words. Equal attributes have equal words.
using WordBuffer = SmallVector<std::int64_t, 24>;

/// Reads or writes attributes by name, for files. The overloads are the types that one may have.
class FieldVisitor {
 public:
  virtual void operator()(std::string_view name, bool& value) = 0;
  virtual void operator()(std::string_view name, std::int64_t& value) = 0;
  virtual void operator()(std::string_view name, double& value) = 0;
  virtual void operator()(std::string_view name, DType& value) = 0;
  virtual void operator()(std::string_view name, Dims& value) = 0;
  virtual void operator()(std::string_view name, Size& value) = 0;
  virtual void operator()(std::string_view name, Shape& value) = 0;

 protected:
  ~FieldVisitor() = default;
};

/// Shows each attribute of `definition`, if it has any, to `visitor`.
template <class Definition, class Visitor>
void visit_fields(Definition& definition, Visitor&& visitor) {
  if constexpr (requires { definition.fields(visitor); }) {
    definition.fields(visitor);
  }
}

/// The attributes of `definition` as words. For each symbolic size two more follow at the end,
/// which only a tracer reads: the place of its word, and its term.
template <class Definition>
WordBuffer encode_fields(Definition& definition) {
  WordBuffer words;
  Dims terms;
  const auto add_size = [&](Size size) {
    if (size.term() != 0) [[unlikely]] {
      terms.push_back(std::ssize(words));
      terms.push_back(size.term());
    }
    words.push_back(size.untraced());
  };
  visit_fields(definition, [&]<class T>(std::string_view, const T& value) {
    if constexpr (std::same_as<T, Dims>) {
      words.push_back(std::ssize(value));
      words.append(value.begin(), value.end());
    } else if constexpr (std::same_as<T, Shape>) {
      words.push_back(std::ssize(value));
      std::for_each(value.begin(), value.end(), add_size);
    } else if constexpr (std::same_as<T, Size>) {
      add_size(value);
    } else if constexpr (std::same_as<T, double>) {
      words.push_back(std::bit_cast<std::int64_t>(value));
    } else {
      words.push_back(static_cast<std::int64_t>(value));
    }
  });
  if (!terms.empty()) [[unlikely]] {
    words.append(terms.begin(), terms.end());
  }
  return words;
}

/// The definition whose attributes `encode_fields` turned into `words`. Its sizes are plain.
template <class Definition>
Definition decode_fields(Words words) {
  Definition definition;
  const std::int64_t* word = words.data();
  visit_fields(definition, [&]<class T>(std::string_view, T& value) {
    const std::int64_t head = *word++;
    if constexpr (std::same_as<T, Dims> || std::same_as<T, Shape>) {
      value.clear();
      value.append(word, word + head);
      word += head;
    } else if constexpr (std::same_as<T, double>) {
      value = std::bit_cast<double>(head);
    } else {
      value = static_cast<T>(head);
    }
  });
  return definition;
}

}  // namespace glueball::engine
