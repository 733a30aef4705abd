#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/define.h"
#include "bindings/model/classes.h"
#include "bindings/model/model_files.h"
#include "bindings/model/parts.h"
#include "glueball/base/fail.h"
#include "glueball/base/printable.h"
#include "glueball/interop/model_file.h"
#include "glueball/interop/mxnet/table.h"
#include "glueball/interop/native/symbol_reader.h"
#include "glueball/interop/native/symbol_writer.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::python {
namespace {

using symbol::Variable;

/// `Symbol::*method` of the values that the keywords give.
template <class Given, class Result>
Result with_keywords(const Symbol& self, Result (Symbol::*method)(const Given&) const,
                     const nb::kwargs& keywords) {
  Given given;
  for (const auto& [key, value] : keywords) {
    const auto name = nb::cast<std::string>(key);
    if (!load(value, given[name])) {
      fail<TypeError>("'{}' must be {}, not {}", name,
                      std::same_as<Given, symbol::DTypes> ? "a dtype" : "a shape",
                      class_name(value));
    }
  }
  const ReleaseGil released;
  return (self.*method)(given);
}

template <class T>
nb::object to_tuple(const symbol::Inferred<T>& inferred) {
  return result_class("Inferred")(inferred.arguments, inferred.outputs, inferred.auxiliary_states);
}

Symbol output_at(const Symbol& self, std::int64_t index) {
  const std::vector<std::string> names = self.list_outputs();
  if (index < -std::ssize(names) || index >= std::ssize(names)) {
    fail<IndexError>("the symbol has {} outputs, and so no output {}", names.size(), index);
  }
  return self[names[index < 0 ? index + std::ssize(names) : index]];
}

Symbol load_symbol(nb::handle file, const std::optional<CustomOperators>& custom_operators,
                   bool legacy_pooling) {
  const ModelFile model(file);
  const GraphOptions options = graph_options(custom_operators, legacy_pooling);
  const ReleaseGil released;
  if (model.path() != nullptr) {
    return symbol::load(*model.path(), options);
  }
  std::optional<Symbol> graph;
  model.open([&](std::istream& stream) { graph = symbol::load(stream, options); });
  return *graph;
}

/// The graph in our format, its constants, parameters with no values, and what its dtypes stand
/// for.
using State = std::tuple<std::string, Tensors, ParameterStore, std::vector<DType>>;

State get_state(const Symbol& self) try {
  const native::WrittenSymbol written = native::write_symbol(self);
  const ParameterStore parameters;
  for (const Variable& variable : self.parameters()) {
    parameters.root().share(variable.name, make_parameter(variable));
  }
  std::vector<DType> dtypes(all_dtypes.size());
  std::transform(all_dtypes.begin(), all_dtypes.end(), dtypes.begin(), self.definition().dtypes);
  return {written.json.dump(), written.constants, parameters, dtypes};
} catch (const ValueError&) {
  fail<TypeError>("a graph from another format cannot be pickled; pickle its glueball.trace");
}

void set_state(Symbol* self, const State& state) {
  const auto& [json, constants, parameters, dtypes] = state;
  native::Unsupported unsupported;
  symbol::Definition definition =
      read_symbol(io::Json::parse(json), parameters, constants, unsupported).definition();
  for (std::size_t i = 0; i < all_dtypes.size(); ++i) {
    definition.dtypes.replace(all_dtypes[i], dtypes.at(i));
  }
  new (self) Symbol(std::move(definition));
}

void bind_variable(nb::module_& module) {
  nb::class_<Variable>(module, "Variable", "An input or a parameter of a `Symbol`.")
      .def_ro("name", &Variable::name)
      .def_prop_ro(
          "dtype", [](const Variable& self) { return self.dtype; },
          "None if nothing states or implies one.")
      .def_prop_ro(
          "shape", [](const Variable& self) { return self.shape; },
          "With -1 on an axis of any size, or None if even the rank is free.")
      .def_ro("axis_names", &Variable::axis_names, "Empty, or with the name of each dynamic axis.")
      .def("__repr__", [](const Variable& self) {
        return printable(fmt::format("<Variable {}: {}>", self.name, to_string(self)));
      });
  module.def(
      "var",
      [](std::string name, std::optional<DType> dtype, std::optional<Dims> shape) {
        return symbol::var(std::move(name), {.dtype = dtype, .shape = std::move(shape)});
      },
      "name"_a, nb::kw_only(), "dtype"_a = nb::none(), "shape"_a = nb::none(),
      "Names an input for `SymbolBlock`.\n\n"
      "A shape gives the parameters theirs at once instead of at the first call. Others still "
      "run.");
}

void bind_inference(nb::class_<Symbol>& type) {
  type.def(
          "infer_type",
          [](const Symbol& self, const nb::kwargs& dtypes) {
            return to_tuple(with_keywords(self, &Symbol::infer_type, dtypes));
          },
          nb::sig("def infer_type(self, /, **dtypes: glueball.typing.DTypeLike) -> "
                  "glueball._results.Inferred"),
          "The dtypes that follow from those given by name, and then from those that the graph "
          "states.\n\nIt needs no shapes. A conflict raises, and what nothing decides is None.")
      .def(
          "infer_shape",
          [](const Symbol& self, const nb::kwargs& shapes) {
            return to_tuple(with_keywords(self, &Symbol::infer_shape, shapes));
          },
          nb::sig("def infer_shape(self, /, **shapes: glueball.typing.Ints) -> "
                  "glueball._results.Inferred"),
          "The shapes that follow from those given by name and from those that the graph "
          "states.\n\nA conflict raises. An unknown size is -1, and an unknown rank None.")
      .def(
          "to_dot",
          [](const Symbol& self, const nb::kwargs& shapes) {
            return with_keywords(self, &Symbol::to_dot, shapes);
          },
          nb::sig("def to_dot(self, /, **shapes: glueball.typing.Ints) -> str"),
          "A drawing in Graphviz's language, with the shapes that follow from those given.");
}

}  // namespace

void bind_symbol(nb::module_& module) {
  bind_variable(module);
  nb::class_<Symbol> type(module, "Symbol",
                          "What a model computes, without its weights. `SymbolBlock` runs one.");
  type.def("list_arguments", &Symbol::list_arguments,
           "The inputs, and the parameters that are trained.")
      .def("list_auxiliary_states", &Symbol::list_auxiliary_states,
           "The parameters that are state, such as running statistics.")
      .def("list_outputs", &Symbol::list_outputs, "The tensors in a prediction.")
      .def("list_unsupported", &Symbol::list_unsupported,
           "Each operator or attribute that keeps the graph from running.")
      .def("get_internals", &Symbol::get_internals,
           "The same graph with every value that has a name as an output.")
      .def("__getitem__", &Symbol::operator[], "name"_a,
           "The part of the graph that computes an output or an inner value.")
      .def("__getitem__", output_at, "index"_a)
      .def("__len__", [](const Symbol& self) { return self.list_outputs().size(); })
      .def("__getstate__", get_state)
      .def("__setstate__", set_state)
      .def("__reduce__", reduce_to_state)
      .def("__copy__", [](const Symbol& self) { return self; })
      .def("__deepcopy__", [](const Symbol& self, nb::handle /*memo*/) { return self; })
      .def("__repr__", [](const Symbol& self) {
        return fmt::format("<Symbol {}>", nb::repr(nb::cast(self.list_outputs())).c_str());
      });
  bind_inference(type);
  module.def("group", &Symbol::group, "symbols"_a,
             "The outputs of all of `symbols`, which must be parts of one graph.");
  module.def("mxnet_operators", mxnet::operator_names,
             "The MXNet operators that a graph may hold, each as a list of its names.");
  module.def("load", load_symbol, "file"_a, nb::kw_only(), "custom_operators"_a = nb::none(),
             "legacy_pooling"_a = false,
             nb::sig("def load(file: glueball.typing.File | bytes, *, custom_operators: "
                     "glueball.typing.CustomOperators | None = None, legacy_pooling: bool = False) "
                     "-> Symbol"),
             "The graph of a model, without its weights. See `SymbolBlock.imports` for the rest.");
}

}  // namespace glueball::python
