#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "glueball/fit/history.h"

namespace glueball::fitting {

/// One line of the log, without its end. JSON has no NaN or infinity, so those become null.
std::string log_line(std::string_view event, std::int64_t epoch, std::int64_t step,
                     const Figures& figures);

/// Cuts the file at `path` back to its first `count` lines. If it is missing or has fewer, it gets
/// `substitute` instead. Returns how many lines it then has.
std::int64_t rewind_log(const std::string& path, std::int64_t count,
                        const std::vector<std::string>& substitute);

/// Adds `line` to the file, in one write. If that fails, no part of it stays.
void append_to_log(const std::string& path, const std::string& line);

}  // namespace glueball::fitting
