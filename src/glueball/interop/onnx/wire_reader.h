#pragma once

#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/fail.h"

namespace glueball::onnx {

/// Walks the fields of one message. Protozero only asserts a field's wire type, and this checks it.
template <class Field>
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, past the present one if that was not read.
  bool next() {
    if (is_unread_) {
      reader_.skip();
    }
    is_unread_ = reader_.next();
    return is_unread_;
  }
  Field field() const { return static_cast<Field>(reader_.tag()); }

  std::int64_t integer() { return as(Wire::varint).get_int64(); }
  float real() { return as(Wire::fixed32).get_float(); }
  /// The contents of a string or of an inner message, which stay in the caller's memory.
  std::string_view bytes() {
    const protozero::data_view view = as(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  std::string text() { return std::string(bytes()); }

  /// Appends the numbers of a repeated field, packed or not.
  template <class List>
  void append_integers(List& list) {
    if (reader_.wire_type() != Wire::length_delimited) {
      list.push_back(integer());
      return;
    }
    for (const std::int64_t value : as(Wire::length_delimited).get_packed_int64()) {
      list.push_back(value);
    }
  }
  template <std::floating_point T>
  void append_reals(std::vector<T>& list) {
    if (reader_.wire_type() != Wire::length_delimited) {
      list.push_back(sizeof(T) == 4 ? real() : static_cast<T>(as(Wire::fixed64).get_double()));
      return;
    }
    const std::string_view packed = bytes();
    if (packed.size() % sizeof(T) != 0) {
      fail<FormatError>("the file is damaged: a list of floats has {} bytes", packed.size());
    }
    const std::size_t start = list.size();
    list.resize(start + packed.size() / sizeof(T));
    std::copy(packed.begin(), packed.end(), reinterpret_cast<char*>(list.data() + start));
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& as(Wire type) {
    if (reader_.wire_type() != type) {
      fail<FormatError>("the file is damaged: field {} has the wire type {} instead of {}",
                        reader_.tag(), static_cast<int>(reader_.wire_type()),
                        static_cast<int>(type));
    }
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace glueball::onnx
