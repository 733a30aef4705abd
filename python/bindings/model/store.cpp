#include <nanobind/stl/vector.h>

#include "bindings/model/params.h"
#include "bindings/model/parts.h"
#include "bindings/model/store_files.h"
#include "glueball/base/fail.h"
#include "glueball/base/printable.h"

namespace glueball::python {
namespace {

constexpr nb::call_guard<ReleaseGil> released;

using Items = nb::typed<nb::list, nb::typed<nb::tuple, nb::str, Parameter>>;

Items to_items(const std::vector<NamedParameter>& named) {
  Items items;
  for (const auto& [name, parameter] : named) {
    items.append(nb::make_tuple(name, parameter));
  }
  return items;
}

/// Binds what a store and a path both offer.
template <class T>
void bind_subtree(nb::class_<T>& type) {
  type.def(
      "__truediv__", [](const T& self, const std::string& name) { return self / name; },
      nb::is_operator(), "The place called `name` below this one, which need not exist yet.");
  type.def(
      "get", [](const T& self, const std::string& name) { return self.get(name); }, "name"_a,
      "The parameter called `name`, or None.");
  type.def("cast", &T::cast, "dtype"_a, released,
           "Converts every float parameter to the float `dtype`.");
  const auto def_freezing = [&](const char* name, void (T::*change)(const FreezeOptions&) const,
                                const char* doc) {
    const auto method = [change](const T& self, bool weights, bool state) {
      (self.*change)({.weights = weights, .state = state});
    };
    type.def(name, method, nb::kw_only(), "weights"_a = true, "state"_a = false, doc);
  };
  def_freezing("freeze", &T::freeze,
               "Stops training from changing the weights, state such as running statistics, or "
               "both.");
  def_freezing("unfreeze", &T::unfreeze, "Undoes `freeze`.");
  type.def(
      "set_grad_req",
      [](const T& self, const std::string& word) { self.set_grad_req(to_request(word)); },
      "grad_req"_a,
      "Sets what `backward` does with each gradient: \"write\", \"add\" or \"null\".");
  type.def("set_learning_rate_multiplier", &T::set_learning_rate_multiplier, "multiplier"_a,
           "Sets what a `Trainer` multiplies the learning rate by, for each parameter.");
  type.def("set_weight_decay_multiplier", &T::set_weight_decay_multiplier, "multiplier"_a,
           "Sets what a `Trainer` multiplies the weight decay by, for each parameter.");
}

void bind_mapping(nb::class_<ParameterStore>& type) {
  type.def("__getitem__",
           [](const ParameterStore& self, const std::string& name) { return self[name]; });
  type.def("__contains__", [](const ParameterStore& self, const std::string& name) {
    return self.get(name).has_value();
  });
  type.def("__len__", [](const ParameterStore& self) { return self.items().size(); });
  type.def("__iter__", [](const ParameterStore& self) {
    return nb::typed<nb::iterator, nb::str>(nb::iter(nb::cast(self.names())));
  });
  type.def("names", &ParameterStore::names,
           "Every name: depth first, and in the order of creation at each level.");
  type.def("keys", &ParameterStore::names, "The same as `names`.");
  type.def(
      "items", [](const ParameterStore& self) { return to_items(self.items()); },
      "Every name with its parameter.");
  type.def(
      "slots", [](const ParameterStore& self) { return to_items(self.slots()); },
      "Every parameter once, under the first of its names.");
  type.def(
      "values",
      [](const ParameterStore& self) {
        nb::typed<nb::list, Parameter> values;
        for (const NamedParameter& item : self.items()) {
          values.append(item.parameter);
        }
        return values;
      },
      "The parameter of each name, so a shared one more than once.");
}

void bind_parts(nb::class_<ParameterStore>& type) {
  type.def(
      "select",
      [](const ParameterStore& self, const std::string& pattern) { return self.select(pattern); },
      "pattern"_a,
      "A store of the parameters that `pattern` matches, or matches a place above.\n\n"
      "`*` and `?` match within a component, and `**` any components: \"**.bias\". No match "
      "raises.");
  type.def("clone", &ParameterStore::clone,
           "A store with the same names over copies of the parameters. Ties are kept.");
  type.def("merge", &ParameterStore::merge, "other"_a,
           "Shares each parameter of `other` under its name there. A clash raises and adds none.");
}

void bind_path(nb::class_<Path>& type) {
  nb::class_<Path::Entry> entry(type, "Entry", "A name that may or may not have a parameter.");
  def_with_parameter_options(
      entry, "or_create",
      [](const Path::Entry& self, const Shape& shape, const Initializer& init, DType dtype,
         const std::string& kind, const std::string& grad_req, bool full_precision) {
        return self.or_create(shape,
                              parameter_options(init, dtype, kind, grad_req, full_precision));
      },
      "The parameter that is there, which must have that shape and dtype, or else a new one.",
      "shape"_a);
  def_with_parameter_options(
      type, "create",
      [](const Path& self, const std::string& name, const Shape& shape, const Initializer& init,
         DType dtype, const std::string& kind, const std::string& grad_req, bool full_precision) {
        return self.create(name, shape,
                           parameter_options(init, dtype, kind, grad_req, full_precision));
      },
      "A new `Parameter` called `name`, which must be free.\n\n"
      "After `reuse` it must be taken instead, by one of that shape and dtype, which is returned.",
      "name"_a, "shape"_a);
  type.def(
      "constant",
      [](const Path& self, const std::string& name, const Tensor& value) {
        return self.constant(name, value);
      },
      "name"_a, "value"_a, released,
      "`create` for state that starts as `value`: it is saved, loaded and cast, but never "
      "trained.");
  type.def(
      "entry", [](const Path& self, const std::string& name) { return self.entry(name); }, "name"_a,
      "The place for a parameter called `name`, whether or not there is one.");
  type.def(
      "share",
      [](const Path& self, const std::string& name, const Parameter& parameter) {
        self.share(name, parameter);
      },
      "name"_a, "parameter"_a, "Gives `parameter` the further name `name`.");
  type.def("reuse", &Path::reuse,
           "The same place, where `create`, and so a layer, takes the parameters that exist.");
  type.def("store", &Path::store, "The tree below this place, with names that start from here.");
  type.def_prop_ro("reuses", &Path::reuses, "Whether it, or a path above it, came from `reuse`.");
  type.def_prop_ro("name", &Path::name, "The components from the top, joined by dots.");
  type.def("__repr__", [](const Path& self) {
    return fmt::format("Path('{}'){}", self.name(), self.reuses() ? ".reuse()" : "");
  });
  def_in_python(type, "__reduce__", "glueball._params", "reduce_path",
                "def __reduce__(self) -> tuple[typing.Any, ...]");
  bind_subtree(type);
}

}  // namespace

void bind_store(nb::module_& module) {
  nb::class_<Path> path(module, "Path",
                        "A place in a `ParameterStore`, such as `store / \"encoder\"`.\n\n"
                        "It stands for whole components: \"layer1\" has no \"layer10\" in it.",
                        nb::is_final());
  nb::class_<ParameterStore> type(
      module, "ParameterStore",
      "A tree of names over parameters, such as \"encoder.0.weight\". It reads like a dict.\n\n"
      "One parameter may have many names. It is updated once and saved once.",
      nb::is_final());
  type.def(nb::init<>());
  type.def("root", &ParameterStore::root, "The top of the tree, where parameters are created.");
  type.def(
      "mount",
      [](const ParameterStore& self, const std::string& name, const ParameterStore& other) {
        self.mount(name, other);
      },
      "name"_a, "other"_a, "Makes the tree of `other` appear under `name`. Nothing is copied.");
  type.def(
      "remove", [](const ParameterStore& self, const std::string& name) { self.remove(name); },
      "name"_a, "Takes `name`, and all that is under it, out of the tree.");
  type.def("tie_to", &ParameterStore::tie_to, "other"_a, released,
           "Ties each parameter to the one of the same name in `other`, which must have them all.");
  type.def("__repr__", [](const ParameterStore& self) {
    std::string lines;
    for (const auto& [name, parameter] : self.items()) {
      lines += fmt::format("\n  {}: {}", printable(name), to_string(parameter));
    }
    return fmt::format("ParameterStore({}{})", lines, lines.empty() ? "" : "\n");
  });
  def_in_python(type, "__reduce__", "glueball._params", "reduce_store",
                "def __reduce__(self) -> tuple[typing.Any, ...]");
  bind_subtree(type);
  bind_mapping(type);
  bind_parts(type);
  bind_store_files(module, type);
  bind_path(path);
}

}  // namespace glueball::python
