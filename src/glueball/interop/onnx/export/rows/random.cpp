#include "glueball/interop/onnx/export/table.h"

namespace glueball::onnx::exporting {
namespace {

// A runtime draws from its own generator, so no node reads a key.
Wires key_row(Builder& b, const Step& s) { return {b.constant(s.results[0])}; }

Wire draw(Builder& b, const char* op, const Wire& shape, DType dtype) {
  return b.add(op, {b.add("Expand", {b.number(0, dtype), shape})});
}

Writer drawing(const char* op) {
  return [=](Builder& b, const Step& s) {
    return Wires{draw(b, op, list_of(b, s.sizes(b, "shape")), s.dtype())};
  };
}

Wires uniform_like_row(Builder& b, const Step& s) {
  return {draw(b, "RandomUniformLike", shape_of(b, s[1]), s.dtype())};
}

Wires integers_row(Builder& b, const Step& s) {
  const double span =
      static_cast<double>(s.integer("high")) - static_cast<double>(s.integer("low"));
  if (span > 0x1p52) {
    return refused("has more values here than a random float tells apart")(b, s);
  }
  const Wire unit = draw(b, "RandomUniformLike", list_of(b, s.sizes(b, "shape")), DType::float64);
  const Wire steps = b.cast(b.add("Mul", {unit, b.number(span, unit.dtype)}), DType::int64);
  const Wire bounded = b.add("Min", {steps, b.number(s.integer("high") - s.integer("low") - 1)});
  return {b.add("Add", {bounded, b.number(s.integer("low"))})};
}

}  // namespace

Rows random_rows() {
  return {
      {"next_random_key", key_row},
      {"random_integers", integers_row},
      {"random_normal", drawing("RandomNormalLike")},
      {"random_uniform", drawing("RandomUniformLike")},
      {"random_uniform_like", uniform_like_row},
  };
}

}  // namespace glueball::onnx::exporting
