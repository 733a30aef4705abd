#pragma once

// The names by which the bindings know these functions.

#include "glueball/base/printable.h"

namespace glueball::io {

using glueball::printable;
using glueball::printable_lines;

}  // namespace glueball::io
