#include "bindings/model/trees.h"

#include "bindings/from_host.h"
#include "bindings/model/classes.h"
#include "bindings/size.h"

namespace glueball::python {
namespace {

/// Turns a list that holds itself into a `RecursionError`.
struct Descent {
  Descent() {
    if (Py_EnterRecursiveCall(" in the arguments or the result of a block") != 0) {
      throw nb::python_error();
    }
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { Py_LeaveRecursiveCall(); }
};

std::vector<Tree> to_items(nb::handle sequence) {
  const Descent descent;
  std::vector<Tree> items;
  for (const nb::handle item : sequence) {
    items.push_back(to_tree(item));
  }
  return items;
}

std::vector<Tree::Field> to_fields(nb::handle dict) {
  const Descent descent;
  std::vector<Tree::Field> fields;
  for (const auto& item : nb::borrow<nb::dict>(dict)) {
    fields.push_back({nb::cast<std::string>(item.first), to_tree(item.second)});
  }
  return fields;
}

bool has_string_keys(nb::handle dict) {
  bool all = true;
  for (const nb::handle key : dict) {
    all = all && PyUnicode_CheckExact(key.ptr());
  }
  return all;
}

bool holds_numbers(nb::handle array) {
  const auto kind = nb::cast<std::string>(array.attr("dtype").attr("kind"));
  return kind.find_first_of("biuf") == 0;
}

nb::list from_items(const std::vector<Tree>& items) {
  nb::list list;
  for (const Tree& item : items) {
    list.append(from_tree(item));
  }
  return list;
}

/// The tree for `None`, a bool, a float, or an int or a string that C++ can hold.
std::optional<Tree> to_plain_value(nb::handle object) {
  if (object.is_none()) {
    return Tree();
  }
  if (PyBool_Check(object.ptr())) {
    return object.ptr() == Py_True;
  }
  if (PyFloat_CheckExact(object.ptr())) {
    return nb::cast<double>(object);
  }
  if (std::int64_t number = 0; PyLong_CheckExact(object.ptr()) && nb::try_cast(object, number)) {
    return number;
  }
  if (const Size* size = size_in(object)) {
    return *size;
  }
  if (std::string text; PyUnicode_CheckExact(object.ptr()) && nb::try_cast(object, text)) {
    return text;
  }
  return std::nullopt;
}

}  // namespace

Tree to_tree(nb::handle object) {
  if (const Tensor* tensor = tensor_in(object)) {
    return *tensor;
  }
  if (std::optional<Tree> value = to_plain_value(object)) {
    return std::move(*value);
  }
  if (PyList_CheckExact(object.ptr())) {
    return Tree::list(to_items(object));
  }
  if (PyTuple_CheckExact(object.ptr())) {
    return Tree::tuple(to_items(object));
  }
  if (PyDict_CheckExact(object.ptr()) && has_string_keys(object)) {
    return Tree::dict(to_fields(object));
  }
  if (is_numpy(object, "ndarray") && holds_numbers(object)) {
    return to_tensor("a block's argument", object);
  }
  if (is_numpy(object, "generic") && holds_numbers(object)) {
    if (std::optional<Tree> value = to_plain_value(object.attr("item")())) {
      return std::move(*value);
    }
  }
  return Tree::opaque(share(object), std::string(class_name(object)));
}

nb::object from_tree(const Tree& tree) {
  switch (tree.kind()) {
    case Tree::Kind::none:
      break;
    case Tree::Kind::boolean:
      return nb::bool_(tree.boolean());
    case Tree::Kind::integer:
      return to_python(tree.integer());
    case Tree::Kind::real:
      return nb::float_(tree.real());
    case Tree::Kind::string:
      return nb::cast(tree.string());
    case Tree::Kind::tensor:
      return to_python(tree.tensor());
    case Tree::Kind::opaque:
      return nb::borrow(static_cast<PyObject*>(tree.object()));
    case Tree::Kind::list:
      return from_items(tree.items());
    case Tree::Kind::tuple:
      return nb::tuple(from_items(tree.items()));
    case Tree::Kind::dict: {
      nb::dict dict;
      for (std::size_t i = 0; i < tree.keys().size(); ++i) {
        dict[nb::cast(tree.keys()[i])] = from_tree(tree[i]);
      }
      return dict;
    }
  }
  return nb::none();
}

Arguments to_arguments(nb::handle positional, nb::handle keywords) {
  return {.positional = to_items(positional), .keywords = to_fields(keywords)};
}

nb::tuple positional_of(const Arguments& arguments) {
  return nb::tuple(from_items(arguments.positional));
}

nb::dict keywords_of(const Arguments& arguments) {
  nb::dict keywords;
  for (const Tree::Field& field : arguments.keywords) {
    keywords[nb::cast(field.key)] = from_tree(field.value);
  }
  return keywords;
}

}  // namespace glueball::python
