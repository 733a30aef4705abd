#pragma once

#include <string>

namespace glueball::engine {

/// The path of the block that this thread is running, such as "encoder.0". It is empty in none.
std::string block_path();

}  // namespace glueball::engine
