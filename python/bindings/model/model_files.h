#pragma once

#include <iosfwd>
#include <map>
#include <string>

#include "bindings/casters.h"
#include "glueball/base/function_ref.h"
#include "glueball/interop/import_options.h"

// What `symbol.load` and `SymbolBlock.imports` have in common.
namespace glueball::python {

/// A file that a model is read from: a path, or contents that came from memory.
class ModelFile {
 public:
  /// From a path, `bytes` and the like, or a binary stream, which it reads to the end.
  explicit ModelFile(nb::handle source);

  /// The path, or null for contents.
  const std::string* path() const { return is_path_ ? &text_ : nullptr; }
  /// Lends the contents to `read`.
  void open(FunctionRef<void(std::istream&)> read) const;

 private:
  std::string text_;
  bool is_path_ = false;
};

using CustomOperators = std::map<std::string, nb::callable>;

/// The options that these keywords of both functions stand for.
GraphOptions graph_options(const std::optional<CustomOperators>& custom_operators,
                           bool legacy_pooling);

}  // namespace glueball::python
