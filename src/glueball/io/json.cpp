#include "glueball/io/json.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "glueball/base/fail.h"

namespace glueball::io {
namespace {

/// Builds a `Json` from the parser's events, within the limits.
class Builder final : public nlohmann::json::json_sax_t {
 public:
  Json root;

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t&) override { return false; }
  bool start_array(std::size_t) override { return open(Json::Array()); }
  bool start_object(std::size_t) override { return open(Json::Object()); }
  bool end_array() override { return close(); }

  bool key(std::string& key) override {
    open_.back().get_if<Json::Object>()->push_back({.key = key});
    return true;
  }

  bool end_object() override {
    std::vector<std::string_view> keys;
    for (const Json::Member& member : open_.back().object()) {
      keys.emplace_back(member.key);
    }
    std::sort(keys.begin(), keys.end());
    if (const auto repeated = std::adjacent_find(keys.begin(), keys.end());
        repeated != keys.end()) {
      fail<FormatError>("the name {} appears twice", Json(*repeated).excerpt());
    }
    return close();
  }

  bool parse_error(std::size_t, const std::string&,
                   const nlohmann::json::exception& error) override {
    // The parser's message starts with its own code, and may end with raw bytes of any length.
    std::string_view reason = error.what();
    reason = reason.substr(reason.find(' ') + 1);
    fail<FormatError>("invalid JSON: {}", reason.substr(0, reason.find("; last read")));
  }

 private:
  bool open(Json container) {
    if (open_.size() == max_json_depth) {
      fail<FormatError>("the JSON is nested more than {} deep", max_json_depth);
    }
    open_.push_back(std::move(container));
    return true;
  }

  bool close() {
    Json container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  bool add(Json value) {
    if (++count_ > max_json_values) {
      fail<FormatError>("the JSON has more than {} values", max_json_values);
    }
    if (open_.empty()) {
      root = std::move(value);
    } else if (auto* array = open_.back().get_if<Json::Array>()) {
      array->push_back(std::move(value));
    } else {
      open_.back().get_if<Json::Object>()->back().value = std::move(value);
    }
    return true;
  }

  std::vector<Json> open_;
  std::size_t count_ = 0;
};

std::string quote(const std::string& text) {
  const nlohmann::json value = text;
  try {
    return value.dump();
  } catch (const nlohmann::json::type_error&) {
    fail<FormatError>("{} is not valid UTF-8",
                      value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
  }
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(std::int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(const std::string& value) : value_(value) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json::Json(std::uint64_t value) : value_(value) {
  if (value <= std::numeric_limits<std::int64_t>::max()) {
    value_ = static_cast<std::int64_t>(value);
  }
}

Json Json::parse(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail<FormatError>("this is UTF-16 text; save it as UTF-8");
  }
  Builder builder;
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return std::move(builder.root);
}

void Json::append_to(std::string& text) const {
  const auto append = [&]<class T>(const T& value) {
    if constexpr (std::same_as<T, Array>) {
      text += '[';
      for (const Json& element : value) {
        text += &element == value.data() ? "" : ",";
        element.append_to(text);
      }
      text += ']';
    } else if constexpr (std::same_as<T, Object>) {
      text += '{';
      for (const Member& member : value) {
        text += (&member == value.data() ? "" : ",") + quote(member.key) + ':';
        member.value.append_to(text);
      }
      text += '}';
    } else if constexpr (std::same_as<T, std::string>) {
      text += quote(value);
    } else if constexpr (std::same_as<T, std::monostate>) {
      text += "null";
    } else {
      text += nlohmann::json(value).dump();
    }
  };
  std::visit(append, value_);
}

std::string Json::dump() const {
  std::string text;
  append_to(text);
  return text;
}

std::string Json::excerpt() const {
  std::string text = dump();
  std::size_t length = 100;
  if (text.size() <= length) {
    return text;
  }
  while ((text[length] & 0xC0) == 0x80) {  // Inside a UTF-8 character.
    --length;
  }
  return text.substr(0, length) + "...";
}

template <class T>
const T& Json::expect(std::string_view kind) const {
  if (get_if<T>() == nullptr) {
    fail<FormatError>("expected {}, but found {}", kind, excerpt());
  }
  return *get_if<T>();
}

bool Json::boolean() const { return expect<bool>("true or false"); }

std::int64_t Json::integer() const { return expect<std::int64_t>("an integer that fits int64"); }

double Json::number() const {
  const auto* whole = get_if<std::int64_t>();
  return whole != nullptr ? static_cast<double>(*whole) : expect<double>("a number");
}

const std::string& Json::string() const { return expect<std::string>("a string"); }

const Json::Array& Json::array() const { return expect<Array>("an array"); }

const Json::Object& Json::object() const { return expect<Object>("an object"); }

const Json* Json::find(std::string_view key) const {
  for (const Member& member : object()) {
    if (member.key == key) {
      return &member.value;
    }
  }
  return nullptr;
}

const Json& Json::at(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) {
    fail<FormatError>("\"{}\" is missing from {}", key, excerpt());
  }
  return *value;
}

Dims parse_dims(const Json& array) {
  Dims dims;
  for (const Json& element : array.array()) {
    dims.push_back(element.integer());
  }
  return dims;
}

Dims parse_shape(const Json& array) {
  Dims dims = parse_dims(array);
  try {
    check_shape("shape", dims);
  } catch (const ValueError& error) {
    throw FormatError(error.what());
  }
  return dims;
}

}  // namespace glueball::io
