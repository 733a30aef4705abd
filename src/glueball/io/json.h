#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "glueball/base/dims.h"

namespace glueball::io {

/// The deepest nesting that `Json::parse` accepts.
inline constexpr std::size_t max_json_depth = 128;

/// The most values that `Json::parse` accepts, which bounds the memory that a text can claim.
inline constexpr std::size_t max_json_values = 10'000'000;

/// A JSON value whose objects keep their order. It spares the readers of each format the compile
/// time of a JSON library. Whatever is not as a reader expects raises `FormatError`.
class Json {
 public:
  struct Member;
  using Array = std::vector<Json>;
  using Object = std::vector<Member>;

  /// Null.
  Json();
  /// An integer is a `std::uint64_t` only if it does not fit `std::int64_t`. Doubles are finite.
  Json(bool value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(double value);
  Json(std::string_view value);
  Json(const std::string& value);
  Json(const char* value);
  Json(Array value);
  Json(Object value);
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  /// An array of the numbers or strings in `elements`.
  template <class Range>
  static Json array_of(const Range& elements) {
    return Array(elements.begin(), elements.end());
  }

  /// Parses `text`. A key that repeats within an object raises.
  static Json parse(std::string_view text);
  /// The value as text without spaces. A string that is not UTF-8 raises.
  std::string dump() const;
  /// The start of `dump()`, for an error.
  std::string excerpt() const;

  /// The value if it is a `T`, or null.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&value_);
  }
  template <class T>
  T* get_if() {
    return std::get_if<T>(&value_);
  }

  /// The value, which must be of that kind. An integer will do for a `number`.
  bool boolean() const;
  std::int64_t integer() const;
  double number() const;
  const std::string& string() const;
  const Array& array() const;
  const Object& object() const;

  /// An object's member, or null.
  const Json* find(std::string_view key) const;
  /// An object's member, which must be there.
  const Json& at(std::string_view key) const;

 private:
  template <class T>
  const T& expect(std::string_view kind) const;
  void append_to(std::string& text) const;

  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Array,
               Object>
      value_;
};

/// One entry of an object.
struct Json::Member {
  std::string key;
  Json value;
};

/// The integers of an array.
Dims parse_dims(const Json& array);

/// The same, which must be a shape that a tensor can have.
Dims parse_shape(const Json& array);

}  // namespace glueball::io
