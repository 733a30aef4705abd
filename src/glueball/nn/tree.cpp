#include "glueball/nn/tree.h"

#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/engine/value.h"
#include "glueball/nn/advice.h"

namespace glueball {
namespace {

// Past this many characters, the remaining items are only counted.
constexpr std::size_t longest_text = 200;

void append_text(const Tree& tree, std::string& text) {
  using Kind = Tree::Kind;
  const Kind kind = tree.kind();
  if (kind != Kind::list && kind != Kind::tuple && kind != Kind::dict) {
    text += to_string(tree);
    return;
  }
  const std::string_view brackets = kind == Kind::list ? "[]" : kind == Kind::tuple ? "()" : "{}";
  const std::size_t count = tree.items().size();
  text += brackets[0];
  for (std::size_t i = 0; i < count; ++i) {
    text += i == 0 ? "" : ", ";
    if (text.size() > longest_text) {
      text += fmt::format("... {} more", count - i);
      break;
    }
    text += kind == Kind::dict ? "'" + tree.keys()[i] + "': " : "";
    append_text(tree[i], text);
  }
  text += kind == Kind::tuple && count == 1 ? "," : "";
  text += brackets[1];
}

}  // namespace

Tree Tree::list(std::vector<Tree> items) {
  Tree tree;
  tree.kind_ = Kind::list;
  tree.items_ = std::move(items);
  return tree;
}

Tree Tree::tuple(std::vector<Tree> items) {
  Tree tree = list(std::move(items));
  tree.kind_ = Kind::tuple;
  return tree;
}

Tree Tree::dict(std::vector<Field> fields) {
  Tree tree;
  tree.kind_ = Kind::dict;
  for (Field& field : fields) {
    if (std::find(tree.keys_.begin(), tree.keys_.end(), field.key) != tree.keys_.end()) {
      fail<KeyError>("dict: the key '{}' is given twice", field.key);
    }
    tree.keys_.push_back(std::move(field.key));
    tree.items_.push_back(std::move(field.value));
  }
  return tree;
}

Tree Tree::opaque(std::shared_ptr<void> object, std::string type) {
  Tree tree(std::move(type));
  tree.kind_ = Kind::opaque;
  tree.object_ = std::move(object);
  return tree;
}

void Tree::expect(bool matches, std::string_view wanted) const {
  if (!matches) {
    fail<TypeError>("expected {}, but got {}", wanted, to_string(*this));
  }
}

bool Tree::boolean() const {
  expect(kind_ == Kind::boolean, "a bool");
  return integer_ != 0;
}

Size Tree::integer() const {
  expect(kind_ == Kind::integer, "an integer");
  return integer_;
}

double Tree::real() const {
  expect(kind_ == Kind::real || kind_ == Kind::integer, "a number");
  return kind_ == Kind::real ? real_ : static_cast<double>(integer_);
}

const std::string& Tree::string() const {
  expect(kind_ == Kind::string, "a string");
  return string_;
}

void* Tree::object() const {
  expect(kind_ == Kind::opaque, "an opaque object");
  return object_.get();
}

const Tensor& Tree::tensor() const {
  if (kind_ != Kind::tensor) {
    fail<TypeError>("expected a tensor, but got {}; {}", to_string(*this), how_to_get_a_tensor);
  }
  return tensor_;
}

const std::vector<Tree>& Tree::items() const {
  expect(kind_ >= Kind::list, "a list, a tuple or a dict");
  return items_;
}

const std::vector<std::string>& Tree::keys() const {
  expect(kind_ == Kind::dict, "a dict");
  return keys_;
}

const Tree& Tree::operator[](std::size_t index) const {
  if (index >= items().size()) {
    fail<IndexError>("there is no item {} in {}", index, to_string(*this));
  }
  return items_[index];
}

const Tree& Tree::operator[](std::string_view key) const {
  const auto found = std::find(keys().begin(), keys().end(), key);
  if (found == keys_.end()) {
    fail<KeyError>("there is no key '{}' in {}", key, to_string(*this));
  }
  return items_[found - keys_.begin()];
}

Tensors Tree::flatten() const {
  Tensors tensors;
  map([&](const Tensor& tensor) -> Tree { return tensors.emplace_back(tensor); });
  return tensors;
}

Tree Tree::unflatten(const Tensors& tensors) const {
  if (const std::size_t places = flatten().size(); places != tensors.size()) {
    fail("unflatten: {} holds {} tensors, but {} were given", to_string(*this), places,
         tensors.size());
  }
  auto next = tensors.begin();
  return map([&](const Tensor& /*old*/) -> Tree { return *next++; });
}

Tree Tree::map(FunctionRef<Tree(const Tensor&)> function) const {
  if (kind_ < Kind::list) {
    return kind_ == Kind::tensor ? function(tensor_) : *this;
  }
  Tree result;
  result.kind_ = kind_;
  result.keys_ = keys_;
  for (const Tree& item : items_) {
    result.items_.push_back(item.map(function));
  }
  return result;
}

std::string to_string(const Tree& tree) {
  switch (tree.kind()) {
    case Tree::Kind::none:
      break;
    case Tree::Kind::boolean:
      return tree.boolean() ? "True" : "False";
    case Tree::Kind::integer:
      return to_string(tree.integer());
    case Tree::Kind::real:
      return fmt::format("{}", tree.real());
    case Tree::Kind::string:
      return "'" + tree.string() + "'";
    case Tree::Kind::tensor:
      return to_string(engine::layout_of(tree.tensor()));
    case Tree::Kind::opaque:
      return "<" + tree.string_ + ">";
    case Tree::Kind::list:
    case Tree::Kind::tuple:
    case Tree::Kind::dict: {
      std::string text;
      append_text(tree, text);
      return text;
    }
  }
  return "None";
}

std::vector<Tree> Arguments::bind(std::string_view who, const std::vector<std::string>& names,
                                  std::size_t optional) const {
  const auto refuse = [&](const std::string& problem) {
    fail<TypeError>("{}: it takes ({}), but {}", who, comma_list(names), problem);
  };
  if (positional.size() > names.size()) {
    refuse(fmt::format("was given {} arguments", positional.size()));
  }
  std::vector<Tree> bound = positional;
  std::vector<bool> given(positional.size(), true);
  bound.resize(names.size());
  given.resize(names.size(), false);
  for (const auto& [key, value] : keywords) {
    const std::size_t i = std::find(names.begin(), names.end(), key) - names.begin();
    if (i == names.size() || given[i]) {
      refuse(fmt::format("was given '{}'{}", key, i == names.size() ? "" : " twice"));
    }
    bound[i] = value;
    given[i] = true;
  }
  for (std::size_t i = 0; i + optional < names.size(); ++i) {
    if (!given[i]) {
      refuse(fmt::format("'{}' is missing", names[i]));
    }
  }
  return bound;
}

}  // namespace glueball
