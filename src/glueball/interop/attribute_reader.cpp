#include "glueball/interop/attribute_reader.h"

#include "glueball/base/fail.h"

namespace glueball::interop {

std::int64_t AttributeReader::integer(Key key) {
  require(key);
  return integer(key, 0);
}

std::int64_t AttributeReader::integer(Key key, std::int64_t fallback) {
  return optional_integer(key).value_or(fallback);
}

double AttributeReader::real(Key key) {
  require(key);
  return real(key, 0);
}

double AttributeReader::real(Key key, double fallback) {
  return optional_real(key).value_or(fallback);
}

DType AttributeReader::dtype(Key key) {
  require(key);
  return dtype(key, DType::float32);
}

DType AttributeReader::dtype(Key key, DType fallback) {
  return optional_dtype(key).value_or(fallback);
}

std::string AttributeReader::text(Key key) {
  require(key);
  return text(key, "");
}

std::string AttributeReader::text(Key key, std::string_view fallback) {
  return std::string(optional_text(key).value_or(fallback));
}

std::string_view AttributeReader::choice(Key key,
                                         std::initializer_list<std::string_view> supported) {
  const std::string_view value = optional_text(key).value_or(*supported.begin());
  const auto* const found = std::find(supported.begin(), supported.end(), value);
  if (found == supported.end()) {
    refuse(key);
    return *supported.begin();
  }
  return *found;
}

std::string_view AttributeReader::required_choice(
    Key key, std::initializer_list<std::string_view> supported) {
  require(key);
  return choice(key, supported);
}

void AttributeReader::refuse_because(std::string reason) { refusals_.push_back(std::move(reason)); }

void AttributeReader::require(Key key) const {
  if (!has(key)) {
    fail<FormatError>("the attribute '{}' is missing", key);
  }
}

void AttributeReader::check(bool holds, Key key, std::string_view expected) const {
  if (!holds) {
    fail<FormatError>("the attribute '{}' is {}, but must be {}", key,
                      shown(key).value_or("missing"), expected);
  }
}

std::vector<std::string> AttributeReader::unsupported() const {
  std::vector<std::string> reasons = refusals_;
  for (const Key key : unread()) {
    reasons.push_back(fmt::format("the attribute '{}' of the operator '{}'", key, owner_));
  }
  return reasons;
}

}  // namespace glueball::interop
