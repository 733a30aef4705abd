#pragma once

#include <map>
#include <string>

#include "glueball/symbol/shape_inference.h"

namespace glueball::symbol {

/// The predict graph in Graphviz's language, without weights and constants. An edge shows the
/// shape that `outlines` has for it.
std::string draw(const Definition& definition, const std::map<Source, Outline>& outlines);

}  // namespace glueball::symbol
