#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

namespace glueball {

/// What a block takes and returns: a tensor, a plain value, or any nesting of them.
class Tree {
 public:
  /// What a tree is at its top.
  enum class Kind : std::uint8_t {
    none,
    boolean,
    integer,
    real,
    string,
    tensor,
    opaque,
    list,
    tuple,
    dict
  };
  struct Field;

  /// None.
  Tree() = default;
  /// A tensor, or none if it is undefined.
  Tree(Tensor tensor)
      : kind_(tensor.defined() ? Kind::tensor : Kind::none), tensor_(std::move(tensor)) {}
  /// A bool, an integer or a real, by the type of `number`.
  template <Element T>
  Tree(T number) {
    if constexpr (std::floating_point<T>) {
      kind_ = Kind::real;
      real_ = number;
    } else {
      kind_ = std::same_as<T, bool> ? Kind::boolean : Kind::integer;
      integer_ = number;
    }
  }
  /// An integer.
  Tree(Size size) : kind_(Kind::integer), integer_(size) {}
  /// A string.
  Tree(std::string text) : kind_(Kind::string), string_(std::move(text)) {}
  Tree(const char* text) : Tree(std::string(text)) {}
  /// A list of tensors.
  Tree(const Tensors& tensors) : kind_(Kind::list), items_(tensors.begin(), tensors.end()) {}

  /// `Tree::list({a, b})`.
  static Tree list(std::vector<Tree> items);
  /// `Tree::tuple({a, b})`. It differs from a list only to Python.
  static Tree tuple(std::vector<Tree> items);
  /// `Tree::dict({{"mean", a}, {"scale", b}})`, in that order. A repeated key raises.
  static Tree dict(std::vector<Field> fields);
  /// Another language's object, of the class `type`. Blocks pass it on, and a trace refuses it.
  static Tree opaque(std::shared_ptr<void> object, std::string type);

  /// What this is.
  Kind kind() const { return kind_; }
  /// Whether this is none.
  bool is_none() const { return kind_ == Kind::none; }

  /// The bool. Like each accessor below, it raises if the tree is of another kind.
  bool boolean() const;
  /// The integer.
  Size integer() const;
  /// The real, or the integer as a real.
  double real() const;
  /// The string.
  const std::string& string() const;
  /// The opaque object.
  void* object() const;
  /// The tensor.
  const Tensor& tensor() const;
  operator Tensor() const { return tensor(); }

  /// The items of a list or a tuple, or the values of a dict.
  const std::vector<Tree>& items() const;
  /// The keys of a dict, in the order of `items`.
  const std::vector<std::string>& keys() const;
  /// One of `items`.
  const Tree& operator[](std::size_t index) const;
  /// The value of a dict under `key`.
  const Tree& operator[](std::string_view key) const;

  /// The tensors in the tree, depth first.
  Tensors flatten() const;
  /// This tree with `tensors` in the places of those that `flatten` gives.
  Tree unflatten(const Tensors& tensors) const;
  /// This tree with `function` of each tensor in its place, called in the order of `flatten`.
  Tree map(FunctionRef<Tree(const Tensor&)> function) const;

 private:
  friend std::string to_string(const Tree& tree);

  void expect(bool matches, std::string_view wanted) const;

  Kind kind_ = Kind::none;
  Size integer_;
  double real_ = 0;
  Tensor tensor_;
  std::string string_;
  std::shared_ptr<void> object_;
  std::vector<Tree> items_;
  std::vector<std::string> keys_;
};

/// A tree with a name: an item of a dict, or a keyword argument.
struct Tree::Field {
  std::string key;
  Tree value;
};

/// The tree as Python would write it, with each tensor as its dtype and shape.
std::string to_string(const Tree& tree);

/// The arguments of one call of a block.
struct Arguments {
  std::vector<Tree> positional;
  std::vector<Tree::Field> keywords;

  /// One tree for each of `names`, matched as Python matches arguments. The last `optional` of them
  /// are none if absent. Any other mismatch raises in the name of `who`.
  std::vector<Tree> bind(std::string_view who, const std::vector<std::string>& names,
                         std::size_t optional = 0) const;
};

}  // namespace glueball
