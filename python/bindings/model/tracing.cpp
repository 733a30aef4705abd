#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "glueball/interop/model_file.h"

namespace glueball::python {
namespace {

constexpr auto glue = "glueball._export";

/// A block and the example to trace it on.
struct Tracing {
  Tracing(nb::handle self, nb::handle args, nb::handle kwargs, std::vector<std::string> names,
          DynamicAxes dynamic, bool predict_only)
      : block(block_in(self)),
        example(to_arguments(args, kwargs)),
        options{.argument_names = std::move(names),
                .dynamic = std::move(dynamic),
                .predict_only = predict_only} {}

  nn::Block& block;
  Arguments example;
  TraceOptions options;
};

}  // namespace

void bind_tracing(nb::module_& module) {
  const nb::call_guard<ReleaseGil> released;
  nb::class_<Tracing>(module, "_Tracing")
      .def(nb::init<nb::handle, nb::handle, nb::handle, std::vector<std::string>, DynamicAxes,
                    bool>(),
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
      "glueball.typing.DynamicAxes | None = None, predict_only: bool = False, **kwargs: "
      "typing.Any) -> None",
      R"(Traces the block on the arguments, and writes its graph and parameters to one file.

`SymbolBlock.imports` and `load_parameters` read the file. See `glueball.trace` for the rest.)");
}

}  // namespace glueball::python
