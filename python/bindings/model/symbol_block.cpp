#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/model/block.h"
#include "bindings/model/model_files.h"
#include "bindings/model/parts.h"
#include "glueball/base/fail.h"
#include "glueball/interop/model_file.h"

namespace glueball::python {
namespace {

template <class T>
using OneOrMore = std::variant<T, std::vector<T>>;
using Names = std::optional<OneOrMore<std::string>>;
using Input = std::variant<std::string, symbol::Variable>;

template <class T>
std::vector<T> as_list(const OneOrMore<T>& items) {
  const T* one = std::get_if<T>(&items);
  return one != nullptr ? std::vector{*one} : std::get<std::vector<T>>(items);
}

std::vector<std::string> as_list(const Names& names) {
  return names ? as_list(*names) : std::vector<std::string>();
}

void construct_block(nn::SymbolBlock* self, const OneOrMore<Symbol>& outputs,
                     const OneOrMore<Input>& inputs, const std::optional<ParameterStore>& params) {
  std::vector<symbol::Variable> variables;
  for (const Input& input : as_list(inputs)) {
    const auto* name = std::get_if<std::string>(&input);
    variables.push_back(name != nullptr ? symbol::var(*name) : std::get<symbol::Variable>(input));
  }
  const std::vector<Symbol> parts = as_list(outputs);
  new (self) nn::SymbolBlock(parts.size() == 1 ? parts[0] : Symbol::group(parts), variables,
                             params.value_or(ParameterStore()));
}

void load_dtypes(nb::handle dtype, ImportOptions& options) {
  const auto load_one = [](nb::handle source, auto& target) {
    if (!load(source, target)) {
      fail<TypeError>("dtype: it takes a dtype, or a dict of them by input, not {}",
                      class_name(source));
    }
  };
  if (!nb::isinstance<nb::dict>(dtype)) {
    load_one(dtype, options.dtype);
    return;
  }
  for (const auto& [name, value] : nb::borrow<nb::dict>(dtype)) {
    load_one(value, options.input_dtypes[nb::str(name).c_str()]);
  }
}

nn::SymbolBlock import_files(const ModelFile& model, const std::optional<ModelFile>& weights,
                             ImportOptions options) {
  const bool weights_in_memory = weights && weights->path() == nullptr;
  if (weights && !weights_in_memory) {
    options.params = *weights->path();
  }
  if (model.path() != nullptr && !weights_in_memory) {
    return import_model(*model.path(), options);
  }
  std::optional<nn::SymbolBlock> block;
  model.open([&](std::istream& graph) {
    if (weights_in_memory) {
      weights->open([&](std::istream& rest) { block.emplace(import_model(graph, rest, options)); });
    } else {
      block.emplace(import_model(graph, options));
    }
  });
  return std::move(*block);
}

nn::SymbolBlock imports(nb::handle file, const Names& input_names, nb::handle params,
                        nb::handle dtype, const Names& outputs, bool fresh_weights,
                        bool allow_missing, const std::optional<CustomOperators>& custom_operators,
                        bool legacy_pooling) {
  ImportOptions options{.inputs = as_list(input_names),
                        .fresh_weights = fresh_weights,
                        .outputs = as_list(outputs),
                        .allow_missing = allow_missing,
                        .graph = graph_options(custom_operators, legacy_pooling)};
  load_dtypes(dtype, options);
  const ModelFile model(file);
  const auto weights = params.is_none() ? std::nullopt : std::optional(ModelFile(params));
  const ReleaseGil released;
  return import_files(model, weights, std::move(options));
}

std::vector<std::string> input_names(const nn::SymbolBlock& self) {
  std::vector<std::string> names;
  for (const symbol::Variable& input : self.symbol().inputs()) {
    names.push_back(input.name);
  }
  return names;
}

constexpr auto imports_signature =
    "def imports(file: glueball.typing.File | bytes, input_names: str | "
    "collections.abc.Sequence[str] | None = None, params: glueball.typing.File | bytes | None = "
    "None, *, dtype: glueball.typing.DTypeLike | dict[str, glueball.typing.DTypeLike] | None = "
    "None, outputs: str | collections.abc.Sequence[str] | None = None, fresh_weights: bool = "
    "False, allow_missing: bool = False, custom_operators: glueball.typing.CustomOperators | None "
    "= None, legacy_pooling: bool = False) -> SymbolBlock";

constexpr auto imports_doc = R"(The model in a file of ours, of MXNet or of ONNX.

Args:
    file: A path, bytes or a binary stream. The contents tell the format.
    input_names: The inputs, in the order of a call. For MXNet they are by default the variables
        that are neither saved nor a layer's weights, except for labels.
    params: An MXNet model's weights. By default they are the last epoch beside `x-symbol.json`.
    dtype: The dtype of the model's floats, or a dict of dtypes by input, which casts only the
        weights that those inputs decide. Without it weights keep their saved dtypes.
    outputs: Inner values to cut the model at. Only the inputs and weights they need are kept.
    fresh_weights: Initialises an MXNet model's weights, and looks for no file of them.
    allow_missing: Initialises the parameters that the weights lack, instead of raising.
    custom_operators: Functions `(inputs, attributes) -> outputs`, by the `op_type` of a `Custom`
        node or by the name of any operator that Glueball lacks.
    legacy_pooling: Rounds pooling's output sizes up, as MXNet did before July 2016.)";

}  // namespace

void bind_symbol_block(nb::module_& module) {
  const nb::call_guard<ReleaseGil> released;
  nb::class_<nn::SymbolBlock, nn::Block>(
      module, "SymbolBlock",
      "A block whose `forward` is a graph: a `Symbol`, a trace or an imported model.\n\n"
      "It hybridizes, trains, casts, nests and exports like any other block.",
      nb::type_slots(block_slots()), nb::is_final())
      .def("__init__", construct_block, "outputs"_a, "inputs"_a, "params"_a = nb::none(), released,
           "Computes `outputs` from `inputs`, which are names or come from `symbol.var`.\n\n"
           "The other variables are its parameters: those in `params`, and else new ones, whose "
           "dtypes follow from the inputs' and whose shapes may wait for the first call.")
      .def_static("imports", imports, "file"_a, "input_names"_a = nb::none(),
                  "params"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
                  "outputs"_a = nb::none(), "fresh_weights"_a = false, "allow_missing"_a = false,
                  "custom_operators"_a = nb::none(), "legacy_pooling"_a = false,
                  nb::sig(imports_signature), imports_doc)
      .def(
          "cut",
          [](const nn::SymbolBlock& self, const OneOrMore<std::string>& outputs) {
            return self.cut(as_list(outputs));
          },
          "outputs"_a, released,
          "A block for inner values, which shares the weights and takes the inputs that they need.")
      .def_prop_ro(
          "symbol", [](const nn::SymbolBlock& self) { return self.symbol(); }, "What it computes.")
      .def_prop_ro("inputs", &nn::SymbolBlock::inputs, nb::rv_policy::move,
                   "The input tensors, with the dtypes that the parameters now call for.")
      .def_prop_ro("input_names", input_names,
                   "The tensors among the arguments. A nested one has a name like \"state.0\".")
      .def_prop_ro(
          "argument_names", [](const nn::SymbolBlock& self) { return self.symbol().signature(); },
          "The names of the arguments of a call, in order.")
      .def_prop_ro(
          "output_names", [](const nn::SymbolBlock& self) { return self.symbol().list_outputs(); },
          "The tensors in a prediction: \"output\", or \"output.0\" and so on if it is nested.")
      .def_static(
          "_over",
          [](const Symbol& symbol, const ParameterStore& parameters) {
            return nn::SymbolBlock(symbol, parameters);
          },
          released);
}

}  // namespace glueball::python
