#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "glueball/nn/sequential.h"

namespace glueball::python {
namespace {

void add_layers(nn::Sequential& sequence, const nb::args& layers) {
  for (const nb::handle layer : layers) {
    add_child(sequence, std::to_string(sequence.size()), layer);
  }
}

void initialize_branches(nb::pointer_and_handle<nn::Concatenate> self, const nb::args& branches,
                         int axis) {
  nn::Concatenate joined(axis);
  add_layers(joined, branches);
  const nb::dict settings;
  settings["axis"] = axis;
  construct<Subclassed<nn::Concatenate>>(self, std::move(joined), settings);
}

void initialize(nb::pointer_and_handle<nn::Sequential> self, const nb::args& layers,
                const std::optional<Path>& params) {
  nn::Sequential sequence = params ? nn::Sequential(*params) : nn::Sequential();
  add_layers(sequence, layers);
  construct<Subclassed<nn::Sequential>>(self, std::move(sequence));
}

}  // namespace

void bind_container_layers(nb::module_& module) {
  constexpr auto glue = "glueball._sequential";
  BlockClass<nn::Sequential> type(
      module, "Sequential",
      "Passes its arguments to its first layer, and each layer's result to the next.\n\n"
      "The layers are named 0, 1 and so on. It also serves as a list of blocks.");
  type.def("__init__", initialize, "layers"_a, "params"_a = nb::none(),
           nb::sig("def __init__(self, *layers: Block, params: glueball._core.Path | None = None) "
                   "-> None"));
  type.def("__len__", [](nb::handle self) { return block_in(self).children().size(); });
  def_in_python(type, "add", glue, "add", "def add(self, *layers: Block) -> None",
                "Adds `layers` at the end.");
  def_in_python(type, "append", glue, "add", "def append(self, layer: Block, /) -> None",
                "Adds `layer` at the end.");
  def_in_python(type, "__iter__", glue, "iterate",
                "def __iter__(self) -> collections.abc.Iterator[Block]");
  def_in_python(type, "__getitem__", glue, "get",
                "def __getitem__(self, index: int | slice, /) -> typing.Any",
                "One layer or, for a slice, a new container of the same layers.");
  def_in_python(type, "__setitem__", glue, "replace",
                "def __setitem__(self, index: int, layer: Block, /) -> None");
  def_in_python(type, "__delitem__", glue, "delete", "def __delitem__(self, index: int, /) -> None",
                "Removes a layer. The others keep their names.");

  BlockClass<nn::Concatenate>(
      module, "Concatenate",
      "Passes its arguments to each of its branches, and joins their results along `axis`.", type)
      .def("__init__", initialize_branches, "branches"_a, "axis"_a = -1,
           nb::sig("def __init__(self, *branches: Block, axis: int = -1) -> None"));
  BlockClass<nn::Identity>(module, "Identity", "Returns its one argument.").constructor([] {
    return nn::Identity();
  });
}

}  // namespace glueball::python
