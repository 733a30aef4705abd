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
}

}  // namespace glueball::python
