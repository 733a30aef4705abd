#include "bindings/model/block.h"

#include <sstream>

#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/nn/summary.h"
#include "glueball/params/observer.h"

namespace glueball::python {
namespace {

using Class = nb::class_<nn::Block, Subclassed<nn::Block>>;

constexpr auto documentation = R"(A layer or a model: parameters, child blocks and a `forward`.

A subclass calls `super().__init__()`, assigns its blocks and parameters to attributes, which
registers them, and defines `forward`. Keep a list of blocks in a `Sequential`.

A call takes and returns anything. NumPy's arrays become tensors. Tensors, and the plain lists,
tuples and dicts around them, are passed by value, so `forward` cannot change the caller's. Any
other object is passed as it is.

Threads may call one block at once, but not while its children or its settings change.

Args:
    params: Where the parameters are kept. By default the block has a store of its own.)";

constexpr auto glue = "glueball._blocks";

struct ProtectedMembers : nn::Block {
  using Block::forward_tree;
};

nb::object call_block(nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
  nn::Block& block = block_in(self);
  Arguments arguments = to_arguments(args, kwargs);
  Tree result;
  {
    // A subclass would only take the GIL back.
    const bool keeps_gil = dynamic_cast<PythonSubclass*>(&block) != nullptr;
    const RegionUnderGil region(keeps_gil && block.hybridized());
    const ReleaseGil released(!keeps_gil);
    result = block.call(std::move(arguments));
  }
  return from_tree(result);
}

nb::object forward(nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
  nn::Block& block = block_in(self);
  if (typeid(block) == typeid(nn::Block) || typeid(block) == typeid(Subclassed<nn::Block>)) {
    fail<Error>("{}: it has no forward; define that method in a subclass", block.label());
  }
  const Arguments arguments = to_arguments(args, kwargs);
  auto* subclass = dynamic_cast<PythonSubclass*>(&block);
  Tree result;
  {
    const ReleaseGil released;
    result = subclass != nullptr ? subclass->inherited_forward(arguments)
                                 : (block.*&ProtectedMembers::forward_tree)(arguments);
  }
  return from_tree(result);
}

// The hooks themselves stay among the attributes, where the collector and pickle see them.
void connect_hooks(nb::handle self) {
  block_in(self).register_forward_pre_hook([](nn::Block& block, Arguments& arguments) {
    const AcquireGil gil;
    if (const nb::object object = nb::find(block); object.is_valid()) {
      const nb::object changed =
          call(object.attr("__hooks__").attr("before"),
               nb::make_tuple(object, positional_of(arguments), keywords_of(arguments)));
      arguments = to_arguments(changed[0], changed[1]);
    }
  });
  block_in(self).register_forward_hook(
      [](nn::Block& block, const Arguments& arguments, Tree& result) {
        const AcquireGil gil;
        if (const nb::object object = nb::find(block); object.is_valid()) {
          result = to_tree(call(object.attr("__hooks__").attr("after"),
                                nb::make_tuple(object, positional_of(arguments),
                                               keywords_of(arguments), from_tree(result))));
        }
      });
}

nb::typed<nb::dict, nb::str, nn::Block> children(nb::handle self) {
  const nn::Block& block = block_in(self);
  expose_children(self);
  nb::dict named;
  for (const nn::Block::Child& child : block.children()) {
    named[child.name.c_str()] = nb::find(*child.block);
  }
  return named;
}

void print_summary(nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
  nn::Block& block = block_in(self);
  const Arguments example = to_arguments(args, kwargs);
  std::ostringstream table;
  {
    const ReleaseGil released;
    nn::summary(block, example, table);
  }
  nb::print(nb::cast(table.str()), nb::str(""));
}

void bind_calls(Class& type) {
  type.def("__call__", call_block,
           nb::sig("def __call__(self, /, *args: typing.Any, **kwargs: typing.Any) -> typing.Any"),
           "Runs `forward` with the hooks, and in a hybrid region if the block is hybridized.");
  type.def("forward", forward,
           nb::sig("def forward(self, *args: typing.Any, **kwargs: typing.Any) -> typing.Any"),
           "What the block computes. Define it in a subclass, and call the block instead of it.");
  type.def(
      "hybridize", [](nb::handle self, bool active) { block_in(self).hybridize(active); },
      "active"_a = true,
      "Makes calls of the block and of its children fuse and plan their arithmetic.\n\n"
      "Your `forward` still runs on every call, and no bit of any result changes.");
  type.def_prop_ro(
      "hybridized", [](nb::handle self) { return block_in(self).hybridized(); },
      "Whether a call opens a hybrid region.");
  def_in_python(
      type, "explain", "glueball.hybrid", "explain",
      "def explain(self, /, *args: typing.Any, **kwargs: typing.Any) -> str",
      "Calls the block once, hybridized, and describes the plans that ran.\n\n"
      "It gives their fused groups and memory, and what cut the graph, in which block and at "
      "which line.");
  def_in_python(type, "register_forward_pre_hook", "glueball._hooks", "register_before",
                "def register_forward_pre_hook(self, hook: collections.abc.Callable[..., "
                "typing.Any], *, with_kwargs: bool = False) -> glueball._hooks.HookHandle",
                R"(Has `hook(block, args)` run before each `forward`, after earlier hooks.

A result other than None replaces the arguments. With `with_kwargs`, the call is
`hook(block, args, kwargs)` and the result is both.)");
  def_in_python(type, "register_forward_hook", "glueball._hooks", "register_after",
                "def register_forward_hook(self, hook: collections.abc.Callable[..., "
                "typing.Any], *, with_kwargs: bool = False) -> glueball._hooks.HookHandle",
                R"(Has `hook(block, args, output)` run after each `forward`, after earlier hooks.

A result other than None replaces the output. With `with_kwargs`, the call is
`hook(block, args, kwargs, output)`.)");
  type.def("_connect_hooks", connect_hooks);
}

void bind_parameters(Class& type) {
  type.def_prop_ro(
      "params", [](nb::handle self) { return block_in(self).params(); },
      "Where the block keeps its own parameters: `self.params.create(\"scale\", (n,))`.");
  def_in_python(
      type, "collect_params", glue, "collect_params",
      "def collect_params(self) -> glueball._core.ParameterStore",
      "The parameters of the block and its children, as a tree that sees later ones too.");
  def_in_python(type, "share_parameters", glue, "share_parameters",
                "def share_parameters(self, other: glueball._core.ParameterStore) -> None",
                "Ties each parameter to the one of the same name in `other`.");
  def_in_python(type, "cast", glue, "cast_parameters",
                "def cast(self, dtype: glueball.typing.DTypeLike) -> None",
                "Converts the float parameters to the float `dtype`.");
  def_in_python(type, "save_parameters", glue, "save_parameters",
                "def save_parameters(self, file: glueball.typing.File) -> None",
                "Writes the parameters, as `ParameterStore.save` does.");
  def_in_python(
      type, "load_parameters", glue, "load_parameters",
      "def load_parameters(self, file: glueball.typing.File, *, allow_missing: bool = False, "
      "ignore_extra: bool = False, rename: glueball.typing.Renaming | None = None, "
      "dtype_from: str = 'both') -> glueball._core.LoadReport",
      "Sets the parameters from a checkpoint or an export, as `ParameterStore.load` does.");
}

void bind_structure(Class& type) {
  type.def("children", children, "The child blocks by name, in the order that they were added.");
  type.def("_add_child", [](nb::handle self, const std::string& name, nb::handle child) {
    add_child(block_in(self), name, child);
  });
  type.def("_remove_child",
           [](nb::handle self, const std::string& name) { block_in(self).remove(name); });
  def_in_python(type, "__setattr__", glue, "set_attribute",
                "def __setattr__(self, name: str, value: typing.Any, /) -> None");
  def_in_python(type, "__delattr__", glue, "delete_attribute",
                "def __delattr__(self, name: str, /) -> None");
  type.def("__repr__", [](nb::handle self) { return to_string(block_in(self)); });
  type.def_static("_without_initializers", [](nb::handle function) {
    const engine::Override suspended(initializers_suspended, true);
    return call(function, nb::tuple());
  });
  type.def(
      "summary", print_summary,
      nb::sig("def summary(self, /, *args: typing.Any, **kwargs: typing.Any) -> None"),
      "Calls the block in predict mode, and prints each layer's output and parameters.\n\n"
      "Shared parameters count once. Unknown sizes are filled as by any first call; no statistic\n"
      "moves, and nor does the default generator.");
  def_pickling(type, "glueball._block_copies");
}

}  // namespace

void bind_block(nb::module_& module) {
  Class type(module, "Block", documentation, nb::dynamic_attr(), nb::is_weak_referenceable(),
             nb::type_slots(block_slots()));
  def_constructor(
      type, +[](const std::optional<Path>& params) { return nn::Block(params); }, nullptr,
      nb::kw_only(), "params"_a = nb::none());
  bind_calls(type);
  bind_parameters(type);
  bind_structure(type);
}

}  // namespace glueball::python
