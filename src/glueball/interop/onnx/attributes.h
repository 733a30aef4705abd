#pragma once

#include <span>

#include "glueball/engine/tensor.h"
#include "glueball/interop/attribute_reader.h"

namespace glueball::onnx {

struct AttributeProto;
struct GraphProto;

/// Reads the attributes of an ONNX node. One of another type than is asked for is malformed.
class Attributes : public interop::AttributeReader {
 public:
  /// `owner` is the operator's name, for `unsupported`.
  Attributes(std::string owner, std::span<const AttributeProto> values);

  bool has(Key key) const override;

  std::optional<std::int64_t> optional_integer(Key key) override;
  std::optional<double> optional_real(Key key) override;
  /// A dtype's code. One that we lack is refused.
  std::optional<DType> optional_dtype(Key key) override;

  /// An integer that is 0 or not.
  bool flag(Key key, bool fallback);
  /// An integer that is an axis or a small count, and so must fit an `int`.
  int axis(Key key);
  int axis(Key key, int fallback);

  /// A list of integers.
  Dims integers(Key key);
  Dims integers(Key key, const Dims& fallback);
  std::optional<Dims> optional_integers(Key key);
  /// A list of floats, or of strings. It is empty if the attribute is absent.
  std::vector<double> reals(Key key);
  std::vector<std::string> texts(Key key);

  /// A tensor. It is undefined if the attribute is absent, or refused for its dtype.
  Tensor tensor(Key key);
  /// A graph, which is required.
  const GraphProto& graph(Key key);

  void ignore(std::initializer_list<Key> keys) override;
  void refuse(Key key) override;

 private:
  std::optional<std::string_view> optional_text(Key key) override;
  std::optional<std::string> shown(Key key) const override;
  std::vector<Key> unread() const override;
  const AttributeProto* find(Key key) const;
  const AttributeProto* read(Key key, int type, std::string_view expected);

  std::span<const AttributeProto> values_;
  std::vector<bool> read_;
};

}  // namespace glueball::onnx
