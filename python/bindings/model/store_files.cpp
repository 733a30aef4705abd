#include "bindings/model/store_files.h"

#include <nanobind/stl/vector.h>

#include <sstream>

#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

constexpr auto load_documentation =
    R"(Sets the parameters from a file, filling unknown sizes: all of them, or none.

Args:
    file: A safetensors file, as a path or a binary stream, or a path that ends in ".npz". It
        raises if no name at all matches.
    allow_missing: Leaves alone the parameters that the file lacks, instead of raising.
    ignore_extra: Passes over the tensors that the store lacks, instead of raising.
    rename: Gives the store's name for each of the file's, as `replace_prefix(...)` does.
    dtype_from: Where two floats differ, "model" converts the file's values and "file" casts the
        parameter. With "both" it is an error.)";

Renaming to_renaming(const std::optional<nb::callable>& function) {
  if (!function) {
    return {};
  }
  return [function = share(*function)](const std::string& name) {
    const AcquireGil gil;
    const nb::object renamed = nb::handle(function.get())(name);
    if (!nb::isinstance<nb::str>(renamed)) {
      fail<TypeError>("rename: it must return a name, but gave {} for '{}'", class_name(renamed),
                      name);
    }
    return nb::cast<std::string>(renamed);
  };
}

std::string path_of(nb::handle file) {
  FilePath path;
  load(file, path);
  return path.text;
}

void check_binary(const char* caller, nb::handle stream) {
  if (nb::isinstance(stream, nb::module_::import_("io").attr("TextIOBase"))) {
    fail<TypeError>("{}: the stream is one of text; open it in binary mode", caller);
  }
}

void save_to(const ParameterStore& self, nb::handle file) {
  if (!nb::hasattr(file, "write")) {
    const std::string path = path_of(file);
    const ReleaseGil released;
    self.save(path);
    return;
  }
  check_binary("save", file);
  std::ostringstream stream;
  stream.exceptions(std::ios::badbit);  // Lets a lack of memory through.
  {
    const ReleaseGil released;
    self.save(stream);
  }
  // An unbuffered stream may take only a part of what it is given, and says how much.
  constexpr std::size_t piece_bytes = 1 << 24;
  for (std::string_view rest = stream.view(); !rest.empty();) {
    const std::size_t given = std::min(rest.size(), piece_bytes);
    const nb::object taken = file.attr("write")(nb::bytes(rest.data(), given));
    rest.remove_prefix(taken.is_none() ? given : std::min(given, nb::cast<std::size_t>(taken)));
  }
}

LoadReport load_from(const ParameterStore& self, nb::handle file, const LoadOptions& options) {
  if (!nb::hasattr(file, "read")) {
    const std::string path = path_of(file);
    const ReleaseGil released;
    return self.load(path, options);
  }
  check_binary("load", file);
  nb::bytes bytes;
  if (const nb::object contents = file.attr("read")(); !nb::try_cast(contents, bytes)) {
    fail<TypeError>("load: the stream gave {}; open it in binary mode", class_name(contents));
  }
  if (bytes.size() == 0) {
    fail<FormatError>("load: the stream is empty or at its end; after writing it, call seek(0)");
  }
  std::istringstream stream(std::string(bytes.c_str(), bytes.size()));
  bytes.reset();
  const ReleaseGil released;
  return self.load(stream, options);
}

LoadReport copy_from(const ParameterStore& self, const ParameterStore& other,
                     const LoadOptions& options) {
  const ReleaseGil released;
  return self.copy_from(other, options);
}

/// Binds `function` with the keywords of `LoadOptions`, after the argument that `source` declares.
template <class Source>
void def_loading(nb::class_<ParameterStore>& type, const char* name,
                 LoadReport (*function)(const ParameterStore&, Source, const LoadOptions&),
                 const nb::arg& source, std::string_view source_type, const char* doc) {
  const auto call = [function](const ParameterStore& self, Source from, bool allow_missing,
                               bool ignore_extra, const std::optional<nb::callable>& rename,
                               const std::string& dtype_from) {
    const int winner = choice("dtype_from", dtype_from, {"both", "model", "file"});
    return function(self, from,
                    {.allow_missing = allow_missing,
                     .ignore_extra = ignore_extra,
                     .rename = to_renaming(rename),
                     .dtype_from = static_cast<DTypeFrom>(winner)});
  };
  const std::string signature = fmt::format(
      "def {}(self, {}: {}, *, allow_missing: bool = False, ignore_extra: bool = False, rename: "
      "glueball.typing.Renaming | None = None, dtype_from: str = 'both') -> LoadReport",
      name, source.name_, source_type);
  type.def(name, call, source, nb::kw_only(), "allow_missing"_a = false, "ignore_extra"_a = false,
           "rename"_a = nb::none(), "dtype_from"_a = "both", nb::sig(signature.c_str()), doc);
}

}  // namespace

void bind_store_files(nb::module_& module, nb::class_<ParameterStore>& type) {
  nb::class_<LoadReport>(module, "LoadReport", "What a load did, by name.")
      .def_ro("loaded", &LoadReport::loaded, "Set from the file.")
      .def_ro("missing", &LoadReport::missing, "In the store but not in the file.")
      .def_ro("extra", &LoadReport::extra, "In the file but not in the store.")
      .def("__repr__", [](const LoadReport& self) {
        return nb::str("LoadReport(loaded={}, missing={}, extra={})")
            .format(self.loaded, self.missing, self.extra);
      });
  module.def(
      "replace_prefix",
      [](const std::string& from, const std::string& to) {
        return nb::cpp_function(
            [rename = replace_prefix(from, to)](const std::string& name) { return rename(name); });
      },
      "old"_a, "new"_a,
      nb::sig("def replace_prefix(old: str, new: str) -> glueball.typing.Renaming"),
      "A `rename` for `load` that puts `new` in the place of the leading components `old`.");
  type.def("save", save_to, "file"_a, nb::sig("def save(self, file: glueball.typing.File) -> None"),
           "Writes a safetensors file, with one tensor for each slot and all of its names.\n\n"
           "A path is replaced atomically. One that ends in \".npz\" gets NumPy's format.");
  def_loading(type, "load", load_from, "file"_a, "glueball.typing.File", load_documentation);
  def_loading(type, "copy_from", copy_from, "other"_a, "ParameterStore",
              "Sets the parameters to the values of their names in `other`, as `load` would.");
}

}  // namespace glueball::python
