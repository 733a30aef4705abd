#include "glueball/models/hub/settings.h"

#include "glueball/base/fail.h"
#include "glueball/io/file.h"
#include "glueball/models/support.h"

namespace glueball::models::hub {

const io::Json* Settings::find(std::string_view key) const {
  const io::Json* value = config_->find(key);
  return value == nullptr || value->get_if<std::monostate>() != nullptr ? nullptr : value;
}

std::optional<std::int64_t> Settings::integer(std::string_view key, std::int64_t least,
                                              std::int64_t most) const {
  const io::Json* value = find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  const auto* number = value->get_if<std::int64_t>();
  if (number == nullptr || *number < least || *number > most) {
    refuse(key, fmt::format("an integer from {} to {}", least, most));
  }
  return *number;
}

std::optional<std::int64_t> Settings::size(std::string_view key) const {
  return integer(key, 1, max_option_size);
}

double Settings::fraction(std::string_view key, double fallback) const {
  double number = fallback;
  if (const io::Json* value = find(key)) {
    io::locate_errors(key, [&] { number = value->number(); });
  }
  if (number < 0 || number > 1) {
    refuse(key, "a number from 0 to 1");
  }
  return number;
}

bool Settings::flag(std::string_view key, bool fallback) const {
  const io::Json* value = find(key);
  if (value != nullptr && value->get_if<bool>() == nullptr) {
    refuse(key, "true or false");
  }
  return value == nullptr ? fallback : value->boolean();
}

std::string Settings::word(std::string_view key,
                           std::initializer_list<std::string_view> words) const {
  const io::Json* value = find(key);
  if (value == nullptr) {
    return std::string(*words.begin());
  }
  if (const auto* list = value->get_if<io::Json::Array>(); list != nullptr && list->size() == 1) {
    value = list->data();
  }
  std::string known;
  for (const std::string_view word : words) {
    if (const auto* text = value->get_if<std::string>(); text != nullptr && *text == word) {
      return *text;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", word);
  }
  refuse(key, known);
}

void Settings::require(std::string_view key, std::string_view only) const {
  if (const io::Json* value = find(key); value != nullptr && value->dump() != only) {
    refuse(key, only);
  }
}

void Settings::refuse(std::string_view key, std::string_view supported) const {
  const io::Json* value = find(key);
  fail<FormatError>("{} is {}, but Glueball supports only {}", key,
                    value == nullptr ? "not set" : value->excerpt(), supported);
}

}  // namespace glueball::models::hub
