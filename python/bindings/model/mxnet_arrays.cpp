#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "bindings/define.h"
#include "bindings/model/model_files.h"
#include "bindings/model/mxnet_operators.h"
#include "bindings/model/parts.h"
#include "glueball/base/printable.h"
#include "glueball/interop/mxnet/array_writer.h"
#include "glueball/interop/mxnet/arrays.h"
#include "glueball/io/file.h"

namespace glueball::python {
namespace {

std::vector<io::NamedTensor> read_arrays(const ModelFile& file) {
  const ReleaseGil released;
  if (file.path() != nullptr) {
    return mxnet::load_arrays(*file.path());
  }
  std::vector<io::NamedTensor> arrays;
  file.open([&](std::istream& stream) { arrays = mxnet::load_arrays(stream); });
  return arrays;
}

nb::object load_arrays(nb::handle file) {
  nb::list unnamed;
  const nb::dict named;
  bool has_names = false;
  for (const auto& [name, tensor] : read_arrays(ModelFile(file))) {
    const nb::object value = tensor.defined() ? nb::cast(tensor) : nb::none();
    unnamed.append(value);
    named[nb::bytes(name.data(), name.size()).attr("decode")("utf-8", "backslashreplace")] = value;
    has_names = has_names || !name.empty();
  }
  return has_names ? nb::object(named) : nb::object(unnamed);
}

void save_arrays(const FilePath& path, const std::vector<std::pair<std::string, Tensor>>& named,
                 bool numpy_shape) {
  std::vector<io::NamedTensor> arrays;
  arrays.reserve(named.size());
  for (const auto& [name, tensor] : named) {
    arrays.push_back({.name = name, .tensor = tensor});
  }
  const ReleaseGil released;
  mxnet::save_arrays(path.text, arrays, {.numpy_shape = numpy_shape});
}

void write_bytes(const FilePath& path, const nb::bytes& bytes) {
  const std::string_view contents(bytes.c_str(), bytes.size());
  const ReleaseGil released;
  io::write_file(path.text, [&](std::ostream& stream) { stream << contents; });
}

}  // namespace

void bind_mxnet_arrays(nb::module_& module) {
  module.def("load_arrays", load_arrays, "file"_a,
             nb::sig("def load_arrays(file: glueball.typing.File | bytes) -> "
                     "dict[str, glueball.Tensor] | list[glueball.Tensor]"),
             "The arrays in a `.params` or `.nd` file of any MXNet, as `mx.nd.load` gives them.\n\n"
             "Keys keep their \"arg:\" or \"aux:\", and sparse arrays are made dense.");
  nb::module_ layer = module.def_submodule("_mxnet", "What `glueball.mxnet` is built on.");
  layer.def("save_arrays", save_arrays, "path"_a, "arrays"_a, "numpy_shape"_a = false,
            "Writes a `.params` file of these names and tensors, in one step.");
  layer.def(
      "printable", [](const std::string& text) { return printable(text); }, "text"_a,
      "`text` with its controls escaped.");
  layer.def("write_file", write_bytes, "path"_a, "contents"_a, "Replaces a file, in one step.");
  bind_mxnet_operators(layer);
}

}  // namespace glueball::python
