#include "glueball/interop/native/values.h"

#include <cmath>
#include <limits>

#include "glueball/base/fail.h"
#include "glueball/io/file.h"
#include "glueball/symbol/nesting.h"

namespace glueball::native {
namespace {

using io::Json;

/// JSON has no numbers for NaN and the infinities, so those are strings.
Json write_real(double value) {
  if (std::isfinite(value)) {
    return value;
  }
  return std::string(std::signbit(value) ? "-" : "") + (std::isnan(value) ? "nan" : "inf");
}

std::optional<double> read_special(const Json& json) {
  using Limits = std::numeric_limits<double>;
  if (const auto* text = json.get_if<std::string>()) {
    for (const double value :
         {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN()}) {
      if (*text == write_real(value).string()) {
        return value;
      }
    }
  }
  return std::nullopt;
}

double read_real(const Json& json) {
  const std::optional<double> special = read_special(json);
  return special ? *special : json.number();
}

Json tagged(const char* tag, Json value) {
  Json::Object object;
  object.push_back({tag, std::move(value)});
  return object;
}

class AttributeWriter final : public engine::FieldVisitor {
 public:
  Json::Object members;

  void operator()(std::string_view name, bool& value) override { add(name, value); }
  void operator()(std::string_view name, std::int64_t& value) override { add(name, value); }
  void operator()(std::string_view name, double& value) override { add(name, write_real(value)); }
  void operator()(std::string_view name, DType& value) override { add(name, to_string(value)); }
  void operator()(std::string_view name, Dims& value) override { add(name, Json::array_of(value)); }
  void operator()(std::string_view name, Size& value) override { add(name, std::int64_t{value}); }
  void operator()(std::string_view name, Shape& value) override {
    add(name, Json::array_of(value.dims()));
  }

 private:
  void add(std::string_view name, Json value) {
    members.push_back({std::string(name), std::move(value)});
  }
};

class AttributeReader final : public engine::FieldVisitor {
 public:
  AttributeReader(const Json& json, FunctionRef<void(const Json&)> on_size_operand)
      : json_(json), on_size_operand_(on_size_operand) {}

  /// The attributes that the operator has.
  std::vector<std::string_view> known;

  void operator()(std::string_view name, bool& value) override {
    read(name, [&](const Json& json) { value = json.boolean(); });
  }
  void operator()(std::string_view name, std::int64_t& value) override {
    read(name, [&](const Json& json) { value = json.integer(); });
  }
  void operator()(std::string_view name, double& value) override {
    read(name, [&](const Json& json) { value = read_real(json); });
  }
  void operator()(std::string_view name, DType& value) override {
    read(name, [&](const Json& json) { value = parse_dtype(json.string()); });
  }
  void operator()(std::string_view name, Dims& value) override {
    read(name, [&](const Json& json) { value = io::parse_dims(json); });
  }
  void operator()(std::string_view name, Size& value) override {
    read(name, [&](const Json& json) { value = read_size(json); });
  }
  void operator()(std::string_view name, Shape& value) override {
    read(name, [&](const Json& json) {
      value.clear();
      for (const Json& size : json.array()) {
        value.push_back(read_size(size));
      }
    });
  }

 private:
  void read(std::string_view name, FunctionRef<void(const Json&)> assign) {
    known.push_back(name);
    if (const Json* value = json_.find(name)) {
      io::locate_errors(name, [&] { assign(*value); });
    }
  }

  // Any term marks the size as dynamic.
  Size read_size(const Json& json) {
    if (json.get_if<std::string>() == nullptr) {
      return json.integer();
    }
    on_size_operand_(json);
    return Size::symbolic(0, 1);
  }

  const Json& json_;
  FunctionRef<void(const Json&)> on_size_operand_;
};

Tree read_tagged(const Json::Member& member, FunctionRef<void(const Json&)> on_tensor) {
  if (member.key == "tensor") {
    on_tensor(member.value);
    return symbol::placeholder();
  }
  if (member.key == "real") {
    return read_real(member.value);
  }
  if (member.key == "tuple") {
    return Tree::tuple(read_tree(member.value, on_tensor).items());
  }
  if (member.key != "dict") {
    fail<FormatError>("'{}' is none of tensor, real, tuple and dict", member.key);
  }
  std::vector<Tree::Field> fields;
  for (const auto& [key, value] : member.value.object()) {
    fields.push_back({key, read_tree(value, on_tensor)});
  }
  return Tree::dict(std::move(fields));
}

}  // namespace

Json write_scalar(const Tensor& scalar) {
  switch (scalar.dtype()) {
    case DType::boolean:
      return scalar.item<bool>();
    case DType::int64:
      return scalar.item<std::int64_t>();
    case DType::uint64:
      return scalar.item<std::uint64_t>();
    default:
      return write_real(scalar.item<double>());
  }
}

std::optional<Tensor> read_scalar(const Json& json) {
  if (const auto* value = json.get_if<bool>()) {
    return engine::weak_scalar(*value);
  }
  if (const auto* value = json.get_if<std::int64_t>()) {
    return engine::weak_scalar(*value);
  }
  if (const auto* value = json.get_if<std::uint64_t>()) {
    return engine::weak_scalar(*value);
  }
  if (json.get_if<double>() != nullptr || read_special(json)) {
    return engine::weak_scalar(read_real(json));
  }
  return std::nullopt;
}

Json write_attributes(const symbol::Primitive& primitive, std::span<const Json> size_operands) {
  AttributeWriter writer;
  primitive.op().read_fields(primitive.attributes(), writer);
  auto operand = size_operands.begin();
  for (const symbol::Primitive::SizeSlot& slot : primitive.size_slots()) {
    Json& value =
        std::find_if(writer.members.begin(), writer.members.end(), [&](const auto& member) {
          return member.key == slot.attribute;
        })->value;
    (slot.index ? (*value.get_if<Json::Array>())[*slot.index] : value) = *operand++;
  }
  return std::move(writer.members);
}

engine::WordBuffer read_attributes(const engine::Op& op, const Json& json,
                                   FunctionRef<void(const Json&)> on_size_operand,
                                   Unsupported& unsupported) {
  AttributeReader reader(json, on_size_operand);
  engine::WordBuffer words = op.write_fields(reader);
  for (const Json::Member& member : json.object()) {
    if (std::find(reader.known.begin(), reader.known.end(), member.key) == reader.known.end()) {
      unsupported.add(fmt::format("the attribute '{}' of {}", member.key, op.name));
    }
  }
  return words;
}

Json write_tree(const Tree& tree, FunctionRef<Json()> next_tensor) {
  switch (tree.kind()) {
    case Tree::Kind::none:
    case Tree::Kind::opaque:  // No symbol holds one.
      return {};
    case Tree::Kind::boolean:
      return tree.boolean();
    case Tree::Kind::integer:
      return std::int64_t{tree.integer()};
    case Tree::Kind::real:
      return tagged("real", write_real(tree.real()));
    case Tree::Kind::string:
      return tree.string();
    case Tree::Kind::tensor:
      return tagged("tensor", next_tensor());
    case Tree::Kind::dict: {
      Json::Object members;
      for (const Tree& item : tree.items()) {
        members.push_back({tree.keys()[members.size()], write_tree(item, next_tensor)});
      }
      return tagged("dict", std::move(members));
    }
    case Tree::Kind::list:
    case Tree::Kind::tuple:
      break;
  }
  Json::Array items;
  for (const Tree& item : tree.items()) {
    items.push_back(write_tree(item, next_tensor));
  }
  return tree.kind() == Tree::Kind::tuple ? tagged("tuple", std::move(items)) : std::move(items);
}

Tree read_tree(const Json& json, FunctionRef<void(const Json&)> on_tensor) {
  if (const auto* array = json.get_if<Json::Array>()) {
    std::vector<Tree> items;
    for (const Json& item : *array) {
      items.push_back(read_tree(item, on_tensor));
    }
    return Tree::list(std::move(items));
  }
  if (const auto* object = json.get_if<Json::Object>(); object != nullptr && object->size() == 1) {
    return read_tagged(object->front(), on_tensor);
  }
  if (const auto* value = json.get_if<bool>()) {
    return *value;
  }
  if (const auto* value = json.get_if<std::string>()) {
    return *value;
  }
  return json.get_if<std::monostate>() != nullptr ? Tree() : Tree(json.integer());
}

}  // namespace glueball::native
