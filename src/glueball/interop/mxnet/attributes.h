#pragma once

#include <map>
#include <set>

#include "glueball/base/dims.h"
#include "glueball/interop/attribute_reader.h"

namespace glueball::mxnet {

/// A node's attributes as a file has them.
using AttributeMap = std::map<std::string, std::string>;

/// Reads attributes in MXNet's spellings. One that is "None" counts as absent, and a mere hint need
/// not be read.
class Attributes : public interop::AttributeReader {
 public:
  /// `owner` is the operator's name, for `unsupported`.
  Attributes(std::string owner, AttributeMap values);

  bool has(Key key) const override;
  /// All of them.
  const AttributeMap& all() const { return values_; }

  /// "True", "false", "1" and so on.
  bool flag(Key key, bool fallback);
  std::optional<bool> optional_flag(Key key);

  /// "3", or Python 2's "3L".
  std::optional<std::int64_t> optional_integer(Key key) override;
  /// An integer whose fallback, for an absent attribute, is not what "None" means.
  std::optional<std::int64_t> optional_integer(Key key, std::int64_t fallback);
  /// "1e-05", "inf" and so on.
  std::optional<double> optional_real(Key key) override;
  /// "float32" and so on.
  std::optional<DType> optional_dtype(Key key) override;

  /// "(1, 2)", "[1,2]", or a bare "3".
  Dims tuple(Key key);
  Dims tuple(Key key, const Dims& fallback);
  std::optional<Dims> optional_tuple(Key key);
  /// A tuple that may hold "None", as `slice` has. It is empty if the attribute is absent.
  std::vector<std::optional<std::int64_t>> tuple_with_gaps(Key key);
  /// A tuple of real numbers.
  std::vector<double> reals(Key key, const std::vector<double>& fallback = {});

  void ignore(std::initializer_list<Key> keys) override;
  void refuse(Key key) override;

 private:
  std::optional<std::string_view> optional_text(Key key) override;
  std::optional<std::string> shown(Key key) const override;
  std::vector<Key> unread() const override;
  std::optional<std::vector<std::string_view>> items(Key key);

  AttributeMap values_;
  std::set<std::string, std::less<>> read_;
};

/// The dtype that has this number in MXNet's files, if any has.
std::optional<DType> dtype_with_code(std::int64_t code);

}  // namespace glueball::mxnet
