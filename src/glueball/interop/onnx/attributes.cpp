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
    : owner_(std::move(owner)), values_(values), read_(values.size()) {}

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

void Attributes::require(Key key) const {
  if (!has(key)) {
    fail<FormatError>("the attribute '{}' is missing", key);
  }
}

bool Attributes::has(Key key) const { return find(key) != nullptr; }

bool Attributes::flag(Key key, bool fallback) { return integer(key, fallback ? 1 : 0) != 0; }

std::int64_t Attributes::integer(Key key) {
  require(key);
  return integer(key, 0);
}

std::int64_t Attributes::integer(Key key, std::int64_t fallback) {
  return optional_integer(key).value_or(fallback);
}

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

double Attributes::real(Key key) {
  require(key);
  return real(key, 0);
}

double Attributes::real(Key key, double fallback) { return optional_real(key).value_or(fallback); }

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

DType Attributes::dtype(Key key) {
  require(key);
  return dtype(key, DType::float32);
}

DType Attributes::dtype(Key key, DType fallback) { return optional_dtype(key).value_or(fallback); }

std::optional<DType> Attributes::optional_dtype(Key key) {
  const std::optional<std::int64_t> code = optional_integer(key);
  const std::optional<DType> known = code ? dtype_with_code(*code) : std::nullopt;
  if (code && !known) {
    refuse_because("the dtype " + dtype_name(*code));
  }
  return known;
}

std::string Attributes::text(Key key) {
  require(key);
  return text(key, "");
}

std::string Attributes::text(Key key, std::string_view fallback) {
  const AttributeProto* found = read(key, number(Type::text), "a string");
  return found != nullptr ? found->texts[0] : std::string(fallback);
}

std::string_view Attributes::choice(Key key, std::initializer_list<std::string_view> supported) {
  const auto* found = std::find(supported.begin(), supported.end(), text(key, *supported.begin()));
  if (found == supported.end()) {
    refuse(key);
    return *supported.begin();
  }
  return *found;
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
                     ? fmt::format("the operator '{}' with {}={}", owner_, key, value_text(*found))
                     : fmt::format("the operator '{}' without {}", owner_, key));
}

void Attributes::refuse_because(std::string reason) { refusals_.push_back(std::move(reason)); }

void Attributes::check(bool holds, Key key, std::string_view expected) const {
  if (!holds) {
    const AttributeProto* found = find(key);
    fail<FormatError>("the attribute '{}' is {}, but must be {}", key,
                      found != nullptr ? value_text(*found) : "absent", expected);
  }
}

std::vector<std::string> Attributes::unsupported() const {
  std::vector<std::string> reasons = refusals_;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!read_[i]) {
      reasons.push_back(fmt::format("the attribute '{}' of '{}'", values_[i].name, owner_));
    }
  }
  return reasons;
}

}  // namespace glueball::onnx
