#include "bindings/model/model_files.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "bindings/gil.h"
#include "bindings/model/trees.h"
#include "glueball/base/fail.h"
#include "glueball/io/file.h"

namespace glueball::python {

ModelFile::ModelFile(nb::handle source) {
  const nb::object contents =
      nb::hasattr(source, "read") ? source.attr("read")() : nb::borrow(source);
  if (PyObject_CheckBuffer(contents.ptr()) != 0) {
    const nb::bytes bytes(contents);
    text_.assign(bytes.c_str(), bytes.size());
  } else if (!contents.is(source)) {
    fail<TypeError>("a model is read from a binary stream, but this gives {}",
                    class_name(contents));
  } else {
    FilePath path;
    load(source, path);
    text_ = std::move(path.text);
    is_path_ = true;
  }
}

void ModelFile::open(FunctionRef<void(std::istream&)> read) const {
  if (is_path_) {
    io::read_file(text_, read);
  } else {
    std::istringstream stream(text_);
    read(stream);
  }
}

GraphOptions graph_options(const std::optional<CustomOperators>& custom_operators,
                           bool legacy_pooling) {
  GraphOptions options{.legacy_pooling = legacy_pooling};
  for (const auto& [name, callable] : custom_operators.value_or(CustomOperators())) {
    options.custom_operators[name] = [function = share(callable)](const Tensors& inputs,
                                                                  const auto& attributes) {
      const AcquireGil gil;
      return to_tree(call(function.get(), nb::make_tuple(inputs, attributes))).flatten();
    };
  }
  return options;
}

}  // namespace glueball::python
