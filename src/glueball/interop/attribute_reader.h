#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/dtype.h"

namespace glueball::interop {

/// Reads a node's attributes, and notes which were read and what was refused. One without a
/// fallback is required, and a malformed one raises `FormatError`. Each format gives the decoding.
class AttributeReader {
 public:
  using Key = std::string_view;

  virtual ~AttributeReader() = default;

  /// Whether the attribute has a value. This does not count as reading it.
  virtual bool has(Key key) const = 0;

  /// One integer.
  std::int64_t integer(Key key);
  std::int64_t integer(Key key, std::int64_t fallback);
  virtual std::optional<std::int64_t> optional_integer(Key key) = 0;

  /// One real number.
  double real(Key key);
  double real(Key key, double fallback);
  virtual std::optional<double> optional_real(Key key) = 0;

  /// A dtype. Pass it through `Call::actual` or `TypeInference::actual` before use.
  DType dtype(Key key);
  DType dtype(Key key, DType fallback);
  virtual std::optional<DType> optional_dtype(Key key) = 0;

  /// A string as it is.
  std::string text(Key key);
  std::string text(Key key, std::string_view fallback);
  /// One of `supported`, which must be literals. The first is the fallback, and is returned too for
  /// any other value, which is refused.
  std::string_view choice(Key key, std::initializer_list<std::string_view> supported);
  /// The same for a required attribute.
  std::string_view required_choice(Key key, std::initializer_list<std::string_view> supported);

  /// Counts `keys` as read, for those that change no result.
  virtual void ignore(std::initializer_list<Key> keys) = 0;
  /// Keeps the node from running because of this attribute's value.
  virtual void refuse(Key key) = 0;
  /// The same for any other reason, as in "the operator 'Foo' in a loop".
  void refuse_because(std::string reason);
  /// Raises `FormatError` unless `holds`: "the attribute 'KEY' is VALUE, but must be EXPECTED".
  void check(bool holds, Key key, std::string_view expected) const;

  /// What was refused, and each attribute that should have been read and was not.
  std::vector<std::string> unsupported() const;

 protected:
  /// `owner` is the operator's name, for `unsupported`.
  explicit AttributeReader(std::string owner) : owner_(std::move(owner)) {}

  const std::string& owner() const { return owner_; }
  /// Raises `FormatError` unless the attribute has a value.
  void require(Key key) const;

 private:
  virtual std::optional<std::string_view> optional_text(Key key) = 0;
  /// The value as an error shows it, if there is one.
  virtual std::optional<std::string> shown(Key key) const = 0;
  virtual std::vector<Key> unread() const = 0;

  std::string owner_;
  std::vector<std::string> refusals_;
};

}  // namespace glueball::interop
