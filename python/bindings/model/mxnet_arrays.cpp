#include "bindings/define.h"
#include "bindings/model/model_files.h"
#include "bindings/model/parts.h"
#include "glueball/interop/mxnet/arrays.h"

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

}  // namespace

void bind_mxnet_arrays(nb::module_& module) {
  module.def("load_arrays", load_arrays, "file"_a,
             nb::sig("def load_arrays(file: glueball.typing.File | bytes) -> "
                     "dict[str, glueball.Tensor] | list[glueball.Tensor]"),
             "The arrays in a `.params` or `.nd` file of any MXNet, as `mx.nd.load` gives them.\n\n"
             "Keys keep their \"arg:\" or \"aux:\", and sparse arrays are made dense.");
}

}  // namespace glueball::python
