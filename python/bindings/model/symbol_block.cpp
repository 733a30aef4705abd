#include "glueball/symbol/symbol_block.h"

#include <nanobind/stl/vector.h>

#include <sstream>

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "glueball/interop/model_file.h"
#include "glueball/interop/native/container.h"

namespace glueball::python {
namespace {

constexpr auto glue = "glueball._export";

std::vector<std::string> input_names(const nn::SymbolBlock& self) {
  std::vector<std::string> names;
  for (const symbol::Variable& input : self.symbol().inputs()) {
    names.push_back(input.name);
  }
  return names;
}

nb::bytes to_bytes(const nn::SymbolBlock& self) {
  std::ostringstream stream;
  io::save_safetensors(stream, native::pack(self));
  return nb::bytes(stream.view().data(), stream.view().size());
}

nn::SymbolBlock from_bytes(const nb::bytes& bytes) {
  std::istringstream stream(std::string(bytes.c_str(), bytes.size()));
  return import_model(stream);
}

/// A block and the example to trace it on.
struct Tracing {
  Tracing(nb::handle self, nb::handle args, nb::handle kwargs, std::vector<std::string> names,
          bool predict_only)
      : block(block_in(self)),
        example(to_arguments(args, kwargs)),
        options{.argument_names = std::move(names), .predict_only = predict_only} {}

  nn::Block& block;
  Arguments example;
  TraceOptions options;
};

void bind_tracing(nb::module_& module) {
  const nb::call_guard<ReleaseGil> released;
  nb::class_<Tracing>(module, "_Tracing")
      .def(nb::init<nb::handle, nb::handle, nb::handle, std::vector<std::string>, bool>(),
           nb::keep_alive<1, 2>())
      .def(
          "trace",
          [](const Tracing& self) { return trace(self.block, self.example, self.options); },
          released)
      .def(
          "export",
          [](const Tracing& self, const FilePath& path) {
            export_model(self.block, path.text, self.example, self.options);
          },
          released);
  def_in_python(
      nb::type<nn::Block>(), "export", glue, "export",
      "def export(self, path: str | os.PathLike[str], /, *args: typing.Any, dynamic: "
      "None = None, predict_only: bool = False, **kwargs: typing.Any) -> None",
      R"(Traces the block on the arguments, and writes its graph and parameters to one file.

`SymbolBlock.imports` and `load_parameters` read the file. See `glueball.trace` for the rest.)");
}

}  // namespace

void bind_symbol_block(nb::module_& module) {
  nb::class_<nn::SymbolBlock, nn::Block>(
      module, "SymbolBlock",
      "A block whose `forward` is a graph, from `glueball.trace` or `imports`.\n\n"
      "It hybridizes, trains, nests and exports like any other block, and takes arguments of the "
      "nesting, shapes and dtypes that were traced.",
      nb::type_slots(block_slots()), nb::is_final())
      .def_prop_ro("input_names", input_names,
                   "The tensors among the arguments. A nested one has a name like \"state.0\".")
      .def_prop_ro(
          "argument_names", [](const nn::SymbolBlock& self) { return self.symbol().signature(); },
          "The names of the arguments of a call, in order.")
      .def_prop_ro(
          "output_names", [](const nn::SymbolBlock& self) { return self.symbol().list_outputs(); },
          "The tensors in a prediction: \"output\", or \"output.0\" and so on if it is nested.")
      .def("_to_bytes", to_bytes)
      .def_static("_from_bytes", from_bytes);
  bind_tracing(module);
}

}  // namespace glueball::python
