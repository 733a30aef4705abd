#include "glueball/symbol/nesting.h"

#include "glueball/base/fail.h"

namespace glueball::symbol {
namespace {

using Kind = Tree::Kind;

bool is_sequence(const Tree& tree) {
  return tree.kind() == Kind::list || tree.kind() == Kind::tuple;
}

bool has_items(const Tree& tree) { return is_sequence(tree) || tree.kind() == Kind::dict; }

std::string item_name(const Tree& tree, std::size_t i, const std::string& name) {
  return name + '.' + (tree.kind() == Kind::dict ? tree.keys()[i] : std::to_string(i));
}

std::string describe(const Tree& nesting) {
  if (is_sequence(nesting)) {
    return fmt::format("a list of {}", nesting.items().size());
  }
  return nesting.kind() == Kind::tensor
             ? "a tensor"
             : to_string(nesting.map([](const Tensor&) -> Tree { return "tensor"; }));
}

bool matches_at_top(const Tree& nesting, const Tree& given) {
  if (is_sequence(nesting)) {
    return is_sequence(given) && given.items().size() == nesting.items().size();
  }
  if (given.kind() != nesting.kind()) {
    return false;
  }
  if (nesting.kind() == Kind::dict) {
    return std::is_permutation(nesting.keys().begin(), nesting.keys().end(), given.keys().begin(),
                               given.keys().end());
  }
  if (nesting.kind() == Kind::integer) {
    return given.integer() == nesting.integer();
  }
  // As text, a NaN equals itself and -0 differs from 0.
  return nesting.kind() == Kind::tensor || to_string(given) == to_string(nesting);
}

void refuse_opaque(const Tree& tree) {
  if (tree.kind() == Kind::opaque) {
    fail<TypeError>(
        "trace: a graph cannot take or return {}; use tensors, numbers, strings and None, in plain "
        "lists, tuples and dicts",
        to_string(tree));
  }
  for (std::size_t i = 0; has_items(tree) && i < tree.items().size(); ++i) {
    refuse_opaque(tree[i]);
  }
}

}  // namespace

Tensor placeholder() { return asarray(false); }

Tree nesting_of(const Tree& tree) {
  refuse_opaque(tree);
  return tree.map([](const Tensor&) -> Tree { return placeholder(); });
}

std::vector<std::string> tensor_names(const Tree& tree, const std::string& name) {
  if (tree.kind() == Kind::tensor) {
    return {name};
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; has_items(tree) && i < tree.items().size(); ++i) {
    const std::vector<std::string> inner = tensor_names(tree[i], item_name(tree, i, name));
    names.insert(names.end(), inner.begin(), inner.end());
  }
  return names;
}

std::optional<std::string> match(const Tree& nesting, const Tree& given, const std::string& name,
                                 Tensors& tensors) {
  if (!matches_at_top(nesting, given)) {
    return fmt::format("'{}' was traced as {}, but is given {}", name, describe(nesting),
                       to_string(given));
  }
  if (nesting.kind() == Kind::tensor) {
    tensors.push_back(given.tensor());
  }
  for (std::size_t i = 0; has_items(nesting) && i < nesting.items().size(); ++i) {
    const Tree& item = is_sequence(nesting) ? given[i] : given[nesting.keys()[i]];
    if (auto difference = match(nesting[i], item, item_name(nesting, i, name), tensors)) {
      return difference;
    }
  }
  return std::nullopt;
}

bool same_nesting(const Tree& a, const Tree& b) {
  if (a.kind() != b.kind() || !matches_at_top(a, b) ||
      (a.kind() == Kind::dict && a.keys() != b.keys())) {
    return false;
  }
  return !has_items(a) ||
         std::equal(a.items().begin(), a.items().end(), b.items().begin(), same_nesting);
}

}  // namespace glueball::symbol
