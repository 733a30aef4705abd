#pragma once

#include <string>
#include <vector>

namespace glueball::cli {

/// Runs the `glueball` command on the words after its name. It returns the exit status: 0, 1 if
/// the command failed, or 2 if the words are no command.
int main(const std::vector<std::string>& arguments);

}  // namespace glueball::cli
