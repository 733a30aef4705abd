#include "glueball/interop/mxnet/attributes.h"

#include "glueball/base/fail.h"
#include "glueball/base/number_text.h"
#include "glueball/base/text.h"

namespace glueball::mxnet {
namespace {

constexpr std::string_view none = "None";

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) {
    text.remove_prefix(1);
  }
  if (text.ends_with('L')) {
    text.remove_suffix(1);
  }
  return number_from<T>(text);
}

std::optional<bool> parse_flag(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (lower == "true" || lower == "1") {
    return true;
  }
  return lower == "false" || lower == "0" ? std::optional(false) : std::nullopt;
}

/// Whether `key` only chooses among implementations, or is a note of the user's.
bool is_hint(std::string_view key) {
  return (key.starts_with("__") && key.ends_with("__")) || key == "cudnn_tune" ||
         key == "cudnn_off" || key == "workspace" || key == "ctx";
}

}  // namespace

Attributes::Attributes(std::string owner, AttributeMap values)
    : AttributeReader(std::move(owner)), values_(std::move(values)) {}

bool Attributes::has(Key key) const {
  const auto found = values_.find(std::string(key));
  return found != values_.end() && trimmed(found->second) != none;
}

std::optional<std::string_view> Attributes::optional_text(Key key) {
  read_.emplace(key);
  return has(key) ? std::optional(trimmed(values_.at(std::string(key)))) : std::nullopt;
}

bool Attributes::flag(Key key, bool fallback) { return optional_flag(key).value_or(fallback); }

std::optional<bool> Attributes::optional_flag(Key key) {
  const std::optional<std::string_view> text = optional_text(key);
  const std::optional<bool> value = text ? parse_flag(*text) : std::nullopt;
  check(!text || value, key, "True or False");
  return value;
}

std::optional<std::int64_t> Attributes::optional_integer(Key key) {
  const std::optional<std::string_view> text = optional_text(key);
  const auto value = text ? parse_number<std::int64_t>(*text) : std::nullopt;
  check(!text || value, key, "an integer");
  return value;
}

std::optional<std::int64_t> Attributes::optional_integer(Key key, std::int64_t fallback) {
  return values_.contains(std::string(key)) ? optional_integer(key) : fallback;
}

std::optional<double> Attributes::optional_real(Key key) {
  const std::optional<std::string_view> text = optional_text(key);
  const auto value = text ? parse_number<double>(*text) : std::nullopt;
  check(!text || value, key, "a number");
  return value;
}

std::optional<std::vector<std::string_view>> Attributes::items(Key key) {
  const std::optional<std::string_view> text = optional_text(key);
  if (!text) {
    return std::nullopt;
  }
  std::string_view rest = *text;
  if (rest.starts_with('(') || rest.starts_with('[')) {
    check(rest.ends_with(')') || rest.ends_with(']'), key, "a tuple");
    rest = trimmed(rest.substr(1, rest.size() - 2));
  }
  std::vector<std::string_view> found;
  while (!rest.empty()) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    found.push_back(trimmed(rest.substr(0, comma)));
    rest = trimmed(rest.substr(std::min(comma + 1, rest.size())));
  }
  return found;
}

Dims Attributes::tuple(Key key) {
  require(key);
  return tuple(key, {});
}

Dims Attributes::tuple(Key key, const Dims& fallback) {
  return optional_tuple(key).value_or(fallback);
}

std::optional<Dims> Attributes::optional_tuple(Key key) {
  Dims values;
  for (const std::optional<std::int64_t>& value : tuple_with_gaps(key)) {
    check(value.has_value(), key, "a tuple of integers");
    values.push_back(*value);
  }
  return has(key) ? std::optional(values) : std::nullopt;
}

std::vector<std::optional<std::int64_t>> Attributes::tuple_with_gaps(Key key) {
  std::vector<std::optional<std::int64_t>> values;
  for (const std::string_view item : items(key).value_or(std::vector<std::string_view>())) {
    values.push_back(parse_number<std::int64_t>(item));
    check(values.back() || item == none, key, "a tuple of integers");
  }
  return values;
}

std::vector<double> Attributes::reals(Key key, const std::vector<double>& fallback) {
  const std::optional<std::vector<std::string_view>> texts = items(key);
  if (!texts) {
    return fallback;
  }
  std::vector<double> values;
  for (const std::string_view item : *texts) {
    const std::optional<double> value = parse_number<double>(item);
    check(value.has_value(), key, "a tuple of numbers");
    values.push_back(*value);
  }
  return values;
}

std::optional<DType> Attributes::optional_dtype(Key key) {
  const std::optional<std::string_view> text = optional_text(key);
  for (const DType dtype : all_dtypes) {
    if (text == to_string(dtype)) {
      return dtype;
    }
  }
  check(!text, key, "a dtype, such as float32");
  return std::nullopt;
}

void Attributes::ignore(std::initializer_list<Key> keys) {
  for (const Key key : keys) {
    read_.emplace(key);
  }
}

void Attributes::refuse(Key key) {
  refuse_because(fmt::format("the operator '{}' with {}={:.80}", owner(), key, text(key, none)));
}

std::optional<std::string> Attributes::shown(Key key) const {
  const auto found = values_.find(std::string(key));
  if (found == values_.end()) {
    return std::nullopt;
  }
  return fmt::format("'{:.80}'", found->second);
}

std::vector<Attributes::Key> Attributes::unread() const {
  std::vector<Key> keys;
  for (const auto& [key, value] : values_) {
    if (!read_.contains(key) && !is_hint(key)) {
      keys.emplace_back(key);
    }
  }
  return keys;
}

std::optional<DType> dtype_with_code(std::int64_t code) {
  constexpr std::array by_code = {DType::float32, DType::float64, DType::float16, DType::uint8,
                                  DType::int32,   DType::int8,    DType::int64,   DType::boolean,
                                  DType::int16,   DType::uint16,  DType::uint32,  DType::uint64,
                                  DType::bfloat16};
  return code >= 0 && code < std::ssize(by_code) ? std::optional(by_code[code]) : std::nullopt;
}

}  // namespace glueball::mxnet
