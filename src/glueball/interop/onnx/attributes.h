#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/engine/tensor.h"

namespace glueball::onnx {

struct AttributeProto;
struct GraphProto;

/// Reads a node's attributes, and notes which were read. One without a fallback is required, and
/// one that is missing or of another type raises `FormatError`.
class Attributes {
 public:
  using Key = std::string_view;

  /// `owner` is the operator's name, for `unsupported`.
  Attributes(std::string owner, std::span<const AttributeProto> values);

  /// Whether the attribute is there. This does not count as reading it.
  bool has(Key key) const;

  /// An integer that is 0 or not.
  bool flag(Key key, bool fallback);

  /// One integer.
  std::int64_t integer(Key key);
  std::int64_t integer(Key key, std::int64_t fallback);
  std::optional<std::int64_t> optional_integer(Key key);
  /// An integer that is an axis or a small count, and so must fit an `int`.
  int axis(Key key);
  int axis(Key key, int fallback);

  /// One float.
  double real(Key key);
  double real(Key key, double fallback);
  std::optional<double> optional_real(Key key);

  /// A list of integers.
  Dims integers(Key key);
  Dims integers(Key key, const Dims& fallback);
  std::optional<Dims> optional_integers(Key key);
  /// A list of floats, or of strings. It is empty if the attribute is absent.
  std::vector<double> reals(Key key);
  std::vector<std::string> texts(Key key);

  /// A dtype's code. One that we lack is refused. Pass it through `Call::actual` before use.
  DType dtype(Key key);
  DType dtype(Key key, DType fallback);
  std::optional<DType> optional_dtype(Key key);

  /// A string as it is.
  std::string text(Key key);
  std::string text(Key key, std::string_view fallback);
  /// One of `supported`, which must be literals. The first is the fallback, and is returned too for
  /// any other value, which is refused.
  std::string_view choice(Key key, std::initializer_list<std::string_view> supported);

  /// A tensor. It is undefined if the attribute is absent, or refused for its dtype.
  Tensor tensor(Key key);
  /// A graph, which is required.
  const GraphProto& graph(Key key);

  /// Counts `keys` as read, for those that change no result.
  void ignore(std::initializer_list<Key> keys);
  /// Keeps the node from running because of this attribute's value.
  void refuse(Key key);
  /// The same for any other reason, as in "the operator 'Foo' with three outputs".
  void refuse_because(std::string reason);
  /// Raises `FormatError` unless `holds`: "the attribute 'KEY' is VALUE, but must be EXPECTED".
  void check(bool holds, Key key, std::string_view expected) const;

  /// What was refused, and each attribute that was not read.
  std::vector<std::string> unsupported() const;

 private:
  const AttributeProto* find(Key key) const;
  const AttributeProto* read(Key key, int type, std::string_view expected);
  void require(Key key) const;

  std::string owner_;
  std::span<const AttributeProto> values_;
  std::vector<bool> read_;
  std::vector<std::string> refusals_;
};

}  // namespace glueball::onnx
