#pragma once

#include <string>

#include "glueball/interop/import_options.h"

namespace glueball::fuzz {

/// Imports the model in `contents`, infers its shapes and draws it. If it is small, it then runs
/// forwards and backwards, and aborts unless hybridizing it keeps the bits.
void run_model(const std::string& contents, const ImportOptions& options = {});

}  // namespace glueball::fuzz
