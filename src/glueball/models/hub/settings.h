#pragma once

#include <initializer_list>
#include <optional>

#include "glueball/io/json.h"

namespace glueball::models::hub {

/// Reads a config.json, in which null is as good as absent. Each `FormatError` names the setting.
class Settings {
 public:
  explicit Settings(const io::Json& config) : config_(&config) {}

  /// The value, or null.
  const io::Json* find(std::string_view key) const;
  /// Whether the setting is there as null, for the rare one where that is not the default.
  bool has_null(std::string_view key) const { return config_->find(key) != find(key); }
  /// An integer from `least` to `most`, if there is one.
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least,
                                      std::int64_t most) const;
  /// A positive integer that a model's option can take, if there is one.
  std::optional<std::int64_t> size(std::string_view key) const;
  /// A number from 0 to 1.
  double fraction(std::string_view key, double fallback) const;
  /// A bool.
  bool flag(std::string_view key, bool fallback) const;
  /// One of `words`, and by default the first. A list of one word counts as that word.
  std::string word(std::string_view key, std::initializer_list<std::string_view> words) const;

  /// Raises unless the setting is absent or is the JSON `only`.
  void require(std::string_view key, std::string_view only) const;
  /// Raises for the setting's value, saying what is `supported`.
  [[noreturn]] void refuse(std::string_view key, std::string_view supported) const;

 private:
  const io::Json* config_;
};

}  // namespace glueball::models::hub
