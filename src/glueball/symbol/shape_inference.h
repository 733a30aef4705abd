#pragma once

#include <map>
#include <optional>

#include "glueball/symbol/graph.h"
#include "glueball/symbol/type_inference.h"

namespace glueball::symbol {

/// What is known of a value when only shapes go in.
struct Outline {
  /// It may have `unknown_size` on some axes.
  Dims shape;
  /// The dtype that the value had, if its node ran.
  std::optional<DType> dtype;
};

/// The values of `definition.predict` whose rank, at least, follows from `given` and from what the
/// graph states. A conflict raises, and says so if an older meaning of the graph would avoid it.
std::map<Source, Outline> infer_shapes(const Definition& definition, const Shapes& given,
                                       const Typing& typing);

}  // namespace glueball::symbol
