#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/dims.h"
#include "glueball/base/dtype.h"

namespace glueball::mxnet {

/// A node's attributes as a file has them.
using AttributeMap = std::map<std::string, std::string>;

/// Reads attributes in MXNet's spellings, and notes which were read. One without a fallback is
/// required, an `optional_` one may be absent or "None", and a malformed one raises `FormatError`.
class Attributes {
 public:
  using Key = std::string_view;

  /// `owner` is the operator's name, for `unsupported`.
  Attributes(std::string owner, AttributeMap values);

  /// Whether the attribute is there and is not "None". This does not count as reading it.
  bool has(Key key) const;
  /// All of them.
  const AttributeMap& all() const { return values_; }

  /// "True", "false", "1" and so on.
  bool flag(Key key, bool fallback);
  std::optional<bool> optional_flag(Key key);

  /// "3", or Python 2's "3L".
  std::int64_t integer(Key key);
  std::int64_t integer(Key key, std::int64_t fallback);
  std::optional<std::int64_t> optional_integer(Key key);
  /// An integer whose fallback, for an absent attribute, is not what "None" means.
  std::optional<std::int64_t> optional_integer(Key key, std::int64_t fallback);

  /// "1e-05", "inf" and so on.
  double real(Key key);
  double real(Key key, double fallback);
  std::optional<double> optional_real(Key key);

  /// "(1, 2)", "[1,2]", or a bare "3".
  Dims tuple(Key key);
  Dims tuple(Key key, const Dims& fallback);
  std::optional<Dims> optional_tuple(Key key);
  /// A tuple that may hold "None", as `slice` has. It is empty if the attribute is absent.
  std::vector<std::optional<std::int64_t>> tuple_with_gaps(Key key);
  /// A tuple of real numbers.
  std::vector<double> reals(Key key, const std::vector<double>& fallback = {});

  /// "float32" and so on. Pass it through `Call::actual` or `TypeInference::actual` before use.
  DType dtype(Key key);
  DType dtype(Key key, DType fallback);
  std::optional<DType> optional_dtype(Key key);

  /// The text as it is.
  std::string text(Key key);
  std::string text(Key key, std::string_view fallback);
  /// One of `supported`, which must be literals. The first is the fallback, and is returned too for
  /// any other value, which is refused.
  std::string_view choice(Key key, std::initializer_list<std::string_view> supported);
  /// The same for a required attribute.
  std::string_view required_choice(Key key, std::initializer_list<std::string_view> supported);

  /// Counts `keys` as read, for those that change no result.
  void ignore(std::initializer_list<Key> keys);
  /// Keeps the node from running because of this attribute's value.
  void refuse(Key key);
  /// The same for any other reason, as in "the operator 'Foo' in a loop".
  void refuse_because(std::string reason);
  /// Raises `FormatError` unless `holds`: "the attribute 'KEY' is 'VALUE', but must be EXPECTED".
  void check(bool holds, Key key, std::string_view expected) const;

  /// What was refused, and each attribute that was not read and is not a mere hint.
  std::vector<std::string> unsupported() const;

 private:
  std::optional<std::string_view> read(Key key);
  void require(Key key) const;
  std::optional<std::vector<std::string_view>> items(Key key);

  std::string owner_;
  AttributeMap values_;
  std::set<std::string, std::less<>> read_;
  std::vector<std::string> refusals_;
};

/// The dtype that has this number in MXNet's files, if any has.
std::optional<DType> dtype_with_code(std::int64_t code);

}  // namespace glueball::mxnet
