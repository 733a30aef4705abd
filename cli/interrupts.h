#pragma once

#include "glueball/base/function_ref.h"

namespace glueball::cli {

/// Runs `write`, and only then lets a signal that came meanwhile end the program. The library
/// replaces a file in one step, but a program that dies on the way leaves a temporary one behind.
void without_interruption(FunctionRef<void()> write);

}  // namespace glueball::cli
