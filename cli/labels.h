#pragma once

#include <string>
#include <vector>

namespace glueball::cli {

/// The names of the classes in a UTF-8 file with one a line. Blank lines do not count, and the
/// WordNet id before a name, as in "n01440764 tench", is dropped.
std::vector<std::string> read_labels(const std::string& path);

}  // namespace glueball::cli
