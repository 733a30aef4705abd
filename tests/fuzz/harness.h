#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

// What the fuzzers share. Each file called *_fuzz.cpp defines `read` and `mutate`.

namespace glueball::fuzz {

using Random = std::minstd_rand;

/// Reads `contents` as a file, and uses what it holds. It may raise `Error` or run out of memory;
/// any other exception is a finding.
void read(const std::string& contents);

/// `contents` with a small change that tends to leave the rest of it readable.
std::string mutate(std::string contents, Random& random);

/// Calls `action`, and says whether it ended without any of the exceptions that `read` may raise.
bool succeeds(FunctionRef<void()> action);

/// The path of a file called `name` that holds `contents` until the next such call.
std::string as_file(std::string_view name, std::string_view contents);

/// Converts the elements of a small tensor, so that the sanitizers see them.
void touch(const Tensor& tensor);

}  // namespace glueball::fuzz
