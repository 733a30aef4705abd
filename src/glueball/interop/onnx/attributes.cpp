#include "glueball/interop/onnx/attributes.h"

#include <fmt/format.h>

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx {
namespace {

using Type = AttributeProto::Type;

constexpr int number(Type type) { return static_cast<int>(type); }

std::string value_text(const AttributeProto& attribute) {
  switch (attribute.type) {
    case Type::real:
      return fmt::format("{}", attribute.reals[0]);
    case Type::integer:
      return fmt::format("{}", attribute.integers[0]);
    case Type::text:
      return fmt::format("'{}'", attribute.texts[0]);
    case Type::reals:
      return fmt::format("[{}]", fmt::join(attribute.reals, ", "));
    case Type::integers:
      return fmt::format("[{}]", fmt::join(attribute.integers, ", "));
    case Type::texts:
      return fmt::format("[{}]", fmt::join(attribute.texts, ", "));
    case Type::tensor:
      return "a tensor";
    case Type::graph:
      return "a graph";
    default:
      return fmt::format("of type {}", number(attribute.type));
  }
}

}  // namespace

Attributes::Attributes(std::string owner, std::span<const AttributeProto> values)
    : AttributeReader(std::move(owner)), values_(values), read_(values.size()) {}

const AttributeProto* Attributes::find(Key key) const {
  const auto found = std::find_if(values_.begin(), values_.end(),
                                  [&](const AttributeProto& value) { return value.name == key; });
  return found == values_.end() ? nullptr : &*found;
}

const AttributeProto* Attributes::read(Key key, int type, std::string_view expected) {
  const AttributeProto* found = find(key);
  check(found == nullptr || number(found->type) == type, key, expected);
  ignore({key});
  return found;
}

bool Attributes::has(Key key) const { return find(key) != nullptr; }

bool Attributes::flag(Key key, bool fallback) { return integer(key, fallback ? 1 : 0) != 0; }

std::optional<std::int64_t> Attributes::optional_integer(Key key) {
  const AttributeProto* found = read(key, number(Type::integer), "an integer");
  return found != nullptr ? std::optional(found->integers[0]) : std::nullopt;
}

int Attributes::axis(Key key) {
  require(key);
  return axis(key, 0);
}

int Attributes::axis(Key key, int fallback) {
  const std::int64_t value = integer(key, fallback);
  check(std::in_range<int>(value), key, "within 32 bits");
  return static_cast<int>(value);
}

std::optional<double> Attributes::optional_real(Key key) {
  const AttributeProto* found = read(key, number(Type::real), "a float");
  return found != nullptr ? std::optional<double>(found->reals[0]) : std::nullopt;
}

Dims Attributes::integers(Key key) {
  require(key);
  return integers(key, {});
}

Dims Attributes::integers(Key key, const Dims& fallback) {
  return optional_integers(key).value_or(fallback);
}

std::optional<Dims> Attributes::optional_integers(Key key) {
  const AttributeProto* found = read(key, number(Type::integers), "a list of integers");
  if (found == nullptr) {
    return std::nullopt;
  }
  return Dims(found->integers.begin(), found->integers.end());
}

std::vector<double> Attributes::reals(Key key) {
  const AttributeProto* found = read(key, number(Type::reals), "a list of floats");
  if (found == nullptr) {
    return {};
  }
  return {found->reals.begin(), found->reals.end()};
}

std::vector<std::string> Attributes::texts(Key key) {
  const AttributeProto* found = read(key, number(Type::texts), "a list of strings");
  return found != nullptr ? found->texts : std::vector<std::string>();
}

std::optional<DType> Attributes::optional_dtype(Key key) {
  const std::optional<std::int64_t> code = optional_integer(key);
  const std::optional<DType> known = code ? dtype_with_code(*code) : std::nullopt;
  if (code && !known) {
    refuse_because("the dtype " + dtype_name(*code));
  }
  return known;
}

std::optional<std::string_view> Attributes::optional_text(Key key) {
  const AttributeProto* found = read(key, number(Type::text), "a string");
  return found != nullptr ? std::optional<std::string_view>(found->texts[0]) : std::nullopt;
}

Tensor Attributes::tensor(Key key) {
  const AttributeProto* found = read(key, number(Type::tensor), "a tensor");
  if (found == nullptr) {
    return {};
  }
  if (!found->tensor.value.defined()) {
    refuse_because("the dtype " + dtype_name(found->tensor.data_type));
  }
  return found->tensor.value;
}

const GraphProto& Attributes::graph(Key key) {
  require(key);
  return *read(key, number(Type::graph), "a graph")->graph;
}

void Attributes::ignore(std::initializer_list<Key> keys) {
  for (const Key key : keys) {
    if (const AttributeProto* found = find(key)) {
      read_[found - values_.data()] = true;
    }
  }
}

void Attributes::refuse(Key key) {
  const AttributeProto* found = find(key);
  ignore({key});
  refuse_because(found != nullptr
                     ? fmt::format("the operator '{}' with {}={}", owner(), key, value_text(*found))
                     : fmt::format("the operator '{}' without {}", owner(), key));
}

std::optional<std::string> Attributes::shown(Key key) const {
  const AttributeProto* found = find(key);
  return found != nullptr ? std::optional(value_text(*found)) : std::nullopt;
}

std::vector<Attributes::Key> Attributes::unread() const {
  std::vector<Key> keys;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!read_[i]) {
      keys.emplace_back(values_[i].name);
    }
  }
  return keys;
}

}  // namespace glueball::onnx
