#include "bindings/gil.h"
#include "bindings/model/parts.h"
#include "glueball/data/idx.h"

namespace glueball::python {

void bind_data(nb::module_& module) {
  module.def(
      "load_idx", [](const FilePath& path) { return data::load_idx(path.text); }, nb::arg("path"),
      nb::call_guard<ReleaseGil>(),
      "The array in an IDX file, which is MNIST's format, gzipped or not.");
}

}  // namespace glueball::python
