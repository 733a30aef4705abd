#include "glueball/interop/onnx/export/step.h"

#include <bit>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"

namespace glueball::onnx::exporting {
namespace {

bool is_constant(const Value& value) { return value.is_constant; }

}  // namespace

const Step* Value::made_by(std::string_view op) const {
  return origin != nullptr && origin->op().name == op ? origin : nullptr;
}

Attributes::Attributes(const engine::Op& op, Shape words) : op_(op), words_(std::move(words)) {
  engine::WordBuffer plain;
  for (const Size word : words_) {
    plain.push_back(word.untraced());
  }
  fields_ = symbol::AttributeList(op, plain).fields();
}

const symbol::AttributeList::Field& Attributes::field(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &symbol::AttributeList::Field::name);
  if (found == fields_.end()) {
    fail<KeyError>("{}: it has no attribute '{}'", op_.name, name);
  }
  return *found;
}

double Attributes::real(std::string_view name) const {
  return std::bit_cast<double>(integer(name));
}

Shape Attributes::shape(std::string_view name) const {
  const Size* first = words_.begin() + field(name).first;
  return {first, first + field(name).count};
}

Values Step::sizes(Builder& b, std::string_view name) const {
  Values values;
  for (const Size size : shape(name)) {
    values.push_back(constant_value(b, engine::weak_scalar(size)));
  }
  for (const auto& [word, value] : dynamic_words) {
    if (const int index = word - field(name).first; index >= 0 && index < std::ssize(values)) {
      values[index] = value;
    }
  }
  return values;
}

Value constant_value(Builder& b, const Tensor& tensor) {
  Value value{b.constant(tensor), tensor};
  for (const std::int64_t size : engine::layout_of(tensor).dims) {
    value.extents.push_back({.value = size});
  }
  value.identity = symbol::Extent::fixed;
  value.is_constant = true;
  return value;
}

Wire list_of(Builder& b, const Values& sizes) {
  Wires parts;
  for (auto size = sizes.begin(); size != sizes.end() || parts.empty();) {
    Dims run;
    for (const auto end = std::find_if_not(size, sizes.end(), is_constant); size != end; ++size) {
      run.push_back(size->example.item<std::int64_t>());
    }
    parts.push_back(run.empty() && size != sizes.end()
                        ? b.add("Unsqueeze", {*size++, b.integers({0})})
                        : b.integers(run));
  }
  return parts.size() == 1 ? parts[0] : b.add("Concat", parts, {{"axis", 0}});
}

Wire shape_of(Builder& b, const Value& x, int first, int end) {
  Dims sizes;
  for (int axis = first; axis < end; ++axis) {
    if (!x.is_fixed(axis)) {
      return end - first == x.rank() ? b.add("Shape", {x})
                                     : b.add("Shape", {x}, {{"start", first}, {"end", end}});
    }
    sizes.push_back(x.extents[axis].value);
  }
  return b.integers(sizes);
}

Wire size_of(Builder& b, const Value& x, int axis) {
  return x.is_fixed(axis) ? b.number(x.extents[axis].value)
                          : b.add("Gather", {b.add("Shape", {x}), b.number(axis)});
}

Wire transposed(Builder& b, const Wire& x, const Dims& order) {
  return std::is_sorted(order.begin(), order.end()) ? x
                                                    : b.add("Transpose", {x}, {{"perm", order}});
}

DType working_dtype(DType dtype) {
  if (is_floating(dtype)) {
    return dtype == DType::bfloat16 ? DType::float32 : dtype;
  }
  if (dtype == DType::uint32) {
    return DType::int64;
  }
  return glueball::size_of(dtype) < 4 ? DType::int32 : dtype;
}

DType wrapping_dtype(DType dtype) {
  return dtype == DType::uint64 ? DType::int64 : working_dtype(dtype);
}

}  // namespace glueball::onnx::exporting
